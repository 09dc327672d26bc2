"""Writes ROS 2 messages to one MCAP file, without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import CompressionType, Writer
from scipy.spatial.transform import Rotation

from io_schema.errors import InputError
from io_schema.recordings.decoding import ros2_types
from io_schema.recordings.messages import Floats

FLOAT32 = 7  # as a PointField names it
# rosbag2's words for a reliable publisher that keeps its last message for late subscribers, and has no deadlines.
LATCHED = (
    "[{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, "
    "liveliness: 0, liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}]"
)


class McapWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._channels: dict[str, int] = {}

    def write(self, topic: str, recorded_ns: int, message: Any) -> None:
        type_name = message.__msgtype__
        if topic not in self._channels:
            definition, _ = ros2_types().generate_msgdef(type_name, ros_version=2)
            schema = self._writer.register_schema(type_name, "ros2msg", definition.encode())
            metadata = {"offered_qos_profiles": LATCHED if topic == "/tf_static" else ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, metadata)
        data = bytes(ros2_types().serialize_cdr(message, type_name))
        self._writer.add_message(self._channels[topic], recorded_ns, data, recorded_ns)


@contextmanager
def writing_mcap(path: Path) -> Iterator[McapWriter]:
    """The file gets its index however the block ends."""
    try:
        with path.open("wb") as file:
            writer = Writer(file, compression=CompressionType.NONE)
            writer.start(profile="ros2")
            try:
                yield McapWriter(writer)
            finally:
                writer.finish()  # type: ignore[no-untyped-call]
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot be written: {error.strerror}") from error


def new(type_name: str, *fields: Any) -> Any:
    """A message, from a name such as std_msgs/Header and its fields in order."""
    return ros2_types().types[type_name.replace("/", "/msg/")](*fields)


def header(stamp_ns: int, frame: str) -> Any:
    return new("std_msgs/Header", new("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame)


def cloud(head: Any, points: Floats, times_s: Floats) -> Any:
    rows = np.column_stack([points, times_s]).astype("<f4")
    fields = [new("sensor_msgs/PointField", name, 4 * i, FLOAT32, 1) for i, name in enumerate(("x", "y", "z", "time"))]
    data = rows.view(np.uint8).ravel()
    return new("sensor_msgs/PointCloud2", head, 1, len(rows), fields, False, 4 * len(fields), len(data), data, True)


def pose_with_covariance(T: Floats, covariance: Floats | None = None) -> Any:
    pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", *T[:3, 3]), _quaternion(T))
    return new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36) if covariance is None else covariance.ravel())


def odometry(head: Any, child_frame: str, T_odom_base: Floats, twist: Floats) -> Any:
    """`twist` is the velocity and then the angular rate, along the base's axes."""
    rates = new("geometry_msgs/Twist", _vector(twist[:3]), _vector(twist[3:]))
    with_covariance = new("geometry_msgs/TwistWithCovariance", rates, np.zeros(36))
    return new("nav_msgs/Odometry", head, child_frame, pose_with_covariance(T_odom_base), with_covariance)


def imu(head: Any, force: Floats, rate: Floats) -> Any:
    unknown, absent = np.zeros(9), np.array([-1.0, *[0] * 8])  # as covariances
    no_orientation = new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
    return new("sensor_msgs/Imu", head, no_orientation, absent, _vector(rate), unknown, _vector(force), unknown)


def transform(head: Any, child_frame: str, T_parent_child: Floats) -> Any:
    fixed = new("geometry_msgs/Transform", _vector(T_parent_child[:3, 3]), _quaternion(T_parent_child))
    return new("tf2_msgs/TFMessage", [new("geometry_msgs/TransformStamped", head, child_frame, fixed)])


def _vector(values: Floats) -> Any:
    return new("geometry_msgs/Vector3", *values)


def _quaternion(T: Floats) -> Any:
    return new("geometry_msgs/Quaternion", *Rotation.from_matrix(T[:3, :3]).as_quat())
