"""E57, through pye57. Each scan is moved by its pose, and points that are marked invalid are left out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from io_schema.clouds.source import PIECE_POINTS, FormatError, Points, Sensor, Source, checked_count

# The three fields of each way to store a point, and the one that is not 0 if they are invalid.
CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState")


def open_e57(path: Path) -> Source:
    with _opened(path) as file:
        scans = [file.get_header(index) for index in range(file.scan_count)]
        count = checked_count(sum(scan.point_count for scan in scans))
        sensors = {index: _sensor(scan.node) for index, scan in enumerate(scans) if scan.point_count}

    def pieces() -> Iterator[Points]:
        with _opened(path) as file:
            for index, sensor in sensors.items():
                for piece in _scan_pieces(file, file.get_header(index)):
                    yield piece @ sensor.rotation().T + sensor.position

    return Source(count, pieces, costly=True, sensors=tuple(sensors.values()))


def _sensor(scan: Any) -> Sensor:
    """By name: pye57 takes a pose's numbers in the file's order, which the standard leaves open."""

    def numbers(part: str, names: str) -> list[float]:
        is_given = scan.isDefined("pose") and scan["pose"].isDefined(part)
        return [scan["pose"][part][name].value() if is_given else 0.0 for name in names]

    sensor = Sensor(numbers("translation", "xyz"), numbers("rotation", "wxyz"), applied=True)
    if not np.isfinite([*sensor.position, *sensor.quat_wxyz]).all():
        raise FormatError("a scan's pose is not finite")
    return sensor


def _scan_pieces(file: Any, scan: Any) -> Iterator[Points]:
    names = next((names for names in (CARTESIAN, SPHERICAL) if set(names[:3]) <= set(scan.point_fields)), None)
    if names is None:
        raise FormatError("a scan has neither Cartesian nor spherical coordinates")
    present = [name for name in names if name in scan.point_fields]
    columns, buffers = file.make_buffers(present, min(PIECE_POINTS, scan.point_count))
    reader = scan.points.reader(buffers)
    try:
        while length := reader.read():
            piece = np.stack([columns[name][:length] for name in names[:3]], axis=1)
            if names[3] in columns:
                piece = piece[columns[names[3]][:length] == 0]
            yield piece if names is CARTESIAN else _cartesian(*piece.T)
    finally:
        reader.close()


def _cartesian(range_m: Points, azimuth_rad: Points, elevation_rad: Points) -> Points:
    across_m, up_m = range_m * np.cos(elevation_rad), range_m * np.sin(elevation_rad)
    return np.column_stack([across_m * np.cos(azimuth_rad), across_m * np.sin(azimuth_rad), up_m])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pye57
    except ModuleNotFoundError as error:
        raise FormatError("E57 needs pye57, which has no wheel for ARM; `pip install pye57` builds it") from error
    with path.open("rb"):  # names the cause if it cannot be opened
        pass
    try:
        with pye57.E57(os.fsencode(path)) as file:
            yield file
    except pye57.libe57.E57Exception as error:
        raise FormatError(f"the file is cut short or damaged ({str(error).splitlines()[0]})") from error
