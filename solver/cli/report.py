"""The `--report` option of `score` and `solve`: gathers the files that the page shows."""

import os
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import click

from io_schema.clouds import open_cloud
from io_schema.errors import InputError
from io_schema.files import write_atomically
from io_schema.layout import Dataset
from io_schema.outputs import prepare_output
from io_schema.predictions import Guess, Prediction, read_predictions
from io_schema.run_record import RUN_FILE, RunRecord, read_run_record
from io_schema.submission import read_answers, read_submission
from solver.arrays import Floats
from solver.runner.loading import load_answered_scan
from solver.runner.machine import memory_budget, resident_bytes
from solver.runner.run import Run
from solver.runner.supervise import EXIT_S
from solver.scan import Scan
from solver.scoring.grade import Grades, match_ids

REPORT_FILE = "report.html"
REPORT_SUFFIXES = (".html", ".htm")  # no input has one, so a slip cannot overwrite the data


def prepare_report(path: Path, dataset: Dataset) -> None:
    if path.suffix.lower() not in REPORT_SUFFIXES:
        raise click.BadParameter(f"expected a name that ends in .html, found {path.name!r}", param_hint="--report")
    prepare_output(path, dataset)


def report_in_time(path: Path, predictions: Path, run: Run) -> bool:
    """Writes a run's page in what is left of its budgets. If not, a thread is still at work: end with `os._exit`."""
    left_s = run.started + run.settings.time_budget_s - EXIT_S - time.monotonic()
    pool = ThreadPoolExecutor(1)
    work = pool.submit(write_report, path, predictions, run.dataset, memory_budget_bytes=run.memory_budget_bytes)
    pool.shutdown(wait=False)
    try:
        work.result(min(max(left_s, 0), threading.TIMEOUT_MAX))
    except TimeoutError:
        click.echo("The time budget left no time for the report.", err=True)
        return False
    return True


def write_report(
    path: Path,
    file: Path,
    dataset: Dataset,
    truth: Mapping[str, Floats] | None = None,
    grades: Grades | None = None,
    memory_budget_bytes: int | None = None,
) -> None:
    """Writes the page for `file`, a predictions.json or a submission."""
    from solver.report import Sources, render_report  # slow to import, so not before the scans are solved

    answers: Mapping[str, Prediction | Sequence[Guess]]
    if file.suffix.lower() == ".json":
        predictions = read_predictions(file)
        answers, run = {entry.scenario_id: entry for entry in predictions}, _run_beside(file, predictions)
    else:
        answers, run = read_submission(file), None
    of_track = dataset.only(read_answers(file).track or "A") if len(dataset.tracks) > 1 else dataset
    scenarios = match_ids({scenario.id: scenario for scenario in of_track.scenarios}, {**answers, **(truth or {})})

    def scan_of(name: str) -> Scan:
        if name not in scenarios:
            raise InputError(f"the data has no folder for scenario {name}")
        return load_answered_scan(scenarios[name])

    sources = Sources(_title(dataset), answers, open_cloud(dataset.map), scan_of, run, truth or {}, grades)
    write_atomically(path, render_report(sources, memory_budget(memory_budget_bytes) - resident_bytes()))
    click.echo(f"Report: {click.format_filename(path)}", err=True)


def _run_beside(file: Path, predictions: Sequence[Prediction]) -> RunRecord | None:
    """The `run.json` in the same folder, unless it plainly tells of another run."""
    with suppress(InputError):
        run = read_run_record(file.with_name(RUN_FILE))
        statuses = Counter(str(prediction.status) for prediction in predictions)
        same_ids = run.scenario_seconds.keys() <= {prediction.scenario_id for prediction in predictions}
        if same_ids and statuses == Counter(run.statuses):
            return run
    return None


def _title(dataset: Dataset) -> str:
    """The data folder's name, or the map's. Never a whole path, since the page gets passed around."""
    path = Path(os.path.abspath(dataset.map))  # noqa: PTH100
    folder = path if path.name == "map" else path.parent
    return click.format_filename(folder.parent.name if folder.name == "map" else path.name)
