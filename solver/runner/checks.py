"""Reads every file of a data set as a run would, and reports what is wrong."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from io_schema.clouds import open_cloud
from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.image import read_image
from io_schema.layout import Dataset, find_tiers
from io_schema.scenario import CALIBRATION_FILE, IMAGE_FILE, Calibration, CameraCalibration
from io_schema.truth import read_tiers, read_truth
from solver.arrays import Floats
from solver.runner.loading import load_scan, read_camera_info
from solver.scan import is_return
from solver.scoring.grade import match_ids


class Finding(NamedTuple):
    message: str
    is_error: bool  # otherwise a warning: a run goes on without that file


def check_dataset(dataset: Dataset) -> Iterator[Finding]:
    yield from _findings(partial(_check_map, dataset.map))
    for scenario in dataset.scenarios:
        faults = _findings(partial(_check_scan, scenario.folder), f"{scenario.id}: ")
        yield from faults or _findings(
            partial(_check_camera, scenario.folder), f"{scenario.id}: the camera will not be used: ", is_error=False
        )
    if dataset.truth:
        yield from _findings(partial(_check_truth, dataset.truth, dataset))
        if tiers := find_tiers(dataset.truth):
            yield from _findings(partial(read_tiers, tiers))


def _findings(check: Callable[[], object], prefix: str = "", *, is_error: bool = True) -> list[Finding]:
    try:
        check()
    except InputError as error:
        return [Finding(f"{prefix}{error}", is_error)]
    return []


def _check_map(path: Path) -> None:
    _check_points(open_cloud(path), path)


def _check_scan(folder: Path) -> None:
    _check_points([load_scan(folder, use_camera=False).points], folder)


def _check_points(pieces: Iterable[Floats], source: Path) -> None:
    found = False
    for piece in pieces:  # to the end, since damage may lie anywhere
        found = found or bool(is_return(piece).any())
    if not found:
        raise InputError(f"{source}: every point is NaN, infinite or (0, 0, 0)")


def _check_camera(folder: Path) -> None:
    image, calibration = folder / IMAGE_FILE, folder / CALIBRATION_FILE
    if not os.path.lexists(image):
        return
    if read_json(calibration, Calibration).T_base_camera is None:
        read_json(calibration, CameraCalibration)  # names the fault, if the field is there
        raise InputError(f"{calibration}: no T_base_camera")
    info = read_camera_info(folder, read_json(calibration, Calibration))
    read_image(image, info.width, info.height)


def _check_truth(path: Path, dataset: Dataset) -> None:
    if not match_ids(read_truth(path), {scenario.id for scenario in dataset.scenarios}):
        raise InputError(f"{path}: none of its ids names a scenario folder")
