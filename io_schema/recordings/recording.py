"""What a recording is to its users: sweeps in order, each with all that is known at its stamp."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from io_schema.errors import InputError
from io_schema.recordings.messages import Floats, points_and_times, stamp_ns

MARGIN_S = 0.5  # a time this far outside the stamps still means the first or the last sweep


@dataclass(frozen=True)
class Choices:
    """What the user settles. The rest is found in the recording."""

    cloud_topic: str | None = None
    odometry_topic: str | None = None
    imu_topic: str | None = None
    use_odometry: bool = True
    T_base_lidar: Floats | None = None  # in place of the mounting in /tf_static


class Sweep(NamedTuple):
    stamp_ns: int  # the header's
    points: Floats  # (n, 3) in the LiDAR's frame; a strided view, maybe read-only or unaligned, with NaN and zero rows
    T_base_lidar: Floats
    times_s: Floats | None = None  # (n,) after the stamp
    T_odom_base: Floats | None = None
    gravity_in_base: Floats | None = None
    recorded_ns: int | None = None  # a bag's own time of it, by which players keep two bags in step
    fault: str = ""  # if its points could not be read, why

    @classmethod
    def of(cls, cloud: Any, T_base_lidar: Floats) -> Self:
        """From a sensor_msgs/PointCloud2."""
        try:
            points, times_s = points_and_times(cloud)
        except InputError as error:
            return cls.failed(stamp_ns(cloud), str(error))
        return cls(stamp_ns(cloud), points, T_base_lidar, times_s)

    @classmethod
    def failed(cls, stamp_ns: int, fault: str) -> Self:
        return cls(stamp_ns, np.empty((0, 3)), np.eye(4), fault=fault)

    @property
    def stamp_s(self) -> float:
        return self.stamp_ns / 10**9


class Sources(NamedTuple):
    """Where a recording's data come from, and the names of its frames."""

    base_frame: str
    cloud_topic: str | None = None
    odometry_topic: str | None = None
    imu_topic: str | None = None
    odom_frame: str | None = None


class Recording(ABC):
    path: Path
    count: int  # of its sweeps
    sources: Sources

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """What was left out and why, as far as it has been read."""

    @abstractmethod
    def __iter__(self) -> Iterator[Sweep]:
        """Streams. Damage costs the sweeps that it touches."""

    def sweep_at(self, time_s: float | None = None) -> Sweep:
        """The first sweep with points, or the nearest to a stamp. A time before the first stamp counts from that."""
        before = None
        for sweep in (sweep for sweep in self if len(sweep.points)):
            if time_s is None:
                return sweep
            if before is None and time_s < sweep.stamp_s - MARGIN_S:
                time_s += sweep.stamp_s
            if sweep.stamp_s >= time_s:
                return before if before and time_s - before.stamp_s < sweep.stamp_s - time_s else sweep
            before = sweep
        if before is None or time_s is None:
            raise InputError(f"{self.path}: none of its sweeps has points")
        if time_s > before.stamp_s + MARGIN_S:
            raise InputError(f"{self.path}: no sweep at {time_s:.3f} s; the last stamp is {before.stamp_s:.3f}")
        return before
