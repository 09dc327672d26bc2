"""Finds the vertical in a sweep that shows neither walls nor level ground, such as one of trees on a hillside."""

import math

import numpy as np

from solver.arrays import Floats
from solver.sweep.kernels.cells import group

_POINTS = 2000
_COLUMN_VOXELS = 2
_FIRST_STEP, _ROUNDS = 0.08, 3  # a slope, and how often the step is tried and cut to a third
_FIRST_STEPS = 6  # each way, which reaches 25 degrees


def stacking_direction(points: Floats, voxel_m: float) -> Floats:
    """The direction near z along which most returns stand one above another, as they do on trunks and posts."""
    points, slope = points[:_POINTS], np.zeros(2)
    for round_ in range(_ROUNDS):
        steps = np.arange(-_FIRST_STEPS, _FIRST_STEPS + 1) if round_ == 0 else np.arange(-2, 3)
        slopes = slope + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * _FIRST_STEP / 3**round_
        slope = min(slopes, key=lambda each: _columns(points, each, _COLUMN_VOXELS * voxel_m))
    up: Floats = np.append(slope, 1.0) / math.hypot(*slope, 1.0)
    return up


def _columns(points: Floats, slope: Floats, column_m: float) -> int:
    footprints = points - points[:, 2:] * np.append(slope, 1.0)
    return int(group(footprints, column_m)[1].used[0])
