"""Thins a sweep to one return a voxel, so that near walls don't outvote far ones, and ranks what is left."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.sweep.kernels.cells import CellTable, empty_table, insert, key_of, scramble
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, cell_of, dot, length, put, rotated, row, times

NEAREST_M = 0.05  # drivers write (0, 0, 0) for a beam without a return
FARTHEST_M = 2000.0  # beyond any LiDAR
_RING_GAP_RAD = 0.06  # between neighbouring beams, at most
_WIDEST_GAP_M = 1.2  # further apart, two returns may be a floor and its ceiling
_RANGE_BANDS = 48
_SPECK_SHARE = 1 / 7  # of the returns that a voxel at the same range usually holds
_RANKS = 6  # of isolation: alone in a cell of 1, 2, 4 ... 32 voxels
_SHUFFLE_BUCKETS = 256


class SeenVoxels(NamedTuple):
    """The voxels that hold a return."""

    table: CellTable
    level: Bools  # by number: whether no other return stands above or below it


def usable_returns(points: Floats, R_level_lidar: Floats) -> Floats:
    kept = np.empty((len(points), 3))
    return kept[: _turn_usable(np.ascontiguousarray(points, np.float64), R_level_lidar, kept)]


def thin(points: Floats, voxel_m: float) -> tuple[Floats, Bools, SeenVoxels]:
    """One point a voxel, with every prefix well spread; whether each is on something upright; and those voxels."""
    (chosen, crowd), voxels = np.empty((2, len(points)), np.int64), empty_table(len(points))
    _first_in_voxel(points, 1 / voxel_m, voxels, chosen, crowd)
    firsts = np.take(points, chosen[: voxels.used[0]], axis=0)
    kept = chosen[: _drop_specks(firsts, crowd, np.zeros((_RANGE_BANDS, 2)), chosen)]
    thinned = np.take(firsts, kept, axis=0)
    count = len(thinned)
    upright = np.zeros(count, bool)
    _mark_upright(thinned, voxel_m, empty_table(count), np.full((2, count), -1, np.int32), upright)
    priority = np.empty(count, np.uint16)
    _rank_by_isolation(thinned, upright, 1 / voxel_m, empty_table(2 * count + _RANKS), priority)
    order = np.argsort(priority, kind="stable")
    level = np.zeros(voxels.used[0], bool)
    level[kept] = ~upright
    return np.take(thinned, order, axis=0), upright[order], SeenVoxels(voxels, level)


@kernel
def _turn_usable(points: Floats, R: Floats, kept: Floats) -> int:
    count = 0
    for i in range(len(points)):
        point = row(points, i)
        put(kept, count, rotated(R, point))
        count += NEAREST_M**2 < dot(point, point) < FARTHEST_M**2
    return count


@inline
def _is_new(table: CellTable, key: int) -> bool:
    known = table.used[0]
    return bool(insert(table, key) == known)


@kernel
def _first_in_voxel(points: Floats, voxels_per_m: float, table: CellTable, chosen: Ints, crowd: Ints) -> None:
    """For each voxel, its first point and its number of points."""
    voxel, last_key = 0, -1
    for i in range(len(points)):
        key = key_of(cell_of(times(row(points, i), voxels_per_m)))
        if key != last_key:
            known = table.used[0]
            voxel, last_key = insert(table, key), key
            if voxel == known:
                chosen[voxel], crowd[voxel] = i, 0
        crowd[voxel] += 1


@inline
def _range_band(point: Vector) -> int:
    return min(math.frexp(dot(point, point) / NEAREST_M**2)[1], _RANGE_BANDS - 1)


@kernel
def _drop_specks(firsts: Floats, crowd: Ints, bands: Floats, kept: Ints) -> int:
    """Lists the voxels that hold a surface's share of returns. Thinning would give dust or rain the same weight."""
    for voxel in range(len(firsts)):
        kept[voxel] = band = _range_band(row(firsts, voxel))
        bands[band, 0] += 1
        bands[band, 1] += crowd[voxel]
    count = 0
    for voxel in range(len(firsts)):
        band, kept[count] = kept[voxel], voxel
        count += crowd[voxel] * bands[band, 0] >= _SPECK_SHARE * bands[band, 1]
    return count


@inline
def _stacked(a: Vector, b: Vector, voxel_m: float, reach_m: float) -> bool:
    """Whether two returns lie one above the other, near enough to be on one surface."""
    rise = abs(a[2] - b[2])
    return 0.6 * voxel_m < rise < reach_m and (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 < rise**2


@kernel
def _mark_upright(points: Floats, voxel_m: float, columns: CellTable, links: Ints, upright: Bools) -> None:
    latest, earlier = links[0], links[1]  # a linked list of the points in each column
    for i in range(len(points)):
        point = row(points, i)
        x, y, _ = cell_of(times(point, 1 / voxel_m))
        column = insert(columns, key_of((x, y, 0)))
        reach_m = 2 * voxel_m + min(_RING_GAP_RAD * length(point), _WIDEST_GAP_M)
        other = earlier[i] = latest[column]
        latest[column] = i
        while other >= 0 and not upright[i]:
            if _stacked(point, row(points, other), voxel_m, reach_m):
                upright[i] = upright[other] = True
            other = earlier[other]


@kernel
def _rank_by_isolation(points: Floats, upright: Bools, voxels_per_m: float, table: CellTable, priority: Ints) -> None:
    """A point ranks by the largest cell in which it is the first of its kind. Upright ones get a size's head start."""
    for i in range(len(points)):
        x, y, z = cell_of(times(row(points, i), voxels_per_m))
        rank = 0
        while rank < _RANKS - 1 and table.used[0] < len(table.keys):
            shift = rank + 1
            if not _is_new(table, key_of((x >> shift, y >> shift, (z >> shift) * 16 + 2 * shift + upright[i]))):
                break
            rank += 1
        priority[i] = (_RANKS - rank - upright[i]) * _SHUFFLE_BUCKETS + scramble(i) % _SHUFFLE_BUCKETS
