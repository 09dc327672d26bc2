"""The sensor's height above the floor, from a scan's floor returns."""

import numpy as np

from solver.arrays import Floats
from solver.reference.frames import MIN_POINTS, within
from solver.reference.measure import SHEET_HALF_THICKNESS_M, densest

USUAL_HEIGHT_M = 1.0  # that of the challenge's rig; assumed when no beam reaches the floor
NEARBY_M = 15.0  # farther ground may lie at another level
PATCH_M = 0.25  # returns are grouped in columns this wide
FLAT_M = 0.06  # a column whose returns span less height is no wall


def sensor_height_m(points: Floats) -> float:
    """`points` are in the level frame."""
    nearby = within(points, NEARBY_M)
    below = nearby[nearby[:, 2] < 0]
    if len(below) < MIN_POINTS:
        return USUAL_HEIGHT_M
    column = np.unique(np.floor(below[:, :2] / PATCH_M) @ np.array([1, 1j]), return_inverse=True)[1]
    bottoms, tops = np.zeros(column.max() + 1), np.full(column.max() + 1, -np.inf)
    np.minimum.at(bottoms, column, below[:, 2])
    np.maximum.at(tops, column, below[:, 2])
    flats = ((bottoms + tops) / 2)[tops - bottoms < FLAT_M]
    # Nothing lies under a floor, so a table top is told from it by the walls and legs that reach lower.
    lowest_m = float(np.quantile(bottoms, 0.05))
    floor = flats[flats < lowest_m + 4 * SHEET_HALF_THICKNESS_M]
    if len(floor) < MIN_POINTS:
        return max(USUAL_HEIGHT_M, -lowest_m)
    return -densest(floor)
