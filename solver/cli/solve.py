"""`solver solve`."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, get_args

import click

from io_schema.layout import Dataset
from io_schema.outputs import OutputPaths
from io_schema.predictions import StatusName
from io_schema.run_record import RunRecord
from io_schema.scenario import Track
from solver.cli import options
from solver.cli.dataset import data_argument, map_option, resolve_tracks, scenarios_option
from solver.cli.report import REPORT_FILE, prepare_report, report_in_time
from solver.cli.streams import OutputError
from solver.cli.table import echo_table
from solver.errors import SolverError
from solver.runner.methods import METHODS
from solver.runner.run import DEFAULT_TIME_BUDGET_S, Run, Settings
from solver.runner.supervise import Outcome, supervise

EXAMPLES = """\b
Examples:
  solver solve DATA --out results
  solver solve DATA --time-budget 60 --memory-budget 700M
  solver --scenarios DIR --map FILE --out team.txt
"""


@click.command(epilog=EXAMPLES)
@data_argument
@scenarios_option
@map_option
@click.option(
    "--out", type=options.PATH, help="A folder, or the submission's name ending in .txt.  [default: DATA/output]"
)
@options.method_option
@click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Scans at a time.  [default: the usable cores]"
)
@click.option("--hedge", is_flag=True, help="Spread the weight over up to three guesses, by probability.")
@options.no_camera_option
@click.option("--strict", is_flag=True, help="Exit with code 1 if any scenario failed.")
@click.option(
    "--report",
    is_flag=False,
    flag_value="",
    metavar="[FILE.html]",
    help=f"Also write an HTML page that shows the run, by default {REPORT_FILE} beside the other files.",
)
@options.map_up_option
@click.option(
    "--time-budget",
    "time_budget_s",
    type=options.parse_positive,
    metavar="SECONDS",
    default=DEFAULT_TIME_BUDGET_S,
    show_default=True,
    envvar="SOLVER_TIME_BUDGET",
    show_envvar=True,
    help="Time for the whole process.",
)
@options.memory_budget_option
@options.map_cache_option
@click.pass_context
def solve(
    ctx: click.Context,
    /,
    data: Path | None,
    scenarios: Path | None,
    map_path: Path | None,
    out: Path | None,
    no_camera: bool,
    strict: bool,
    report: str | None,
    **settings: Any,
) -> None:
    """Localize every scenario in DATA, and write predictions.json, submission.txt and run.json.

    If DATA holds both tracks, Track B's files go to the folder B among Track A's.
    """
    if report and data is None and Path(report).is_dir():  # solver solve --report DATA
        data, report = Path(report), ""
    dataset = _within_reach(resolve_tracks(data, scenarios, map_path), settings["method"])
    paths = OutputPaths.by_track(out or (data or Path()) / "output", dataset.tracks)
    for each in paths.values():
        each.prepare(dataset)
    pages = {} if report is None else _pages(report, paths)
    for page in pages.values():
        prepare_report(page, dataset)
    run = Run(dataset, Settings(use_camera=not no_camera, **settings), started=ctx.obj or time.monotonic())
    with _progress_bar(len(dataset.scenarios)) as show_progress:
        outcome = supervise(run, paths, show_progress)
    _echo_outcome(run, outcome, paths)
    code = _exit_code(run, outcome, strict)
    reported = [
        report_in_time(pages[track], paths[track].predictions, run, outcome) for track in outcome.records if pages
    ]
    if outcome.abandoned or not all(reported):
        os._exit(code)
    ctx.exit(code)


def _within_reach(dataset: Dataset, method: str) -> Dataset:
    if METHODS[method].drive_module or "B" not in dataset.tracks:
        return dataset
    if "A" not in dataset.tracks:
        raise SolverError(f"the method {method} takes Track A alone, and these scenarios are of Track B")
    click.echo(f"Track B is left out: the method {method} takes Track A alone.", err=True)
    return dataset.only("A")


def _pages(report: str, paths: Mapping[Track, OutputPaths]) -> dict[Track, Path]:
    """A second track's page lies among that track's files."""
    first, *_ = paths
    pages = {track: each.predictions.with_name(Path(report).name or REPORT_FILE) for track, each in paths.items()}
    return pages | {first: Path(report)} if report else pages


def _exit_code(run: Run, outcome: Outcome, strict: bool) -> int:
    if outcome.signal_number:
        return 128 + outcome.signal_number
    failures = sum(record.statuses.get("failed", 0) for record in outcome.records.values())
    broken = run.internal_errors and failures == len(run.dataset.scenarios)
    return int(bool(outcome.faults or broken or (strict and failures)))


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    with tqdm(total=total, unit="scan", leave=False) as bar, logging_redirect_tqdm():
        yield lambda done: bar.update(done - bar.n)


def _echo_outcome(run: Run, outcome: Outcome, paths: Mapping[Track, OutputPaths]) -> None:
    if not_reached := len(run.dataset.scenarios) - run.reached:
        written = "" if run.reached or outcome.records else " No file was written."
        click.echo(f"{outcome.ending.capitalize()}: {not_reached} scenarios were not reached.{written}", err=True)
    for fault in outcome.faults:
        click.echo(f"Error: {fault}", err=True)
    with suppress(OutputError, BrokenPipeError):  # the files are the result, and they are written
        for track, record in outcome.records.items():
            if "B" in paths:
                click.echo(f"Track {track}")
            _echo_summary(record, paths[track])


def _echo_summary(record: RunRecord, paths: OutputPaths) -> None:
    rows = [(status, str(record.statuses.get(status, 0))) for status in get_args(StatusName)]
    if record.hurried:
        rows.append(("hurried", f"{record.hurried}, by the time budget of {record.time_budget_s:g} s"))
    rows += [
        ("time", _describe_time(record)),
        ("peak memory", f"{record.peak_rss_mb:.0f} MB of {record.memory_budget_mb:.0f} MB"),
        ("workers", str(record.workers)),
        ("submission", click.format_filename(paths.submission)),
    ]
    echo_table(rows, "<<")


def _describe_time(record: RunRecord) -> str:
    if not record.scenario_seconds:
        return f"{record.total_seconds:.2f} s"
    scan_ms = 1000 * median(record.scenario_seconds.values())
    unit = "drive" if record.track == "B" else "scan"
    return f"{record.total_seconds:.2f} s (map {record.phase_seconds['map']:.2f} s, median {unit} {scan_ms:.1f} ms)"
