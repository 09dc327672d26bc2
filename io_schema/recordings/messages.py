"""What ROS messages say, as arrays. A message is any object with its type's fields, from a bag or from `rclpy`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from io_schema.errors import InputError
from io_schema.point_times import point_times_s, time_field

Floats = NDArray[np.floating[Any]]
Pose = Sequence[float]  # x, y, z, then the quaternion's x, y, z, w

# By the numbers that a PointField gives them.
DATATYPES = dict(enumerate(map(np.dtype, ("<i1", "<u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8", "<i8", "<u8")), 1))
_USABLE = np.dtype(np.float32), np.dtype(np.float64)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def frame_name(frame_id: str) -> str:
    """ROS 1 took a name with a leading slash for the same frame."""
    return frame_id.lstrip("/")


def points_and_times(cloud: Any) -> tuple[Floats, Floats | None]:
    """(n, 3) points, and their seconds after the stamp if stated. Views into the message, where they can be."""
    if cloud.height * cloud.width == 0:
        return np.empty((0, 3), np.float32), None
    fields = {field.name.lower(): field for field in cloud.fields}
    if not fields.keys() >= {"x", "y", "z"}:
        raise InputError(f"the cloud lacks x, y or z; its fields are {' '.join(fields)}")
    x, y, z = fields["x"], fields["y"], fields["z"]
    size = DATATYPES.get(x.datatype, np.dtype("u1")).itemsize
    if x.datatype == y.datatype == z.datatype and y.offset - x.offset == z.offset - y.offset == size:
        points = _columns(cloud, x, 3)
    else:
        points = np.hstack([_columns(cloud, field, 1) for field in (x, y, z)])
    if points.dtype not in _USABLE:
        points = points.astype(np.float32)

    if name := time_field(fields):
        values = _columns(cloud, fields[name], 1)[:, 0]
    elif fields.keys() >= {"time_sec", "time_nsec"}:  # Luminar
        values = (_columns(cloud, fields["time_sec"], 1) + 1e-9 * _columns(cloud, fields["time_nsec"], 1))[:, 0]
    else:
        return points, None
    return points, point_times_s(values, stamp_ns(cloud) / 1e9)


def pose_of(position: Any, orientation: Any) -> Pose | None:
    """None unless it is one: publishers that are starting up send zeros or NaN."""
    pose = position.x, position.y, position.z, orientation.x, orientation.y, orientation.z, orientation.w
    return pose if math.isfinite(sum(pose)) and math.hypot(*pose[3:]) > 0.5 else None


def matrix_of(pose: Pose) -> Floats:
    """(4, 4). Plain floats, since this runs for every sweep, and SciPy takes ten times as long."""
    east, north, up, x, y, z, w = pose
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), east),
            (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), north),
            (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), up),
            (0.0, 0.0, 0.0, 1.0),
        ]
    )


def _columns(cloud: Any, field: Any, count: int) -> NDArray[Any]:
    """(n, count): that field, and the like ones that follow it."""
    try:
        dtype = DATATYPES[field.datatype].newbyteorder() if cloud.is_bigendian else DATATYPES[field.datatype]
        row_step = max(cloud.row_step, cloud.width * cloud.point_step)  # some publishers leave it at 0
        shape, strides = (cloud.height, cloud.width, count), (row_step, cloud.point_step, dtype.itemsize)
        if cloud.point_step < count * dtype.itemsize or not len(cloud.data):  # NumPy would not notice either
            raise ValueError
        return np.ndarray(shape, dtype, cloud.data, field.offset, strides).reshape(-1, count)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        size = f"{cloud.height} x {cloud.width} points of {cloud.point_step} bytes"
        raise InputError(f"the cloud's {len(cloud.data):,} bytes do not hold {size} with {field.name}") from error
