"""`solver solve`."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, get_args

import click

from io_schema.outputs import OutputPaths
from io_schema.predictions import StatusName
from io_schema.run_record import RunRecord
from solver.cli import options
from solver.cli.dataset import data_argument, map_option, resolve_dataset, scenarios_option
from solver.cli.report import REPORT_FILE, prepare_report, report_in_time
from solver.cli.table import echo_table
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
    """Localize every scenario in DATA, and write predictions.json, submission.txt and run.json."""
    if report and data is None and Path(report).is_dir():  # solver solve --report DATA
        data, report = Path(report), ""
    dataset = resolve_dataset(data, scenarios, map_path)
    paths = OutputPaths.of(out or (data or Path()) / "output")
    paths.prepare(dataset)
    page = None if report is None else Path(report or paths.predictions.with_name(REPORT_FILE))
    if page:
        prepare_report(page, dataset)
    run = Run(dataset, Settings(use_camera=not no_camera, **settings), started=ctx.obj or time.monotonic())
    with _progress_bar(len(dataset.scenarios)) as show_progress:
        outcome = supervise(run, paths, show_progress)
    _echo_summary(outcome, paths)
    code = 128 + outcome.signal_number if outcome.signal_number else int(strict and "failed" in outcome.record.statuses)
    if outcome.abandoned or (page and not report_in_time(page, paths.predictions, run)):
        os._exit(code)
    ctx.exit(code)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    with tqdm(total=total, unit="scan", leave=False) as bar, logging_redirect_tqdm():
        yield lambda done: bar.update(done - bar.n)


def _echo_summary(outcome: Outcome, paths: OutputPaths) -> None:
    record = outcome.record
    if outcome.not_reached:
        click.echo(f"{record.ending.capitalize()}: {outcome.not_reached} scenarios were not reached.", err=True)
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
    return f"{record.total_seconds:.2f} s (map {record.phase_seconds['map']:.2f} s, median scan {scan_ms:.1f} ms)"
