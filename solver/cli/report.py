"""The `--report` option of `score`, `solve` and `track`: gathers the files that the page shows."""

import os
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from io_schema.clouds import open_cloud
from io_schema.drive import find_steps, read_odometry
from io_schema.errors import InputError
from io_schema.files import write_atomically
from io_schema.layout import Dataset
from io_schema.outputs import prepare_output
from io_schema.predictions import Guess, Prediction, read_predictions
from io_schema.run_record import RUN_FILE, RunRecord, read_run_record
from io_schema.scenario import ODOMETRY_FILE
from io_schema.submission import read_answers, read_submission
from solver.arrays import Floats
from solver.runner.loading import load_answered_scan
from solver.runner.machine import memory_budget, resident_bytes
from solver.runner.run import Run, Settings
from solver.runner.supervise import EXIT_S, Outcome
from solver.scan import Scan
from solver.scoring.grade import Grades, match_ids

if TYPE_CHECKING:
    from io_schema.track import TrackRecord

REPORT_FILE = "report.html"
REPORT_SUFFIXES = (".html", ".htm")  # no input has one, so a slip cannot overwrite the data


def prepare_report(path: Path, dataset: Dataset) -> None:
    if path.suffix.lower() not in REPORT_SUFFIXES:
        raise click.BadParameter(f"expected a name that ends in .html, found {path.name!r}", param_hint="--report")
    prepare_output(path, dataset)


def report_in_time(path: Path, predictions: Path, run: Run, outcome: Outcome) -> bool:
    """Writes a run's page in what is left of its budgets. If not, a thread is still at work: end with `os._exit`."""
    if outcome.abandoned:
        return _note_instead(path, "was interrupted" if outcome.ending == "interrupted" else "ran out of time")
    left_s = run.started + run.settings.time_budget_s - EXIT_S - time.monotonic()
    pool = ThreadPoolExecutor(1)
    work = pool.submit(write_report, path, predictions, run.dataset, memory_budget_bytes=run.memory_budget_bytes)
    pool.shutdown(wait=False)
    try:
        work.result(min(max(left_s, 0), threading.TIMEOUT_MAX))
    except TimeoutError:
        return _note_instead(path, "ran out of time after its last scenario")
    return True


def _note_instead(path: Path, cause: str) -> bool:
    """An earlier run's page must not pass for this one's."""
    note = (
        f"This run {cause}, so its report was not drawn. Its answers are saved, and solver score --report shows them."
    )
    write_atomically(path, f'<!DOCTYPE html><html lang="en"><title>solver</title><p role="alert">{note}</p>\n'.encode())
    click.echo(note, err=True)
    return False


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

    def route_of(name: str) -> Floats:
        return _route(scenarios[name].folder) if name in scenarios else np.empty((0, 4, 4))

    def relative(name: str, message: str) -> str:
        return _within_data(message, scenarios[name].folder if name in scenarios else Path(name))

    cloud = open_cloud(dataset.map)
    sources = Sources(_title(dataset), answers, cloud, scan_of, route_of, relative, run, truth or {}, grades)
    _save(path, render_report(sources, memory_budget(memory_budget_bytes) - resident_bytes()))


def write_track_report(
    path: Path, track_file: Path, map_path: Path, title: str, record: "TrackRecord", settings: Settings
) -> None:
    from io_schema.track import read_track
    from solver.report import render_track_report

    spare_bytes = memory_budget(settings.memory_budget_bytes) - resident_bytes()
    lines, cloud = read_track(track_file), open_cloud(map_path)
    _save(path, render_track_report(title, lines, record, cloud, settings.map_up, spare_bytes))


def _save(path: Path, page: bytes) -> None:
    write_atomically(path, page)
    click.echo(f"Report: {click.format_filename(path)}", err=True)


def _route(folder: Path) -> Floats:
    poses = []
    with suppress(InputError):
        for pose in islice(read_odometry(folder / ODOMETRY_FILE), len(find_steps(folder))):
            poses.append(np.full((4, 4), np.nan) if isinstance(pose, InputError) else pose)
    return np.reshape(poses, (-1, 4, 4))


def _within_data(message: str, folder: Path) -> str:
    """Cuts each path into the scenario's folder down to the data folder, wherever that lay when it was solved."""
    parts = folder.parts
    start = max((index for index, part in enumerate(parts) if part == "scenarios"), default=len(parts) - 1)
    inside = click.format_filename("/".join(parts[start:]))
    path = rf"(^|: )(?:(?!: ).)*/{re.escape(click.format_filename(folder.name))}(?=[/:,']|$)"
    return re.sub(path, lambda match: match[1] + inside, message)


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
