"""The sweep's kernels. A *tile* is 32 x 16 sensor positions, one to a lane, and a *view* is a heading and a height.

For one view, each probe point is a fixed offset in cells, so one unaligned load tests it at all 512 positions.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.sweep.kernels.bits import (
    ROWS,
    Counters,
    Lanes,
    add_four,
    any_set,
    at_least,
    funnel,
    highest,
    load,
    popcount,
    store,
    zero_counters,
)
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell, plus, position, rotated, row
from solver.sweep.maps.grids import BRICK_ROWS, Grid, address

BATCH = 8  # probes between two checks of whether any lane is still alive
_CLUMP = 4.5  # misses that come together, as when a far wall falls just outside its cells
_SIGMAS = 2.0  # by which the truth's early misses may exceed their share of its total
MOST_MISSES, SLACK = range(2)  # places in `bounds`: of any pose worth keeping, and behind the best one
VIEW, TILE, KEPT, END_VIEW = range(4)  # places in `cursor`: TILE counts within the view's run, KEPT the tiles written


class Probes(NamedTuple):
    points: Floats  # (n, 3) in the level frame; n is a multiple of BATCH, below 256
    layers: Ints  # (n,) the layer of the grid that each is tested against
    miss_share: Floats  # (n / BATCH,) of a pose's misses, the share expected by the end of each batch


class Tiles(NamedTuple):
    view_number: Ints  # (n,)
    first_cell: Ints  # (n, 3)
    masks: Array  # (n, 16) uint32: the lanes still in play
    misses: Ints  # (n,) of the best lane


class Work(NamedTuple):
    """Every view is tried on a run of tiles."""

    views: Floats  # (v, 3, 4): from the level frame to offsets in cells
    runs: Ints  # (v, 2) start and end
    first_cell: Ints  # (t, 3)
    masks: Array  # (t, 16) uint32


@inline
def aim(probes: Probes, view: Floats, offsets: Ints) -> None:
    for i in range(len(probes.points)):
        x, y, z = plus(rotated(view, row(probes.points, i)), position(view))
        # A sensor at a cell's centre finds the nearest lattice point one cell further on.
        offsets[0, i], offsets[1, i], offsets[2, i] = (
            np.int32(np.floor(x + 1)),
            np.int32(np.floor(y + 1)),
            np.int32(np.floor(z + 1)),
        )


@inline
def _hits(grid: Grid, probes: Probes, offsets: Ints, probe: int, first: Cell) -> Lanes:
    i = np.uint64(probe)  # spares the test for a negative index
    x = first[0] + offsets[0, i]
    at = address(grid, probes.layers[i], x, first[1] + offsets[1, i], first[2] + offsets[2, i])
    return funnel(load(grid.bits, at), load(grid.bits, at + BRICK_ROWS), x & 31)


@inline
def count_hits(
    grid: Grid, probes: Probes, offsets: Ints, first: Cell, alive: Lanes, allowed: Ints
) -> tuple[Counters, Lanes]:
    """Each lane's hits, and the lanes that never missed more than allowed. Gives up once there are none."""
    counts = zero_counters()
    for batch in range(len(probes.miss_share)):
        for i in range(batch * BATCH, (batch + 1) * BATCH, 4):
            a, b = _hits(grid, probes, offsets, i, first), _hits(grid, probes, offsets, i + 1, first)
            c, d = _hits(grid, probes, offsets, i + 2, first), _hits(grid, probes, offsets, i + 3, first)
            counts = add_four(counts, a, b, c, d)
        needed = (batch + 1) * BATCH - allowed[batch]
        if needed > 0:
            alive = alive & at_least(counts, needed)
            if not any_set(alive):
                break
    return counts, alive


@inline
def _allow(probes: Probes, most_misses: int, allowed: Ints) -> None:
    """The misses after each batch that a pose may have and still end within `most_misses`."""
    for batch, share in enumerate(probes.miss_share):
        spread = math.sqrt(max(most_misses * share * (1 - share), 0.0))
        allowed[batch] = min(int(most_misses * share + _SIGMAS * spread + _CLUMP), most_misses)


@inline
def first_of(cells: Ints, i: int) -> Cell:
    return cells[i, 0], cells[i, 1], cells[i, 2]


@kernel
def sweep_tiles(
    grid: Grid, probes: Probes, work: Work, bounds: Ints, cursor: Ints, out: Tiles, offsets: Ints, allowed: Ints
) -> None:
    """Appends to `out` the tiles with a lane within `bounds`, which tighten as better poses turn up.

    A call that returns because `out` is full can be resumed from its `cursor`.
    """
    _allow(probes, bounds[MOST_MISSES], allowed)
    for view in range(cursor[VIEW], cursor[END_VIEW]):
        aim(probes, work.views[view], offsets)
        for tile in range(work.runs[view, 0] + cursor[TILE], work.runs[view, 1]):
            kept = cursor[KEPT]
            if kept == len(out.view_number):
                cursor[VIEW], cursor[TILE] = view, tile - work.runs[view, 0]
                return
            first = first_of(work.first_cell, tile)
            counts, alive = count_hits(grid, probes, offsets, first, load(work.masks, tile * ROWS), allowed)
            if any_set(alive):
                out.view_number[kept], out.misses[kept] = view, len(probes.points) - highest(counts, alive)[0]
                out.first_cell[kept, 0], out.first_cell[kept, 1], out.first_cell[kept, 2] = first
                trailing = out.misses[kept] + out.misses[kept] // 4 + bounds[SLACK]  # a poor best says less
                if trailing < bounds[MOST_MISSES]:
                    bounds[MOST_MISSES] = trailing
                    _allow(probes, bounds[MOST_MISSES], allowed)
                store(out.masks, kept * ROWS, alive & at_least(counts, len(probes.points) - bounds[MOST_MISSES]))
                cursor[KEPT] += 1
        cursor[TILE] = 0
    cursor[VIEW] = cursor[END_VIEW]


@kernel
def count_chance_hits(grid: Grid, probes: Probes, work: Work, hits: Ints, offsets: Ints, rows: Array) -> None:
    """Adds up, for each probe, the lanes of the given work at which it hits."""
    for view in range(len(work.views)):
        aim(probes, work.views[view], offsets)
        for tile in range(work.runs[view, 0], work.runs[view, 1]):
            mask = load(work.masks, tile * ROWS)
            for i in range(len(probes.points)):
                store(rows, 0, mask & _hits(grid, probes, offsets, i, first_of(work.first_cell, tile)))
                for r in range(0, ROWS, 4):
                    hits[i] += popcount(rows[r])
