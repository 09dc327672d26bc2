"""Bags as other tools write them: by `rosbags` and `mcap`, with none of the product's code."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

START_NS, TICK_NS = 1_700_000_000 * 10**9, 10**8
XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
DEFINITIONS = {
    "livox_ros_driver2/msg/CustomPoint": "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\n"
    "uint8 reflectivity\nuint8 tag\nuint8 line",
    "livox_ros_driver2/msg/CustomMsg": "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\n"
    "uint8[3] rsvd\nCustomPoint[] points",
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
}
KINDS = {
    "a.bag": {},
    "bz2.bag": {"compression": "BZ2"},
    "lz4.bag": {"compression": "LZ4"},
    "db3": {},
    "db3_by_message": {"compression": "MESSAGE"},
    "db3_by_file": {"compression": "FILE"},
    "mcap": {},
    "mcap_zstd": {"compression": "STORAGE"},
    "lz4.mcap": {"compression": CompressionType.LZ4, "chunk_size": 50_000},
    "unchunked.mcap": {"use_chunking": False},
    "no_summary.mcap": {"repeat_schemas": False, "repeat_channels": False, "use_statistics": False},
    "ros1.mcap": {"chunk_size": 50_000},
}


@dataclass
class Msg:
    """Of either version of ROS."""

    type: str
    fields: tuple

    def built(self, types):
        fields = [_built(field, types) for field in self.fields]
        has_seq = self.type == "std_msgs/Header" and types is _types(ros1=True)
        return types.types[self.type.replace("/", "/msg/")](*[0] * has_seq, *fields)


def msg(type_name, *fields):
    return Msg(type_name, fields)


def header(stamp_ns, frame):
    return msg("std_msgs/Header", msg("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame)


def rows_of(points, dtype=XYZ, **columns):
    rows = np.zeros(len(points), dtype)
    for name, values in (dict(zip("xyz", np.transpose(points), strict=True)) | columns).items():
        rows[name] = values
    return rows


def cloud(stamp_ns, rows, frame="lidar", height=1, row_padding=0):
    codes = {"u1": 2, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
    fields = [
        msg("sensor_msgs/PointField", name, offset, codes[kind.str[1:]], 1)
        for name, (kind, offset) in rows.dtype.fields.items()
    ]
    data = np.pad(
        np.frombuffer(rows.tobytes(), np.uint8).reshape(height, rows.nbytes // height), ((0, 0), (0, row_padding))
    )
    big_endian = rows.dtype[0].byteorder == ">"
    layout = height, len(rows) // height, fields, big_endian, rows.itemsize, data.shape[1]
    return msg("sensor_msgs/PointCloud2", header(stamp_ns, frame), *layout, data.ravel(), False)


def odometry(stamp_ns, T, child="base_link"):
    pose = msg("geometry_msgs/Pose", msg("geometry_msgs/Point", *T[:3, 3]), _quaternion(T))
    still = msg("geometry_msgs/Twist", _vector([0, 0, 0]), _vector([0, 0, 0]))
    return msg(
        "nav_msgs/Odometry",
        header(stamp_ns, "odom"),
        child,
        msg("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        msg("geometry_msgs/TwistWithCovariance", still, np.zeros(36)),
    )


def imu(stamp_ns, force, frame="imu"):
    none = np.zeros(9)
    fields = _quaternion(np.eye(4)), none, _vector([0, 0, 0]), none, _vector(force), none
    return msg("sensor_msgs/Imu", header(stamp_ns, frame), *fields)


def static(parent, child, T):
    fixed = msg("geometry_msgs/Transform", _vector(T[:3, 3]), _quaternion(T))
    stamped = msg("geometry_msgs/TransformStamped", header(0, parent), child, fixed)
    return "/tf_static", START_NS, msg("tf2_msgs/TFMessage", [stamped])


def write_bag(path, entries):
    """`entries` are (topic, time of recording, message). The name of `path` is one of KINDS."""
    ros1, options = path.name.endswith((".bag", "ros1.mcap")), KINDS[path.name]
    types = _types(ros1=ros1)
    serialize = types.serialize_ros1 if ros1 else types.serialize_cdr
    built = ((topic, when_ns, message.built(types)) for topic, when_ns, message in entries)
    raw = (
        (topic, each.__msgtype__, when_ns, bytes(serialize(each, each.__msgtype__))) for topic, when_ns, each in built
    )
    if path.suffix == ".mcap":
        _write_mcap(path, raw, ros1, options)
        return path
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 50_000
        if options:
            writer.set_compression(writer.CompressionFormat[options["compression"]])
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if path.name.startswith("mcap") else "SQLITE3"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if options:
            writer.set_compression(rosbag2.CompressionMode[options["compression"]], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connect = cache(lambda topic, type_name: writer.add_connection(topic, type_name, typestore=types))
        for topic, type_name, when_ns, data in raw:
            writer.write(connect(topic, type_name), when_ns, data)
    return path


def _write_mcap(path, raw, ros1, options):
    with path.open("wb") as file:
        writer = McapWriter(file, **options)
        writer.start("ros1" if ros1 else "ros2")

        @cache
        def connect(topic, type_name):
            schema = writer.register_schema(type_name.replace("/msg/", "/") if ros1 else type_name, "", b"")
            return writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)

        for topic, type_name, when_ns, data in raw:
            writer.add_message(connect(topic, type_name), when_ns, data, when_ns)
        writer.finish()


@cache
def _types(*, ros1):
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name, definition in DEFINITIONS.items():
        types.register(get_types_from_msg(definition, name))
    return types


def _built(field, types):
    if isinstance(field, list):
        return [_built(each, types) for each in field]
    return field.built(types) if isinstance(field, Msg) else field


def _vector(values):
    return msg("geometry_msgs/Vector3", *map(float, values))


def _quaternion(T):
    return msg("geometry_msgs/Quaternion", *Rotation.from_matrix(T[:3, :3]).as_quat())
