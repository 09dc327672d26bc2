"""Headerless `.bin` files of float32: KITTI's x y z intensity, and nuScenes' x y z intensity ring."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from io_schema.clouds.records import Record, open_records
from io_schema.clouds.source import MAX_POINTS, FormatError, Points, Source

FLOAT = np.dtype("<f4")
WIDTHS = KITTI_FLOATS, NUSCENES_FLOATS = 4, 5
LAYOUTS = "float32 records of x y z intensity (KITTI) or x y z intensity ring (nuScenes)"
ADVICE = "a .bin file does not state its layout, so save any other as PCD or .npy"
# Records of another width, read as one of these, repeat a pattern whose length has such a factor.
PERIODS = (2, 3, 5, 7)
BLOCK_BYTES = KITTI_FLOATS * NUSCENES_FLOATS * math.prod(PERIODS) * FLOAT.itemsize  # whole patterns of either kind
SAMPLE_BLOCKS = 4  # spread over the file, since a sweep may open with a run of empty returns
FARTHEST_M = 1e8  # beyond the Earth; the halves of a float64 look like such numbers
FEWEST_TO_JUDGE = 20
UNIT_TOLERANCE = 1e-4  # on a normal's squared length
ALIKE, UNLIKE = 0.1, 0.4  # see `_unlikeness`; a coordinate and a constant differ by at least 0.5
CHANCE = 3.0  # over the root of their number, how unlike two samples of one distribution can be
MARK_EVERY = 8


def open_raw(path: Path) -> Source:
    size = path.stat().st_size
    widths = _plausible_widths(_sample(path, size))
    if not widths:
        raise FormatError(f"expected {LAYOUTS}; {ADVICE}")
    whole = [width for width in widths if size % (width * FLOAT.itemsize) == 0]
    if not whole:
        raise FormatError(f"the file is cut short inside a record, or does not hold {LAYOUTS}")
    if len(whole) > 1 and not path.name.lower().endswith(".pcd.bin"):  # as nuScenes names them
        raise FormatError(f"its values do not tell which it holds: {LAYOUTS}; {ADVICE}")
    record = Record.packed([FLOAT] * whole[-1], [0, 1, 2])
    if size // record.size > MAX_POINTS:
        raise FormatError(f"it holds {size // record.size:,} points, and the limit is {MAX_POINTS:,}")
    return open_records(path, 0, size // record.size, record)


def _sample(path: Path, size: int) -> Points:
    with path.open("rb") as file:
        sample = b""
        for block in sorted({size // BLOCK_BYTES * number // SAMPLE_BLOCKS for number in range(SAMPLE_BLOCKS)}):
            file.seek(block * BLOCK_BYTES)
            sample += file.read(BLOCK_BYTES)
    values = np.frombuffer(sample, FLOAT, len(sample) // FLOAT.itemsize)
    return np.where(np.isfinite(values), values, 0)


def _plausible_widths(values: Points) -> list[int]:
    """The size often divides by several widths, so the values decide."""
    kitti, nuscenes = (values[: len(values) // width * width].reshape(-1, width) for width in WIDTHS)
    is_nuscenes = _are_points(nuscenes) and not (nuscenes[:, 4] % 1).any()
    if is_nuscenes and (values % 1).any() and nuscenes[:, 4].any():
        return [NUSCENES_FLOATS]  # among fractions, every fifth value is not whole by chance
    return [KITTI_FLOATS] * _are_points(kitti) + [NUSCENES_FLOATS] * is_nuscenes


def _are_points(records: Points) -> bool:
    """Whether the records are free of the marks that reading another layout leaves."""
    if (records[:, 3:] < 0).any() or (np.abs(records[:, :3]) > FARTHEST_M).any():
        return False
    numbers = np.flatnonzero(records[:, :3].any(axis=1))  # of the returns
    if len(numbers) < FEWEST_TO_JUDGE:
        return True
    x, y, z, intensity = records[numbers, :4].T
    has_normals = np.mean(np.abs(x * x + y * y + z * z - 1) < UNIT_TOLERANCE) > 1 / max(PERIODS)
    is_shuffled = any(_unlikeness(intensity, axis) < ALIKE for axis in (x, y))
    phases = (numbers % period == phase for period in PERIODS for phase in range(period))
    return not (has_normals or is_shuffled or any(_stands_out(each, axis) for each in phases for axis in (x, y)))


def _stands_out(chosen: NDArray[np.bool_], values: Points) -> bool:
    """Every second or third point lies about where the others do, but for its height, which its beam sets."""
    count = min(np.count_nonzero(chosen), np.count_nonzero(~chosen))
    return bool(count) and _unlikeness(values[chosen], values[~chosen]) > max(UNLIKE, CHANCE / math.sqrt(count))


def _unlikeness(some: Points, others: Points) -> float:
    """Kolmogorov and Smirnov's distance between two distributions, from 0 to 1."""
    marks = np.sort(np.concatenate([some, others]))[::MARK_EVERY]
    below = [np.searchsorted(np.sort(each), marks, "right") / len(each) for each in (some, others)]
    return float(np.abs(below[0] - below[1]).max())
