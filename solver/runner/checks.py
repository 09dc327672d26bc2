"""Reads every file of a data set as a run would, and reports what is wrong."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from io_schema.clouds import open_cloud
from io_schema.drive import read_imu, read_odometry
from io_schema.errors import InputError
from io_schema.layout import Dataset, Scenario, find_tiers
from io_schema.scenario import IMU_FILE, ODOMETRY_FILE, Track
from io_schema.truth import read_tiers, read_truth
from solver.arrays import Floats
from solver.runner.cameras import Warn
from solver.runner.loading import load_scan, load_steps
from solver.scan import Scan, is_return
from solver.scoring.grade import match_ids

NO_RETURNS = "every point is NaN, infinite or (0, 0, 0)"


class Finding(NamedTuple):
    message: str
    is_error: bool  # otherwise a warning: a run goes on without that file


def check_dataset(dataset: Dataset, truths: Mapping[Track, Path]) -> Iterator[Finding]:
    yield from _errors(partial(_check_map, dataset.map))
    for scenario in dataset.scenarios:
        yield from _check_scenario(scenario)
    for track, truth in truths.items():
        yield from _errors(partial(_check_truth, truth, dataset.only(track)))
        if tiers := find_tiers(truth):
            yield from _errors(partial(read_tiers, tiers, track))


def _errors(check: Callable[[], object], prefix: str = "") -> list[Finding]:
    try:
        check()
    except InputError as error:
        return [Finding(f"{prefix}{error}", is_error=True)]
    return []


def _check_map(path: Path) -> None:
    if not _has_returns(open_cloud(path)):
        raise InputError(f"{path}: {NO_RETURNS}")


def _check_scenario(scenario: Scenario) -> list[Finding]:
    warnings: list[str] = []
    check = _check_drive if scenario.track == "B" else _check_scan
    errors = _errors(partial(check, scenario.folder, warnings.append), f"{scenario.label}: ")
    return [Finding(f"{scenario.label}: {message}", is_error=False) for message in dict.fromkeys(warnings)] + errors


def _check_scan(folder: Path, warn: Warn) -> None:
    if not _is_usable(load_scan(folder, warn=warn)):
        raise InputError(f"{folder}: {NO_RETURNS}")


def _check_drive(folder: Path, warn: Warn) -> None:
    usable = []
    for index, scan in enumerate(load_steps(folder, warn=warn)):
        usable.append(_is_usable(scan))
        if len(scan.points) and not usable[-1]:
            warn(f"step {index} is left out: {NO_RETURNS}")
    with suppress(InputError):  # loading the steps has named it
        if (poses := len([*read_odometry(folder / ODOMETRY_FILE)])) > len(usable):
            warn(f"{folder / ODOMETRY_FILE}: it has {poses} poses for {len(usable)} steps")
    if os.path.lexists(imu := folder / IMU_FILE):
        for fault in _errors(lambda: [*read_imu(imu)]):
            warn(fault.message)
    if not any(usable):
        raise InputError(f"{folder}: no step can be used")


def _is_usable(scan: Scan) -> bool:
    if scan.camera:
        scan.camera.load_image()  # warns of a frame that cannot be decoded
    return _has_returns([scan.points])


def _has_returns(pieces: Iterable[Floats]) -> bool:
    found = False
    for piece in pieces:  # to the end, since damage may lie anywhere
        found = found or bool(is_return(piece).any())
    return found


def _check_truth(path: Path, dataset: Dataset) -> None:
    if not match_ids(read_truth(path), {scenario.id for scenario in dataset.scenarios}):
        raise InputError(f"{path}: none of its ids names a scenario folder")
