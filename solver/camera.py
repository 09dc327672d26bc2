"""A camera and the frame that it took during a sweep."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from solver.arrays import Array, Floats


@dataclass(frozen=True)
class Camera:
    """A pinhole camera and the frame that it took during the sweep."""

    K: Floats  # (3, 3), for the optical frame
    T_base_camera: Floats  # (4, 4); the camera frame is x forward, y left, z up
    load_image: Callable[[], Array | None]  # (height, width, 3) uint8, or None if unreadable; called only when needed
    distortion: Floats = field(default_factory=lambda: np.zeros(5))  # k1 k2 p1 p2 k3
