"""Finds a bag's one 3D LiDAR, its odometry, its IMU and how they are mounted."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from io_schema.errors import InputError
from io_schema.recordings.bag_files import BagFiles
from io_schema.recordings.decoding import CLOUD, ENCODINGS, IMU, LIVOX, ODOMETRY, TRANSFORMS, decode
from io_schema.recordings.frames import Frames
from io_schema.recordings.messages import Floats, frame_name, points_and_times
from io_schema.recordings.recording import Choices, Sources
from io_schema.recordings.storage import Topic

CLOUDS_TRIED = 10  # of a topic's clouds with points, before it counts as flat
LEAST_RETURNS = 100  # fewer are a radar's targets
FLATTEST = 1e-3  # a cloud's thickness over its width; a 2D LiDAR's is rounding alone
MOST_STATIC_MESSAGES = 200  # each publisher sends one, but a bridge may repeat them for ever


class Setup(NamedTuple):
    sources: Sources
    cloud: Topic
    odometry: Topic | None
    imu: Topic | None
    frames: Frames  # with the mounting that the user gave, if any
    R_base_imu: Floats | None
    warnings: list[str]


class Finder:
    def __init__(self, path: Path, bag: BagFiles) -> None:
        self._path, self._bag = path, bag
        self._warnings: list[str] = []

    def setup(self, choices: Choices) -> Setup:
        frames = self._static_frames()
        cloud, lidar = self._cloud(choices.cloud_topic)
        odometries = self._first_messages(ODOMETRY, choices.odometry_topic) if choices.use_odometry else {}
        bases = {topic: frame_name(message.child_frame_id) for topic, message in odometries.items()}
        if choices.T_base_lidar is None:
            bases = self._joined(bases, frames, lidar)
        odometry = self._one(bases, "odometry topics", "--odometry, or --no-odometry")
        base = bases[odometry] if odometry else frames.root(lidar)
        if choices.T_base_lidar is not None:
            base = frames.mount(lidar, base, choices.T_base_lidar)
        imus = self._first_messages(IMU, choices.imu_topic)
        imu_frames = self._joined({topic: frame_name(imus[topic].header.frame_id) for topic in imus}, frames, lidar)
        imu = self._one(imu_frames, "IMU topics", "--imu")
        T_base_imu = frames.between(base, imu_frames[imu]) if imu else None
        odom_frame = frame_name(odometries[odometry].header.frame_id) if odometry else None
        sources = Sources(base, cloud.name, odometry and odometry.name, imu and imu.name, odom_frame)
        R_base_imu = None if T_base_imu is None else T_base_imu[:3, :3]
        return Setup(sources, cloud, odometry, imu, frames, R_base_imu, self._warnings)

    def _static_frames(self) -> Frames:
        frames = Frames()
        for topic in self._topics({TRANSFORMS}, None):
            if topic.name.endswith("tf_static"):
                for message in islice(self._decoded(topic), MOST_STATIC_MESSAGES):
                    frames.add(message)
        return frames

    def _cloud(self, name: str | None) -> tuple[Topic, str]:
        """The topic, and its frame."""
        topics = self._topics({CLOUD, *LIVOX}, name)
        frames = {topic: frame for topic in topics if (frame := self._frame_if_3d(topic)) is not None}
        if cloud := self._one(frames, "3D LiDARs", "--topic"):
            return cloud, frames[cloud]
        if topics:
            names = ", ".join(topic.name for topic in topics)
            raise self._error(f"no 3D LiDAR: the clouds of {names} are flat, or have under {LEAST_RETURNS} returns")
        if any("packet" in f"{topic.name} {topic.type}".lower() for topic in self._bag.counts):
            raise self._error("raw packets, but no point cloud: play it through the LiDAR's driver, and record that")
        raise self._error("no point cloud")

    def _frame_if_3d(self, topic: Topic) -> str | None:
        for cloud in islice((cloud for cloud in self._decoded(topic) if cloud.height * cloud.width), CLOUDS_TRIED):
            with suppress(InputError):
                points = points_and_times(cloud)[0]
                finite = points[np.isfinite(points).all(axis=1)]
                returns = finite[finite.any(axis=1)].astype(np.float64)
                if len(returns) >= LEAST_RETURNS:
                    thinnest, _, widest = np.linalg.eigvalsh(np.cov(returns.T))
                    if thinnest > FLATTEST**2 * widest:
                        return frame_name(cloud.header.frame_id)
        return None

    def _first_messages(self, type_name: str, name: str | None) -> dict[Topic, Any]:
        topics = self._topics({type_name}, name)
        return {topic: message for topic in topics for message in islice(self._decoded(topic), 1)}

    def _joined(self, frame_of: Mapping[Topic, str], frames: Frames, lidar: str) -> dict[Topic, str]:
        """Those whose frame is fixed to the LiDAR's. If there is none, a warning says why."""
        joined = {topic: frame for topic, frame in frame_of.items() if frames.between(frame, lidar) is not None}
        for topic, frame in () if joined else frame_of.items():
            cure = "; --calib gives the mounting" if topic.type == ODOMETRY else ""
            self._warnings.append(f"{topic.name} is not used: /tf_static does not join {frame!r} to {lidar!r}{cure}")
        return joined

    def _topics(self, types: set[str], name: str | None) -> list[Topic]:
        topics = sorted(topic for topic in self._bag.counts if topic.type in types and topic.encoding in ENCODINGS)
        if name is not None and not (topics := [each for each in topics if each.name.strip("/") == name.strip("/")]):
            raise self._error(f"no topic {name} of the type needed")
        return topics

    def _one(self, topics: Mapping[Topic, object], kind: str, option: str) -> Topic | None:
        if len(topics) > 1:
            names = ", ".join(topic.name for topic in topics)
            raise InputError(f"{self._path}: several {kind}: {names}; choose one with {option}")
        return next(iter(topics), None)

    def _decoded(self, topic: Topic) -> Iterator[Any]:
        for message in self._bag.messages({topic}):
            with suppress(InputError):
                yield decode(message)

    def _error(self, cause: str) -> InputError:
        topics = [f"{topic.name} ({topic.type}, {count:,})" for topic, count in sorted(self._bag.counts.items())]
        damage = " It is cut short or damaged." if self._bag.damaged else ""
        return InputError(f"{self._path}: {cause}.{damage} Its topics: {', '.join(topics) or 'none'}")
