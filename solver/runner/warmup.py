"""Calls every kernel once, which compiles it or loads it from the cache."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from solver.camera import Camera
from solver.first_step import locate_start
from solver.geometry import UP, about_z, rigid
from solver.localizer import Localizer
from solver.prior import Prior
from solver.scan import BeamPattern, Scan
from solver.sweep.kernels.cache import mark_compiled
from solver.tracker import Tracker

_HALF_ROOM_M = np.array([3.0, 2.0, 1.2])


def compile_all() -> None:
    """Fills the cache by localizing in a bare room, whose two-fold symmetry calls on every stage."""
    rng = np.random.default_rng(0)
    localizer = Localizer(_walls(rng, 40_000))
    stripes = np.broadcast_to((np.arange(320) // 20 % 2 * 200).astype(np.uint8)[None, :, None], (200, 320, 3))
    camera = Camera(np.array([[160.0, 0, 160], [0, 160, 100], [0, 0, 1]]), np.eye(4), lambda: stripes)
    still = Scan(_walls(rng, 600) + rng.normal(0, 0.02, (600, 3)), gravity_in_base=-UP)
    localizer.locate(replace(still, pattern=BeamPattern(16, 90, -45, 45, 0.1, 50), camera=camera))
    localizer.locate(_turning(still).points, Prior((0, 0), 1.0, 0.0))
    localizer.locate(1.5 * _walls(rng, 60_000))  # dense, and of another room, so every way to look is tried

    steps = [_step(still, number) for number in range(2)]
    locate_start(localizer, steps)
    tracker = Tracker(localizer)
    for scan in steps:
        tracker.update(_turning(scan))
    mark_compiled()


def _walls(rng: np.random.Generator, count: int) -> Floats:
    directions = rng.normal(size=(count, 3))
    points: Floats = directions / np.abs(directions / _HALF_ROOM_M).max(axis=1, keepdims=True)
    return points


def _step(still: Scan, number: int) -> Scan:
    shift_m = np.array([0.4 * number, 0, 0])
    return replace(still, points=still.points - shift_m, stamp_s=0.5 * number, T_odom_base=rigid(np.eye(3), shift_m))


def _turning(still: Scan) -> Scan:
    """As if the robot had turned at a radian a second during the sweep."""
    times_s = 0.05 * np.arctan2(still.points[:, 1], still.points[:, 0]) / np.pi
    return replace(still, points=np.einsum("nji,nj->ni", about_z(times_s), still.points), times_s=times_s)
