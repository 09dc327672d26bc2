"""The map's floor and decks, and the sensor's height above the floor."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from solver.arrays import Floats
from solver.reference.frames import MIN_POINTS, LevelMap, within

SHEET_M = 0.24  # thickness of the band that holds a floor or a deck: its noise, and a little unevenness
LEVEL_BIN_M = 0.04  # twice a usual map's noise
SOLID_SHARE = 0.6  # of the footprint; a sheet that covers more is a deck, and looks the same from everywhere
GROUND_COLUMNS = 5  # on a side of the square whose lower quartile is the ground: wider than a car or a trunk

USUAL_HEIGHT_M = 1.0  # that of the challenge's rig; assumed when no beam reaches the floor
NEARBY_M = 15.0  # farther ground may lie at another level
PATCH_M = 0.25  # returns are grouped in columns this wide
FLAT_M = 0.06  # a column whose returns span less height is no wall
LOWEST_SHARE = 0.05  # of those columns, which may lie in a pit or down a slope


@dataclass(frozen=True)
class Floor:
    """Heights in the grid frame."""

    level_m: float  # the commonest bottom of a column
    decks_m: Floats  # sheets above it that cover most of the map
    ground_m: Floats  # (x, y) the local ground; infinite where too little is mapped
    column_m: float

    @classmethod
    def of(cls, level_map: LevelMap, column_m: float) -> "Floor":
        x, y, z = level_map.points.T
        bottoms = np.full(level_map.grid_shape(column_m), np.inf, np.float32)
        column = np.ravel_multi_index(((x / column_m).astype(int), (y / column_m).astype(int)), bottoms.shape, "clip")
        np.minimum.at(bottoms.ravel(), column, z)
        mapped = np.isfinite(bottoms)
        level_m = float(np.median(z[np.abs(z - _densest(bottoms[mapped])) <= SHEET_M / 2]))

        def coverage(height_m: float) -> float:
            sheet = np.abs(z - np.float32(height_m)) <= LEVEL_BIN_M
            return float(np.count_nonzero(np.bincount(column[sheet])) / mapped.sum())

        decks_m = [h for h in _crowded_heights(z) if h > level_m + SHEET_M and coverage(h) > SOLID_SHARE]
        return cls(level_m, np.array(decks_m), ndimage.percentile_filter(bottoms, 25, GROUND_COLUMNS), column_m)

    def with_reseated(self, poses: Floats) -> Floats:
        """The poses, and for each that stands where the ground is off the floor level, a copy on that ground."""
        columns = np.minimum(poses[:, :2, 3] / self.column_m, np.array(self.ground_m.shape) - 1).clip(0).astype(int)
        rises_m = self.ground_m[columns[:, 0], columns[:, 1]] - self.level_m
        off_level = np.isfinite(rises_m) & (np.abs(rises_m) > SHEET_M)
        reseated = poses[off_level]
        reseated[:, 2, 3] += rises_m[off_level]
        return np.concatenate([poses, reseated])


def sensor_height_m(points: Floats) -> float:
    """From the floor returns among `points`, which are in the level frame."""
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
    lowest_m = float(np.quantile(bottoms, LOWEST_SHARE))
    floor = flats[flats < lowest_m + 2 * SHEET_M]
    return max(USUAL_HEIGHT_M, -lowest_m) if len(floor) < MIN_POINTS else -_densest(floor)


def _densest(heights_m: Floats) -> float:
    """The middle one of the most heights that fit in a sheet."""
    ordered = np.sort(heights_m)
    ends = np.searchsorted(ordered, ordered + SHEET_M)
    first = int(np.argmax(ends - np.arange(len(ordered))))
    return float(np.median(ordered[first : ends[first]]))


def _crowded_heights(z: Floats) -> Floats:
    """Heights that hold more points than any within a sheet of them, and twice the usual number."""
    counts = np.convolve(np.bincount((z / LEVEL_BIN_M).astype(np.int32)), [1, 2, 1])[1:-1]
    highest = ndimage.maximum_filter1d(counts, round(SHEET_M / LEVEL_BIN_M) + 1)
    return (np.flatnonzero((counts == highest) & (counts > 2 * np.median(counts))) + 0.5) * LEVEL_BIN_M
