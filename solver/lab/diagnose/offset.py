"""A steady offset between the map and the ground truth, from how far the refiner moves each true pose."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import mstats

from solver.arrays import Floats

TRIMMED_SHARE = 0.2  # at each end: a scan that slides along a corridor says nothing about the map
CONFIDENCE = 0.95  # for the three axes together
MIN_SCANS = 5  # with fewer, none is trimmed and the interval rests on nothing
RESOLUTION_M = 1e-4  # a smaller offset is rounding, however steady


@dataclass(frozen=True)
class Offset:
    """Refined minus true position, along the map's x, y and z. It includes any bias of the refiner itself."""

    mean_m: tuple[float, ...]
    margin_m: tuple[float, ...]  # half the width of the confidence interval
    steady: bool  # on some axis, the interval leaves out zero
    scans: int


def steady_offset(shifts_m: Floats) -> Offset | None:
    """`shifts_m` is (n, 3). None if there are too few to tell."""
    if len(shifts_m) < MIN_SCANS:
        return None
    limits, alpha = (TRIMMED_SHARE, TRIMMED_SHARE), (1 - CONFIDENCE) / 3
    low, high = np.transpose([mstats.trimmed_mean_ci(axis, limits, alpha=alpha) for axis in shifts_m.T])
    mean_m, margin_m = (low + high) / 2, (high - low) / 2
    steady = bool((np.abs(mean_m) > np.maximum(margin_m, RESOLUTION_M)).any())
    return Offset(tuple(mean_m.tolist()), tuple(margin_m.tolist()), steady, len(shifts_m))
