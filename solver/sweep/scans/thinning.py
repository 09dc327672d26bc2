"""Thins a sweep to one return a voxel, so that near walls don't outvote far ones, and ranks what is left."""

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.sweep.kernels.bits import bit_length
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


def usable_returns(
    points: Floats, times_s: Floats | None, R_level_lidar: Floats, most: int
) -> tuple[Floats, Floats | None]:
    """At most so many returns, turned, and their times. They are drawn in step with no pattern in their order."""
    rows = drawn(len(points), most) if len(points) > most else slice(None)
    sample = np.require(np.asarray(points)[rows], np.float64, ["C", "W", "A"])
    kept, usable = np.empty_like(sample), np.empty(len(sample), bool)
    kept = kept[: _turn_usable(sample, R_level_lidar, kept, usable)]
    if len(points) > most and len(kept) < most / 5:  # it is mostly padding
        return usable_returns(points, times_s, R_level_lidar, 4 * most)
    if times_s is None:
        return kept, None
    times_s = np.asarray(times_s)[rows][usable].astype(np.float64)
    if not (timed := np.isfinite(times_s)).all() and timed.any():
        kept, times_s = kept[timed], times_s[timed]
    return kept, times_s if len(kept) and 0 < np.ptp(times_s) < np.inf else None


def drawn(count: int, most: int) -> Ints:
    """One row from each of `most` equal stretches, at a place set by the golden ratio."""
    stretches = np.arange(most)
    return ((stretches + (stretches * 40503 & 0xFFFF) / 0x10000) * (count / most)).astype(np.intp)


def thin(points: Floats, voxel_m: float) -> tuple[Ints, Bools, CellTable]:
    """The row of one point a voxel, with every prefix well spread; whether each is on something upright; the voxels."""
    (rows, crowd), voxels = np.empty((2, len(points)), np.int64), empty_table(len(points))
    _first_in_voxel(points, 1 / voxel_m, voxels, rows, crowd)
    rows = rows[: voxels.used[0]]
    rows = rows[: _drop_specks(points, rows, crowd, np.zeros((_RANGE_BANDS, 2)), np.empty(len(rows), np.int64))]
    thinned, upright, priority = (
        np.take(points, rows, axis=0),
        np.zeros(len(rows), bool),
        np.empty(len(rows), np.uint16),
    )
    _mark_upright(thinned, voxel_m, empty_table(len(rows)), np.full((2, len(rows)), -1, np.int32), upright)
    _rank_by_isolation(thinned, upright, 1 / voxel_m, empty_table(2 * len(rows) + _RANKS), priority)
    order = np.argsort(priority, kind="stable")
    return rows[order], upright[order], voxels


@kernel
def _turn_usable(points: Floats, R: Floats, kept: Floats, usable: Bools) -> int:
    count = 0
    for i in range(len(points)):
        point = row(points, i)
        put(kept, count, rotated(R, point))
        usable[i] = NEAREST_M**2 < dot(point, point) < FARTHEST_M**2
        count += usable[i]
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
    return min(bit_length(int(dot(point, point) / NEAREST_M**2)), _RANGE_BANDS - 1)


@kernel
def _drop_specks(points: Floats, rows: Ints, crowd: Ints, totals: Floats, bands: Ints) -> int:
    """Closes up the voxels that hold a surface's share of returns. Thinning would give dust or rain the same weight."""
    for voxel in range(len(rows)):
        bands[voxel] = band = _range_band(row(points, rows[voxel]))
        totals[band, 0] += 1
        totals[band, 1] += crowd[voxel]
    count = 0
    for voxel in range(len(rows)):
        rows[count] = rows[voxel]
        count += crowd[voxel] * totals[bands[voxel], 0] >= _SPECK_SHARE * totals[bands[voxel], 1]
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
