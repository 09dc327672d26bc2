"""Where a run's files go, and the checks that come before any work."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from io_schema.errors import InputError
from io_schema.layout import Dataset
from io_schema.run_record import RUN_FILE
from io_schema.scenario import SCENARIO_FILES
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

    def prepare(self, dataset: Dataset) -> None:
        for path in (self.submission, self.predictions, self.submission_meta, self.run):
            prepare_output(path, dataset)


def prepare_output(path: Path, dataset: Dataset | None, *other_inputs: Path) -> None:
    """Makes the folder for `path`. Raises `InputError` if it cannot be written, or if that would harm an input."""
    try:
        if dataset and path.resolve().is_relative_to(dataset.map.resolve()):
            raise InputError(f"{path}: this output would change the map {dataset.map}; choose another place")
        if any(path.resolve() == other.resolve() for other in other_inputs):
            raise InputError(f"{path}: this output would overwrite an input; choose another name")
        if path.is_dir():
            raise InputError(f"{path}: a folder is in the way of this output")
        if dataset and path.is_file() and (_is_in_scenario(path, dataset) or _is_truth(path)):
            raise InputError(f"{path}: this output would overwrite an input; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{path.parent}: cannot write the output there: {cause}") from error


def _is_in_scenario(path: Path, dataset: Dataset) -> bool:
    is_input = path.name.partition(".")[0] in (Path(name).stem for name in SCENARIO_FILES)
    return is_input and path.parent.resolve() in (scenario.folder.resolve() for scenario in dataset.scenarios)


def _is_truth(path: Path) -> bool:
    """By content, since with `--scenarios` and `--map` nothing says where the ground truth is."""
    try:
        return path.suffix != ".json" and bool(read_truth(path))
    except InputError:
        return False
