"""`poses.mcap`: a run's poses as ROS 2 messages, to play beside the recording."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from io_schema.recordings import writing as ros
from io_schema.recordings.messages import Floats
from io_schema.recordings.recording import Sources, Sweep

OVERLAY_FILE = "poses.mcap"
MAP_FRAME, POSE_TOPIC = "map", "/solver/pose"

AddPose = Callable[[Sweep, Floats, Floats | None], None]  # takes `T_map_base` and its covariance


@contextmanager
def writing_overlay(path: Path, sources: Sources) -> Iterator[AddPose]:
    """Each pose goes with a transform from the map to the odometry's frame or, without odometry, to the base."""

    def add(sweep: Sweep, T_map_base: Floats, covariance: Floats | None) -> None:
        head = ros.header(sweep.stamp_ns, MAP_FRAME)
        recorded_ns = sweep.stamp_ns if sweep.recorded_ns is None else sweep.recorded_ns
        pose = ros.new(
            "geometry_msgs/PoseWithCovarianceStamped", head, ros.pose_with_covariance(T_map_base, covariance)
        )
        write(POSE_TOPIC, recorded_ns, pose)
        if sources.odom_frame is None:
            write("/tf", recorded_ns, ros.transform(head, sources.base_frame, T_map_base))
        elif sweep.T_odom_base is not None:
            T_map_odom = T_map_base @ np.linalg.inv(sweep.T_odom_base)
            write("/tf", recorded_ns, ros.transform(head, sources.odom_frame, T_map_odom))

    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        with ros.writing_bag(bag := Path(scratch, path.stem)) as write:
            yield add
        (bag / path.name).replace(path)
