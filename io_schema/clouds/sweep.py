"""A cloud file as one sweep: in the sensor's frame, with its points' times, and of a size that memory can hold."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from io_schema.clouds.cloud import joined, open_cloud
from io_schema.clouds.source import MAX_SCAN_POINTS, FormatError, Points, Sensor, Source
from io_schema.clouds.viewpoint import was_moved
from io_schema.errors import InputError
from io_schema.point_times import point_times_s

KEPT_POINTS = 1 << 19  # a sweep of the densest spinning LiDAR
_GOLDEN_STEP = 0x9E3779B9  # of 2**32; its multiples fall in step with no number of beams or columns


class SweepFile(NamedTuple):
    points: Points  # (n, 3) in the sensor's frame; rows of NaN are kept
    times_s: Points | None  # (n,) after the stamp if one is given, else after the middle of the sweep
    thinned: bool  # so a direction without a point may have had one


def read_sweep(path: str | os.PathLike[str], stamp_s: float | None = None) -> SweepFile:
    """A file with more than `KEPT_POINTS` is thinned evenly as it is read."""
    cloud = open_cloud(path)
    cloud.check_limit(MAX_SCAN_POINTS)
    share = KEPT_POINTS / max(cloud.count, 1)
    points = joined(list(_thinned(cloud.once(MAX_SCAN_POINTS), share)))
    source, *others = cloud.tiles.values()
    sensors = [sensor for tile in cloud.tiles.values() for sensor in tile.sensors]
    times_s = None if others else _times_s(source, share, len(points), stamp_s)
    return SweepFile(_in_sensor_frame(points, sensors, cloud.path) if sensors else points, times_s, share < 1)


def _thinned(pieces: Iterable[Points], share: float) -> Iterator[Points]:
    done = 0
    for piece in pieces:
        if share < 1:
            turns = np.arange(done, done := done + len(piece), dtype=np.uint32) * np.uint32(_GOLDEN_STEP)
            piece = piece[turns < share * 2**32]
        yield piece


def _times_s(source: Source, share: float, count: int, stamp_s: float | None) -> Points | None:
    try:
        values = joined(list(_thinned(source.times().pieces(), share))) if source.times and count else None
    except FormatError:  # such as dates in words; the sweep is as good as one without times
        return None
    return None if values is None or len(values) != count else point_times_s(values[:, 0], stamp_s)


def _in_sensor_frame(points: Points, sensors: list[Sensor], path: Path) -> Points:
    sensor, applied = sensors[0], sensors[0].applied
    if any(other != sensor for other in sensors):
        raise InputError(f"{path}: it holds {len(sensors)} scans from different places, and a sweep is from one")
    with np.errstate(invalid="ignore"):
        local: Points = (points - np.array(sensor.position)) @ sensor.rotation()
    local[~points.any(axis=1)] = 0  # still no returns
    if applied is None:
        applied = was_moved(points, local)
    if applied is None:
        raise InputError(
            f"{path}: cannot tell whether its points are in the sensor's frame or were moved by its VIEWPOINT; "
            "save them in the sensor's frame, with VIEWPOINT 0 0 0 1 0 0 0"
        )
    return local if applied else points
