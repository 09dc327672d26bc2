"""A message's bytes as an object with the fields of its ROS type. Arrays stay views into the bytes."""

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from io_schema.errors import InputError
from io_schema.recordings.storage import Message

CLOUD = "sensor_msgs/msg/PointCloud2"
LIVOX = {f"livox_{package}/msg/CustomMsg" for package in ("ros_driver", "ros_driver2", "interfaces")}
ODOMETRY = "nav_msgs/msg/Odometry"
IMU = "sensor_msgs/msg/Imu"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
ENCODINGS = ("cdr", "ros1")

_HEADER = struct.Struct("<4xiII")  # seconds, nanoseconds, the length of the frame's name; the same in both encodings
_LIVOX_COUNT = struct.Struct("<16xI")  # after the time base, a second count, the LiDAR's id and three spare bytes
_LIVOX_FIELDS = [
    SimpleNamespace(name=name, offset=4 * index, datatype=datatype)
    for index, (name, datatype) in enumerate([("offset_time", 6), ("x", 7), ("y", 7), ("z", 7)])
]


def decode(message: Message) -> Any:
    data, (name, type_name, encoding) = message.data, message.topic
    try:
        if encoding == "cdr" and data[:4] == zstandard.FRAME_HEADER:  # recorded with --compression-mode message
            data = memoryview(zstandard.ZstdDecompressor().decompressobj().decompress(data))
        if type_name in LIVOX:
            return _livox_as_cloud(data, is_padded=encoding == "cdr")
        if encoding == "cdr":
            return ros2_types().deserialize_cdr(data, type_name)
        return _ros1_types().deserialize_ros1(data, type_name)
    except (SerdeError, struct.error, ValueError, IndexError, zstandard.ZstdError) as error:
        raise InputError(f"a message of {name} is damaged") from error


@cache
def ros2_types() -> Typestore:
    """The types that are used here are the same in every distribution."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _ros1_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return types


def _livox_as_cloud(data: memoryview, *, is_padded: bool) -> SimpleNamespace:
    """Livox's own message, shaped like a PointCloud2. A general decoder would make an object of every point."""
    sec, nanosec, length = _HEADER.unpack_from(data)
    frame, start = bytes(data[_HEADER.size :][:length]).rstrip(b"\0").decode(), _HEADER.size + length
    start += -(start - 4) % 8 if is_padded else 0
    (count,), step = _LIVOX_COUNT.unpack_from(data, start), 20 if is_padded else 19
    return SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame),
        height=1,
        width=count,
        fields=_LIVOX_FIELDS,
        is_bigendian=False,
        point_step=step,
        row_step=count * step,
        data=np.frombuffer(data, np.uint8, offset=start + _LIVOX_COUNT.size),
    )
