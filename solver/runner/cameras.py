"""Turns a scenario's camera files into a `Camera`. A fault in them costs the camera, and is named."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.image import IMAGE_FORMATS, read_image
from io_schema.layout import find_named
from io_schema.scenario import CALIBRATION_FILE, CAMERA_INFO_FILE, IMAGE_FILE, CameraCalibration, CameraInfo
from solver.arrays import Array, Floats
from solver.camera import Axes, Camera, as_eight_bit, likely_axes, y_axis_lean
from solver.errors import ScanError

Warn = Callable[[str], object]  # is told of a file that the work goes on without
UNUSED = "the camera is not used"
_NOT_FRAMES = (".json", ".yaml", ".yml", ".txt", ".xml")


def load_camera(folder: Path, frame_folder: Path, up_in_base: Floats, warn: Warn) -> Camera | None:
    """The camera that `folder` describes, with the frame in `frame_folder`. The frame is decoded when asked for."""
    try:
        frame = _find_frame(frame_folder)
        return None if frame is None else _camera(folder, frame, up_in_base, warn)
    except InputError as error:
        warn(f"{UNUSED}: {error}")
        return None


def _find_frame(folder: Path) -> Path | None:
    if os.path.lexists(usual := folder / IMAGE_FILE):
        return usual
    named = {path.suffix.lower(): path for path in find_named(folder, usual.stem) if not path.is_dir()}
    frame = next((named[suffix] for suffix in IMAGE_FORMATS if suffix in named), None)
    if frame is None and (others := sorted(named.keys() - _NOT_FRAMES)):
        raise InputError(f"{named[others[0]]}: expected one of the suffixes {' '.join(IMAGE_FORMATS)}")
    return frame


def _camera(folder: Path, frame: Path, up_in_base: Floats, warn: Warn) -> Camera:
    calibration = read_json(path := folder / CALIBRATION_FILE, CameraCalibration)
    if calibration.T_base_camera is None:
        raise InputError(f"{path}: no T_base_camera")
    info, T_base_camera = _read_info(folder, calibration), np.array(calibration.T_base_camera)
    axes = calibration.camera_axes or _guess_axes(T_base_camera, up_in_base, lambda doubt: warn(f"{path}: {doubt}"))
    try:
        load_image, model = partial(_pixels, frame, info, warn), info.distortion_model.lower() or "plumb_bob"
        return Camera(np.array(info.K), T_base_camera, load_image, np.array(info.distortion), model, axes)
    except ScanError as error:
        raise InputError(f"{folder / CAMERA_INFO_FILE}: {error}") from error


def _guess_axes(T_base_camera: Floats, up_in_base: Floats, warn: Warn) -> Axes:
    axes = likely_axes(T_base_camera, up_in_base)
    if axes == "optical":
        warn('T_base_camera has y down, so it is read as the optical frame; if it is not, add "camera_axes": "body"')
    elif y_axis_lean(T_base_camera, up_in_base):
        warn('T_base_camera has y up, as of a camera on its side; if it is optical, add "camera_axes": "optical"')
    return axes


def _read_info(folder: Path, calibration: CameraCalibration) -> CameraInfo:
    """`camera_info.json` or, without that file, the pinhole that the calibration's field of view implies."""
    path, spec = folder / CAMERA_INFO_FILE, calibration.camera
    if not os.path.lexists(path) and (others := find_named(folder, path.stem)):
        raise InputError(f"{others[0]}: only {CAMERA_INFO_FILE} is read; save it as JSON under that name")
    if spec is None or os.path.lexists(path):
        return read_json(path, CameraInfo)
    focal_px = spec.width_px / 2 / math.tan(math.radians(spec.hfov_deg) / 2)
    K = (focal_px, 0, spec.width_px / 2, 0, focal_px, spec.height_px / 2, 0, 0, 1)
    return CameraInfo(width=spec.width_px, height=spec.height_px, K=K)


def _pixels(path: Path, info: CameraInfo, warn: Warn) -> Array | None:
    try:
        return as_eight_bit(read_image(path, info.width, info.height))
    except InputError as error:
        warn(f"{UNUSED}: {error}")
        return None
