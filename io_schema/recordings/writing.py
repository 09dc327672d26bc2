"""Writes a ROS 2 bag, without ROS."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from io_schema.errors import writing
from io_schema.recordings.decoding import ros2_types
from io_schema.recordings.messages import Floats

FLOAT32 = 7  # as a PointField names it
BAG_VERSION: Final = 8  # Humble cannot read the QoS of version 9
STATIC_TOPIC = "/tf_static"
_NEVER = QosTime(0, 0)
_KEPT = QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL
_LATCHED = Qos(*_KEPT, _NEVER, _NEVER, QosLiveliness.AUTOMATIC, _NEVER, False)  # or tf2 would not listen to it

Write = Callable[[str, int, Any], None]  # takes a topic, the time of recording in nanoseconds, and a message


@contextmanager
def writing_bag(folder: Path) -> Iterator[Write]:
    """Makes the folder, with `metadata.yaml` and an MCAP file of the folder's name."""
    types = ros2_types()

    @cache
    def connection(topic: str, type_name: str) -> Connection:
        qos = [_LATCHED] if topic == STATIC_TOPIC else []
        return writer.add_connection(topic, type_name, typestore=types, offered_qos_profiles=qos)

    def write(topic: str, recorded_ns: int, message: Any) -> None:
        type_name = message.__msgtype__
        writer.write(connection(topic, type_name), recorded_ns, types.serialize_cdr(message, type_name))

    with writing(folder), Writer(folder, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
        yield write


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
