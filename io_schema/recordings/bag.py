"""A ROS recording's sweeps, each with the odometry and the gravity of its moment."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from io_schema.errors import InputError
from io_schema.recordings.bag_files import BagFiles
from io_schema.recordings.decoding import decode
from io_schema.recordings.gravity import Gravity
from io_schema.recordings.messages import frame_name, stamp_ns
from io_schema.recordings.odometry import Odometry
from io_schema.recordings.recording import Choices, Recording, Sweep
from io_schema.recordings.topics import Finder

MOST_WAITING = 5  # sweeps that wait for odometry that was recorded after them


class Bag(Recording):
    def __init__(self, path: Path, choices: Choices) -> None:
        self.path, self._files = path, BagFiles(path)
        self._setup = setup = Finder(path, self._files).setup(choices)
        self.count, self.sources = self._files.counts[setup.cloud], setup.sources
        self._mounting = lru_cache(partial(setup.frames.between, setup.sources.base_frame))
        self._undecodable = self._with_odometry = self._without_odometry = 0

    @property
    def warnings(self) -> list[str]:
        found = [f"{file.name} is cut short or damaged; what can be read of it is used" for file in self._files.damaged]
        if self._undecodable:
            found.append(f"{self._undecodable:,} damaged messages were left out")
        if self.sources.odometry_topic and self._without_odometry and not self._with_odometry:
            found.append(f"{self.sources.odometry_topic} is not used: it has no stamps near those of the sweeps")
        return self._setup.warnings + found

    def __iter__(self) -> Iterator[Sweep]:
        cloud, wheels, imu, R_base_imu = (
            self._setup.cloud,
            self._setup.odometry,
            self._setup.imu,
            self._setup.R_base_imu,
        )
        odometry, gravity = Odometry(), Gravity(np.eye(3) if R_base_imu is None else R_base_imu)
        waiting, self._undecodable = deque[Sweep](), 0
        for message in self._files.messages(set(filter(None, (cloud, wheels, imu)))):
            try:
                if message.topic == cloud:
                    waiting.append(self._sweep(decode(message), message.recorded_ns, gravity))
                elif message.topic == wheels:
                    odometry.add(decode(message))
                elif gravity.wants(message.recorded_ns):
                    gravity.add(message.recorded_ns, decode(message))
            except InputError:
                self._undecodable += 1
            while waiting and (not wheels or odometry.has_reached(waiting[0].stamp_ns) or len(waiting) > MOST_WAITING):
                yield self._with(odometry, waiting.popleft())
        yield from (self._with(odometry, sweep) for sweep in waiting)

    def _sweep(self, cloud: Any, recorded_ns: int, gravity: Gravity) -> Sweep:
        frame = frame_name(cloud.header.frame_id)
        if (T_base_lidar := self._mounting(frame)) is None:
            return Sweep.failed(stamp_ns(cloud), f"/tf_static does not join the cloud's frame {frame!r} to the base")
        return Sweep.of(cloud, T_base_lidar)._replace(
            gravity_in_base=gravity.in_base(recorded_ns), recorded_ns=recorded_ns
        )

    def _with(self, odometry: Odometry, sweep: Sweep) -> Sweep:
        T_odom_base = odometry.at(sweep.stamp_ns)
        self._with_odometry += T_odom_base is not None
        self._without_odometry += T_odom_base is None
        return sweep if T_odom_base is None else sweep._replace(T_odom_base=T_odom_base)
