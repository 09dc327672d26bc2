"""Calls every kernel once, which compiles it or loads it from the cache."""

import numpy as np

from solver.arrays import Floats
from solver.camera import Camera
from solver.localizer import Localizer
from solver.scan import BeamPattern, Scan
from solver.sweep.kernels.cache import mark_compiled


def compile_all() -> None:
    """Fills the cache by localizing in a bare room, whose two-fold symmetry calls on every stage."""
    rng = np.random.default_rng(0)
    half_size_m = np.array([3.0, 2.0, 1.2])

    def walls(count: int) -> Floats:
        directions = rng.normal(size=(count, 3))
        points: Floats = directions / np.abs(directions / half_size_m).max(axis=1, keepdims=True)
        return points

    stripes = np.broadcast_to((np.arange(320) // 20 % 2 * 200).astype(np.uint8)[None, :, None], (200, 320, 3))
    camera = Camera(np.array([[160.0, 0, 160], [0, 160, 100], [0, 0, 1]]), np.eye(4), lambda: stripes)
    sweep = walls(600) + rng.normal(0, 0.02, (600, 3))
    scan = Scan(sweep, np.eye(4), np.array([0.0, 0, -1]), BeamPattern(16, 90, -45, 45, 0.1, 50), camera)
    localizer = Localizer(walls(40_000))
    localizer.locate(scan)
    localizer.locate(1.5 * walls(60_000))  # dense, and of another room: the search starts coarse and widens
    mark_compiled()
