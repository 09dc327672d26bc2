"""Writes points in the format that a suffix names, losing less than a millimetre even in UTM coordinates."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from io_schema.clouds.source import FormatError, Points
from io_schema.errors import InputError

LAS_SCALES_M = (1e-4, 1e-3)  # the finest that fits is used: they span 430 km and 4,300 km
FLOAT32_REACH_M = 2048.0  # within this, float32 keeps a tenth of a millimetre
TEXT_FORMAT = "%.6f"  # micrometres


def _write_pcd(file: BinaryIO, points: Points) -> None:
    from pypcd4 import Encoding, PointCloud

    PointCloud.from_points(list(points.T), ("x", "y", "z"), (points.dtype,) * 3).save(file, Encoding.BINARY)


def _write_ply(file: BinaryIO, points: Points) -> None:
    kind = "float" if points.dtype == np.float32 else "double"
    properties = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    file.write(f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{properties}end_header\n".encode())
    file.write(points.astype(points.dtype.newbyteorder("<"), copy=False).tobytes())


def _write_las(file: BinaryIO, points: Points, *, compress: bool = False) -> None:
    import laspy

    points = points.astype(np.float64)
    centre = np.round((points.min(axis=0) + points.max(axis=0)) / 2) if len(points) else np.zeros(3)
    reach_m = np.abs(points - centre).max(initial=0)
    scale_m = next((scale for scale in LAS_SCALES_M if reach_m / scale < np.iinfo(np.int32).max), None)
    if scale_m is None:
        raise FormatError("LAS cannot hold points that are not finite, or that lie over 4,000 km apart")
    header = laspy.LasHeader(point_format=0, version="1.2")
    header.offsets, header.scales = centre, np.full(3, scale_m)
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    las.write(file, do_compress=compress, laz_backend=laspy.LazBackend.Lazrs)


WRITERS: dict[str, Callable[[BinaryIO, Points], None]] = {
    ".pcd": _write_pcd,
    ".ply": _write_ply,
    ".las": _write_las,
    ".laz": lambda file, points: _write_las(file, points, compress=True),
    ".npy": np.save,
    ".xyz": lambda file, points: np.savetxt(file, points, TEXT_FORMAT),
    ".csv": lambda file, points: np.savetxt(file, points, TEXT_FORMAT, ",", header="x,y,z", comments=""),
}
WRITABLE_SUFFIXES = tuple(WRITERS)


def narrowed(points: Points) -> Points:
    """As float32 where that is precise enough: the file is half the size, and more viewers open it."""
    reach_m = max(points.max(initial=0), -points.min(initial=0))
    return points.astype(np.float32) if reach_m < FLOAT32_REACH_M else points


def write_cloud(path: str | os.PathLike[str], points: Points) -> None:
    """Replaces `path` atomically. PCD, PLY and npy store float32 points as float32, and all others as float64."""
    from io_schema.files import write_atomically  # brings pydantic, which reading does without

    path, points = Path(path), np.asarray(points)
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError(f"expected points of shape (n, 3), found {points.shape}")
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: expected one of the suffixes {' '.join(WRITABLE_SUFFIXES)}")
    content = io.BytesIO()
    try:
        WRITERS[path.suffix.lower()](content, points if points.dtype == np.float32 else points.astype(np.float64))
    except FormatError as error:
        raise InputError(f"{path}: {error}") from error
    write_atomically(path, content.getvalue())
