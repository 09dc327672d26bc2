"""What the robot saw: one sweep, its calibration, and a camera frame if there is one."""

from dataclasses import dataclass, field

import numpy as np

from solver.arrays import Bools, Floats
from solver.camera import Camera


@dataclass(frozen=True)
class BeamPattern:
    """A spinning LiDAR's beams. Knowing them lets a beam with no return count as evidence."""

    beams: int
    horizontal_samples: int
    vertical_min_deg: float
    vertical_max_deg: float
    range_min_m: float
    range_max_m: float


@dataclass(frozen=True)
class Scan:
    """One sweep. Only `points` is needed; NaN, infinite and (0, 0, 0) returns are ignored."""

    points: Floats  # (n, 3), metres, in the LiDAR's frame
    T_base_lidar: Floats = field(default_factory=lambda: np.eye(4))
    gravity_in_base: Floats | None = None  # (3,), any length; if absent, it is measured from the sweep
    pattern: BeamPattern | None = None
    camera: Camera | None = None
    times_s: Floats | None = None  # (n,) when each point was taken, in seconds after the moment that the pose is for
    stamp_s: float | None = None  # that moment, on any clock; only a tracker needs it
    T_odom_base: Floats | None = None  # (4, 4) the odometry's pose at that moment; only a tracker uses it


def is_return(points: Floats) -> Bools:
    """Drivers write a beam that met nothing as NaN, infinity or (0, 0, 0)."""
    return np.asarray(np.isfinite(points).all(axis=1) & points.any(axis=1))
