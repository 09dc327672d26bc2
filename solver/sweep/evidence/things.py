"""Counts what speaks against a pose in *things*: neighbouring beams meet the same thing, and so count as one.

A beam alone counts 1, and each doubling of the beams on one thing adds 1.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Bools, Floats, Ints
from solver.sweep.evidence.beams import BESIDE, FREE, NEAR, SHAPE, THROUGH, UNMAPPED, Beams, Verdicts, rough_misses
from solver.sweep.evidence.paths import seen_near
from solver.sweep.kernels.cells import CellTable, empty_table, find, insert, key_of
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, row, times

# A tally's columns. Things that have COME, apart from BYSTANDERS, and things that have GONE. Then numbers of returns:
# NEAR_MISSES, those where the map is too THIN to judge, those HIDDEN in unmapped space of all that meet something
# STANDING, and all BEAMS. Last, the part of GONE that is EXCUSED, since a car drove off once however many beams miss
# it, and the SPECKS: lone returns in empty space, which may be dust or rain.
COME, BYSTANDERS, GONE, NEAR_MISSES, THIN, HIDDEN, STANDING, BEAMS, EXCUSED, SPECKS = range(10)
_BYSTANDER_M = 2.2  # a person, a trolley or a pallet is no wider or taller, and stands on the ground
_COUNT, _MISSED, _LOW, _HIGH = 0, 1, 2, 5


class Scratch(NamedTuple):
    columns: CellTable
    parent: Ints  # by column: another column of the same thing, or itself
    sums: Floats  # by column: its beams, those that surely missed, and the corners of their box
    company: Array  # by beam: 1 if another return is in a voxel beside its own, 0 if not, and -1 until that is known


def tally(beams: Beams, verdicts: Verdicts, voxel_m: float, height_m: float) -> Floats:
    """(poses, 10). Where a pose reaches into unmapped space, a beam is taken to fare as it does at the best poses."""
    kind = verdicts.kind
    leading = kind[np.argsort(rough_misses(verdicts))[:9]]
    missed, explained = np.any(leading >= BESIDE, axis=0), np.any(leading <= SHAPE, axis=0)
    tallies, count = np.zeros((len(kind), SPECKS + 1)), len(beams.ends)
    scratch = Scratch(empty_table(count), np.empty(count, np.int64), np.empty((count, 8)), np.full(count, -1, np.int8))
    _count_things(
        beams, verdicts, np.asarray(missed & ~explained), missed | beams.upright, voxel_m, height_m, scratch, tallies
    )
    return tallies


@inline
def _root(parent: Ints, column: int) -> int:
    while parent[column] != column:
        parent[column] = column = parent[parent[column]]
    return column


@inline
def _add(scratch: Scratch, point: Vector, per_m: float, missed: bool) -> None:
    """Adds a point to its column. A new column joins the things in the columns around it."""
    x, y = math.floor(point[0] * per_m), math.floor(point[1] * per_m)
    known = scratch.columns.used[0]
    column = insert(scratch.columns, key_of((x, y, 0)))
    sums = scratch.sums
    if column == known:
        scratch.parent[column], sums[column, _COUNT], sums[column, _MISSED] = column, 0.0, 0.0
        for axis in range(3):
            sums[column, _LOW + axis], sums[column, _HIGH + axis] = math.inf, -math.inf
        for side in range(9):
            other = find(scratch.columns, key_of((x + side % 3 - 1, y + side // 3 - 1, 0)))
            if other >= 0:
                scratch.parent[_root(scratch.parent, other)] = column
    _merge(sums, column, 1.0, 1.0 * missed, point, point)


@inline
def _merge(sums: Floats, column: int, count: float, missed: float, low: Vector, high: Vector) -> None:
    sums[column, _COUNT] += count
    sums[column, _MISSED] += missed
    for axis in range(3):
        sums[column, _LOW + axis] = min(sums[column, _LOW + axis], low[axis])
        sums[column, _HIGH + axis] = max(sums[column, _HIGH + axis], high[axis])


@inline
def _close(scratch: Scratch) -> int:
    """Gathers each thing's sums in one of its columns, zeroes the counts of the rest, and empties the table."""
    used, sums = scratch.columns.used[0], scratch.sums
    for column in range(used):
        root = _root(scratch.parent, column)
        if root != column:
            low, high = row(sums[:, _LOW:], column), row(sums[:, _HIGH:], column)
            _merge(sums, root, sums[column, _COUNT], sums[column, _MISSED], low, high)
            sums[column, _COUNT] = 0.0
    for slot in range(len(scratch.columns.slots) if used else 0):
        scratch.columns.slots[slot] = 0
    scratch.columns.used[0] = 0
    return int(used)


@inline
def _is_lone(beams: Beams, i: int, voxel_m: float, company: Array) -> bool:
    if company[i] < 0:
        company[i] = seen_near(beams.seen, times(row(beams.ends, i), 1 / voxel_m), 1)
    return bool(company[i] == 0)


@inline
def _is_bystander(sums: Floats, thing: int, height_m: float) -> bool:
    width_m = math.hypot(sums[thing, _HIGH] - sums[thing, _LOW], sums[thing, _HIGH + 1] - sums[thing, _LOW + 1])
    top_m, bottom_m = sums[thing, _HIGH + 2] + height_m, sums[thing, _LOW + 2] + height_m
    return bool(max(width_m, top_m) < _BYSTANDER_M and bottom_m < _BYSTANDER_M / 3)


@kernel
def _count_things(
    beams: Beams,
    verdicts: Verdicts,
    unexplained: Bools,
    counted: Bools,
    voxel_m: float,
    height_m: float,
    scratch: Scratch,
    tallies: Floats,
) -> None:
    ends, sums, kind = beams.ends, scratch.sums, verdicts.kind
    for k in range(len(kind)):
        for i in range(len(ends)):
            tallies[k, NEAR_MISSES] += kind[k, i] == BESIDE
            tallies[k, THIN] += kind[k, i] == NEAR
            if kind[k, i] == FREE and _is_lone(beams, i, voxel_m, scratch.company):
                tallies[k, SPECKS] += 1
            elif kind[k, i] == FREE or (kind[k, i] == UNMAPPED and unexplained[i]):
                _add(scratch, row(ends, i), 1 / max(1.2 * voxel_m, 0.3), kind[k, i] == FREE)
        for thing in range(_close(scratch)):
            if sums[thing, _COUNT] and _is_bystander(sums, thing, height_m):
                tallies[k, BYSTANDERS] += math.log2(1 + sums[thing, _COUNT])
            elif sums[thing, _COUNT]:
                tallies[k, COME] += math.log2(1 + sums[thing, _MISSED])
                tallies[k, HIDDEN] += sums[thing, _COUNT] - sums[thing, _MISSED]
        for i in range(len(ends)):
            tallies[k, HIDDEN] += kind[k, i] == UNMAPPED and counted[i] and not unexplained[i]
            tallies[k, STANDING] += counted[i]
            if kind[k, i] == THROUGH:
                _add(scratch, times(row(ends, i), verdicts.reached[k, i]), 1 / (4 * voxel_m), True)
        for thing in range(_close(scratch)):  # a lone beam may slip through foliage or past an edge
            gone = 0.5 if sums[thing, _COUNT] == 1 else math.log2(1 + sums[thing, _COUNT])
            tallies[k, GONE] += gone
            if sums[thing, _HIGH + 2] + height_m < _BYSTANDER_M:
                tallies[k, EXCUSED] += max(gone - 1.2, 0.0)
        tallies[k, BEAMS] = len(ends)


def rare_shapes(beams: Beams, own: Array, background: Array) -> Floats:
    """For each beam, how much it confirms of a pose: it meets a corner, a post or a bush that other places lack.

    `own` are the pose's verdicts, and `background` those of the best poses that it has beaten.
    """
    fitting = np.count_nonzero(background < UNMAPPED, axis=0) + np.where(beams.upright, 0.15, 0.5)
    common = fitting / (np.count_nonzero(background != UNMAPPED, axis=0) + 0.5)
    rarity: Floats = (own == SHAPE) * (1 - common) ** 2
    return rarity
