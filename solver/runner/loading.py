"""Turns a scenario's files into a `Scan`, or into one for each step of a drive."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from io_schema.clouds import read_sweep
from io_schema.drive import find_steps, read_odometry
from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.layout import Scenario, find_cloud, find_named
from io_schema.scenario import (
    CALIBRATION_FILE,
    LIDAR_FILE,
    META_FILE,
    ODOMETRY_FILE,
    STEPS_FOLDER,
    LidarCalibration,
    LidarSpec,
    ScenarioMeta,
    Track,
)
from solver.arrays import Floats
from solver.geometry import UP, orthonormalized
from solver.runner.cameras import Warn, load_camera
from solver.scan import BeamPattern, Scan

NO_CALIBRATION = LidarCalibration.model_validate({"T_base_lidar": np.eye(4).tolist()})
_CALIBRATION_STEMS = ("calib", "calibration")
_TRACK_MEANINGS = {"A": "a single scan", "B": "a drive"}


def _ignore(message: str) -> None:
    pass


def load_scan(folder: Path, *, use_camera: bool = True, warn: Warn = _ignore) -> Scan:
    """A Track A scenario. Raises `InputError` if it cannot be used; the camera's files never cause that."""
    if os.path.lexists(folder / STEPS_FOLDER) and find_cloud(folder, LIDAR_FILE) is None:
        raise InputError(f"{folder}: a Track B folder (a drive), where a single scan is expected")
    _check_track(folder, "A")
    sweep = _find_sweep(folder)
    scan = load_sweep(sweep, _read_calibration(folder, warn))
    return replace(scan, camera=load_camera(folder, folder, _up(scan), warn)) if use_camera else scan


def load_steps(folder: Path, *, use_camera: bool = True, warn: Warn = _ignore) -> Iterator[Scan]:
    """A Track B scenario's steps, each read only when it is drawn. One that cannot be read has no points."""
    _check_track(folder, "B")
    steps, calibration = find_steps(folder), _read_calibration(folder, warn)
    rig = calibrated(np.empty((0, 3), np.float32), calibration)

    def scans() -> Iterator[Scan]:
        for index, (step, T_odom_base) in enumerate(zip(steps, _odometry(folder, warn), strict=False)):
            try:
                scan = load_sweep(_find_sweep(step), calibration)
            except InputError as error:
                warn(f"step {index} is left out: {error}")
                scan = rig
            camera = load_camera(folder, step, _up(rig), warn) if use_camera and len(scan.points) else None
            gravity = None if index else rig.gravity_in_base  # the base may lean otherwise at each step
            yield replace(scan, gravity_in_base=gravity, camera=camera, T_odom_base=T_odom_base)

    return scans()


def load_answered_scan(scenario: Scenario) -> Scan:
    """The scan whose pose is the scenario's answer."""
    return next(load_steps(scenario.folder)) if scenario.track == "B" else load_scan(scenario.folder)


def load_sweep(path: Path, calibration: LidarCalibration = NO_CALIBRATION) -> Scan:
    points, times_s, thinned = read_sweep(path)
    scan = calibrated(points, calibration)
    return replace(scan, times_s=times_s, pattern=None if thinned else scan.pattern)  # or lost beams pass as silent


def calibrated(points: Floats, calibration: LidarCalibration) -> Scan:
    gravity = calibration.gravity_in_base
    return Scan(
        points=points,
        T_base_lidar=np.array(calibration.T_base_lidar),
        gravity_in_base=np.array(gravity) if gravity and any(gravity) else None,  # zeros: no IMU reading
        pattern=_beam_pattern(calibration.lidar),
    )


def _check_track(folder: Path, expected: Track) -> None:
    if os.path.lexists(path := folder / META_FILE):
        meta = read_json(path, ScenarioMeta)
        if "track" in meta.model_fields_set and (meta.track or expected).strip().upper() != expected:
            meaning = _TRACK_MEANINGS[expected]
            raise InputError(f"{path}: track: expected {expected!r} ({meaning}), found {meta.track!r:.20}")


def _find_sweep(folder: Path) -> Path:
    if (sweep := find_cloud(folder, LIDAR_FILE)) is None:
        raise InputError(f"{folder}: no {LIDAR_FILE}")
    return sweep


def _read_calibration(folder: Path, warn: Warn) -> LidarCalibration:
    if os.path.lexists(path := folder / CALIBRATION_FILE):
        return read_json(path, LidarCalibration)
    if others := [other for stem in _CALIBRATION_STEMS for other in find_named(folder, stem)]:
        raise InputError(f"{others[0]}: only {CALIBRATION_FILE} is read; save it as JSON under that name, or remove it")
    warn(f"{folder}: no {CALIBRATION_FILE}, so T_base_lidar is the identity and the answer is the LiDAR's pose")
    return NO_CALIBRATION


def _odometry(folder: Path, warn: Warn) -> Iterator[Floats | None]:
    """Each step's pose relative to step 0, without end: None where it is not known."""
    try:
        for index, pose in enumerate(read_odometry(folder / ODOMETRY_FILE)):
            if isinstance(pose, InputError):
                warn(f"the odometry of step {index} is not used: {pose}")
            yield np.eye(4) if index == 0 else None if isinstance(pose, InputError) else orthonormalized(pose)
        warn(f"{folder / ODOMETRY_FILE}: it ends before the steps do, and the later ones have no odometry")
    except InputError as error:
        warn(f"the odometry is not used: {error}")
    while True:
        yield None


def _up(scan: Scan) -> Floats:
    return UP if scan.gravity_in_base is None else -scan.gravity_in_base


def _beam_pattern(spec: LidarSpec | None) -> BeamPattern | None:
    fields: dict[str, Any] = {} if spec is None else vars(spec) | {"range_min_m": spec.range_min_m or 0.0}
    return BeamPattern(**fields) if fields and None not in fields.values() else None
