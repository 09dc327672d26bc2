"""Turns a scenario's folder into a `Scan`."""

import math
import os
from functools import partial
from pathlib import Path

import numpy as np

from io_schema.clouds import MAX_SCAN_POINTS, read_cloud
from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.image import read_image
from io_schema.layout import find_cloud, is_track_b
from io_schema.scenario import (
    CALIBRATION_FILE,
    CAMERA_INFO_FILE,
    IMAGE_FILE,
    LIDAR_FILE,
    META_FILE,
    Calibration,
    CameraInfo,
    LidarSpec,
    ScenarioMeta,
)
from solver.arrays import Array
from solver.camera import Camera
from solver.scan import BeamPattern, Scan


def load_scan(folder: Path, *, use_camera: bool = True) -> Scan:
    """Raises `InputError` if the scenario cannot be used. The camera's files never cause that."""
    sweep = find_sweep(folder)
    calibration = read_json(folder / CALIBRATION_FILE, Calibration)
    gravity = calibration.gravity_in_base
    return Scan(
        points=read_cloud(sweep, MAX_SCAN_POINTS),
        T_base_lidar=np.array(calibration.T_base_lidar),
        gravity_in_base=np.array(gravity) if gravity and any(gravity) else None,  # zeros: no IMU reading
        pattern=_beam_pattern(calibration.lidar),
        camera=_camera(folder, calibration) if use_camera else None,
    )


def find_sweep(folder: Path) -> Path:
    """The file of a Track A scenario's sweep."""
    meta = folder / META_FILE
    track = (read_json(meta, ScenarioMeta).track if os.path.lexists(meta) else None) or "A"
    if track.strip().upper() != "A":
        raise InputError(f"{meta}: track: expected 'A' (a single scan), found {track!r:.20}")
    sweep = find_cloud(folder, LIDAR_FILE)
    if sweep is None and is_track_b(folder):
        raise InputError(f"{folder}: a Track B folder (a driven sequence), not a single scan")
    if sweep is None:
        raise InputError(f"{folder}: no {LIDAR_FILE}")
    return sweep


def read_camera_info(folder: Path, calibration: Calibration) -> CameraInfo:
    """`camera_info.json` or, without that file, the pinhole that the calibration's field of view implies."""
    path, spec = folder / CAMERA_INFO_FILE, calibration.camera
    if spec is None or os.path.lexists(path):
        return read_json(path, CameraInfo)
    focal_px = spec.width_px / 2 / math.tan(math.radians(spec.hfov_deg) / 2)
    K = (focal_px, 0, spec.width_px / 2, 0, focal_px, spec.height_px / 2, 0, 0, 1)
    return CameraInfo(width=spec.width_px, height=spec.height_px, K=K)


def _beam_pattern(spec: LidarSpec | None) -> BeamPattern | None:
    return None if spec is None or None in vars(spec).values() else BeamPattern(**vars(spec))


def _camera(folder: Path, calibration: Calibration) -> Camera | None:
    image = folder / IMAGE_FILE
    if calibration.T_base_camera is None or not os.path.lexists(image):
        return None
    try:
        info = read_camera_info(folder, calibration)
    except InputError:
        return None
    return Camera(
        K=np.array(info.K).reshape(3, 3),
        T_base_camera=np.array(calibration.T_base_camera),
        load_image=partial(_image_or_none, image, info),
        distortion=np.array((*info.distortion, 0.0, 0.0, 0.0, 0.0, 0.0)[:5]),
    )


def _image_or_none(path: Path, info: CameraInfo) -> Array | None:
    try:
        return read_image(path, info.width, info.height)
    except InputError:
        return None
