"""Where a run's files go, and the checks that come before any work."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from io_schema.errors import InputError
from io_schema.layout import Dataset
from io_schema.run_record import RUN_FILE
from io_schema.scenario import SCENARIO_FILES, STEPS_FOLDER, Track
from io_schema.submission import meta_path
from io_schema.truth import read_truth

PREDICTIONS_FILE = "predictions.json"
SUBMISSION_FILE = "submission.txt"


@dataclass(frozen=True)
class OutputPaths:
    predictions: Path
    submission: Path
    submission_meta: Path
    run: Path

    @classmethod
    def of(cls, out: Path) -> Self:
        """`out` is a folder or, if it ends in `.txt`, the submission, with the other files beside it."""
        submission = out if out.suffix.lower() == ".txt" else out / SUBMISSION_FILE
        folder = submission.parent
        return cls(folder / PREDICTIONS_FILE, submission, meta_path(submission), folder / RUN_FILE)

    @classmethod
    def by_track(cls, out: Path, tracks: Sequence[Track]) -> dict[Track, Self]:
        """One file holds one track. The first gets the usual files, and a second a folder among them."""
        usual = cls.of(out).submission
        return {track: cls.of(usual if track == tracks[0] else usual.parent / track / usual.name) for track in tracks}

    def prepare(self, dataset: Dataset) -> None:
        for path in (self.submission, self.predictions, self.submission_meta, self.run):
            prepare_output(path, dataset)


def prepare_output(path: Path, dataset: Dataset | None, *other_inputs: Path) -> None:
    """Makes the folder for `path`. Raises `InputError` if it cannot be written, or if that would harm an input."""
    target = Path(os.path.realpath(path))  # a link is written through
    try:
        if dataset and target.is_relative_to(dataset.map.resolve()):
            raise InputError(f"{path}: this output would change the map {dataset.map}; choose another place")
        if any(target == other.resolve() for other in other_inputs):
            raise InputError(f"{path}: this output would overwrite an input; choose another name")
        if path.is_dir():
            raise InputError(f"{path}: a folder is in the way of this output")
        if dataset and path.is_file() and (_is_in_scenario(target, dataset) or _is_truth(target)):
            raise InputError(f"{path}: this output would overwrite an input; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            if path.exists() and _is_mounted(target):
                raise InputError(f"{path}: this output is mounted here and cannot be written")
            tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{target.parent}: cannot write the output there: {cause}") from error


def _is_mounted(path: Path) -> bool:
    return os.path.ismount(path) or bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _is_in_scenario(path: Path, dataset: Dataset) -> bool:
    if path.name.partition(".")[0] not in (Path(name).stem for name in SCENARIO_FILES):
        return False
    folder = path.parents[2] if path.parent.parent.name == STEPS_FOLDER else path.parent
    return folder in (scenario.folder.resolve() for scenario in dataset.scenarios)


def _is_truth(path: Path) -> bool:
    """By content, since with `--scenarios` and `--map` nothing says where the ground truth is."""
    try:
        return path.suffix != ".json" and bool(read_truth(path))
    except InputError:
        return False
