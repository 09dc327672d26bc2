"""How much wall faces each way. The same count describes a map and a scan."""

import numpy as np

from solver.arrays import Floats

BINS = 180  # of one degree, since a normal has no side
_WALL_SINE = 0.2


def wall_histogram(normals: Floats) -> Floats:
    walls = normals[np.abs(normals[:, 2]) < _WALL_SINE]
    degrees = np.rint(np.degrees(np.arctan2(walls[:, 1], walls[:, 0]))).astype(int)
    return np.bincount(degrees % BINS, minlength=BINS).astype(float)
