"""What the robot saw: one sweep, its calibration, and a camera frame if there is one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from solver.arrays import Array, Bools, Floats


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
class Camera:
    """A pinhole camera and the frame that it took during the sweep."""

    K: Floats  # (3, 3), for the optical frame
    T_base_camera: Floats  # (4, 4); the camera frame is x forward, y left, z up
    load_image: Callable[[], Array | None]  # (height, width, 3) uint8, or None if unreadable; called only when needed
    distortion: Floats = field(default_factory=lambda: np.zeros(5))  # k1 k2 p1 p2 k3


@dataclass(frozen=True)
class Scan:
    """One sweep. Only `points` is needed; NaN, infinite and (0, 0, 0) returns are ignored."""

    points: Floats  # (n, 3), metres, in the LiDAR's frame
    T_base_lidar: Floats = field(default_factory=lambda: np.eye(4))
    gravity_in_base: Floats | None = None  # (3,), any length; if absent, it is measured from the sweep
    pattern: BeamPattern | None = None
    camera: Camera | None = None


def is_return(points: Floats) -> Bools:
    """Drivers write a beam that met nothing as NaN, infinity or (0, 0, 0)."""
    return np.asarray(np.isfinite(points).all(axis=1) & points.any(axis=1))
