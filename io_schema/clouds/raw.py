"""Headerless `.bin` files of float32: KITTI's x y z intensity, and nuScenes' x y z intensity ring."""

from pathlib import Path

import numpy as np

from io_schema.clouds.records import Record, open_records
from io_schema.clouds.source import MAX_POINTS, FormatError, Source

FLOAT = np.dtype("<f4")
KITTI_FLOATS, NUSCENES_FLOATS = 4, 5
SAMPLE_STRETCHES = 4  # spread over the file, since a sweep may open with a run of empty returns
STRETCH_BLOCKS = 32
BLOCK_BYTES = KITTI_FLOATS * NUSCENES_FLOATS * FLOAT.itemsize  # a whole number of records of either kind


def open_raw(path: Path) -> Source:
    size = path.stat().st_size
    widths = _plausible_widths(path, size)
    if not widths:
        raise FormatError("expected float32 records of x y z intensity (KITTI) or x y z intensity ring (nuScenes)")
    whole = [width for width in widths if size % (width * FLOAT.itemsize) == 0]
    if not whole:
        raise FormatError(f"the file is cut short: it ends inside a record of {widths[0] * FLOAT.itemsize} bytes")
    width = whole[-1] if path.name.lower().endswith(".pcd.bin") else whole[0]
    record = Record.packed([FLOAT] * width, [0, 1, 2])
    if size // record.size > MAX_POINTS:
        raise FormatError(f"it holds {size // record.size:,} points, and the limit is {MAX_POINTS:,}")
    return open_records(path, 0, size // record.size, record)


def _plausible_widths(path: Path, size: int) -> list[int]:
    """The size often divides by both widths, so the values decide: no intensity is negative, and a ring is whole."""
    sample = b""
    with path.open("rb") as file:
        for stretch in range(SAMPLE_STRETCHES):
            file.seek(size // BLOCK_BYTES * stretch // SAMPLE_STRETCHES * BLOCK_BYTES)
            blocks = file.read(STRETCH_BLOCKS * BLOCK_BYTES)
            sample += blocks[: len(blocks) // BLOCK_BYTES * BLOCK_BYTES]
    values = np.frombuffer(sample, FLOAT)
    if not values.size:
        return [KITTI_FLOATS, NUSCENES_FLOATS]
    values = np.where(np.isfinite(values), values, 0)
    intensity, ring = values[3::NUSCENES_FLOATS], values[4::NUSCENES_FLOATS]
    nuscenes = intensity.min() >= 0 and ring.min() >= 0 and np.array_equal(ring, np.floor(ring))
    kitti = values[3::KITTI_FLOATS].min() >= 0
    if nuscenes and not np.array_equal(values, np.floor(values)):
        return [NUSCENES_FLOATS]  # among fractions, every fifth value is not whole by chance
    return [KITTI_FLOATS] * bool(kitti) + [NUSCENES_FLOATS] * bool(nuscenes)
