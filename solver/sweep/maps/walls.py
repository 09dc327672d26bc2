"""How much wall faces each way. The same count describes a map and a scan."""

import numpy as np

from solver.arrays import Floats

BINS = 180  # of one degree, since a normal has no side
_WALL_SINE = 0.2


def wall_histogram(normals: Floats) -> Floats:
    walls = normals[np.abs(normals[:, 2]) < _WALL_SINE]
    degrees = np.rint(np.degrees(np.arctan2(walls[:, 1], walls[:, 0]))).astype(int)
    return np.bincount(degrees % BINS, minlength=BINS).astype(float)


def squareness(wall_area_m2: Floats, area_m2: float) -> float:
    """The share of the walls that stand square to one another. A place with next to no walls is not square."""
    folded = wall_area_m2[: BINS // 2] + wall_area_m2[BINS // 2 :]
    windows = sum(np.roll(folded, shift) for shift in range(-2, 3))
    return float((np.max(windows) - np.mean(windows)) / (wall_area_m2.sum() + 0.02 * area_m2))
