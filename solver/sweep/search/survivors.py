"""What becomes of the tiles that survive a level: they are split for the next, or on the last one yield poses."""

from solver.arrays import Array, Floats, Ints
from solver.sweep.kernels.bits import COLUMNS, ROWS, Lanes, any_set, doubled, highest, load, lowest_bit, popcount, store
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.maps.grids import Grid
from solver.sweep.search.lanes import Probes, Tiles, aim, count_hits, first_of

PEAKS_PER_TILE = 12
CHILDREN_PER_TILE = 18
_PEAK_RADIUS = 2  # cells


@inline
def _live_box(mask: Array) -> tuple[int, int, int, int]:
    """The first and last column, then row, that have a live lane."""
    columns, top, bottom = 0, ROWS, 0
    for r in range(ROWS):
        if mask[r]:
            columns, top, bottom = columns | mask[r], min(top, r), r
    left = lowest_bit(columns)
    while columns & (columns - 1):
        columns &= columns - 1
    return left, lowest_bit(columns), top, bottom


@inline
def _finer_row(mask: Array, fine_row: int, first_column: int) -> int:
    """32 lanes of the finer grid, from a coarse column on: those within one fine cell of a live coarse lane."""
    coarse = 0
    for r in ((fine_row - 1) >> 1, (fine_row + 1) >> 1):
        coarse |= mask[r] if 0 <= r < ROWS else 0
    coarse = coarse << 2 >> (first_column + 1)  # bit 0 is the column before the first
    fine = doubled(coarse >> 1)
    return fine | fine << 1 | fine >> 1 | coarse & 1 | (coarse >> 17 & 1) << 31


@kernel
def split_tiles(tiles: Tiles, runs: Ints, first_cell: Ints, masks: Array) -> int:
    """Writes the tiles of the next finer grid that cover the live lanes, at two heights each.

    They reach one fine cell further, since a heading that is a little off is best matched by a neighbouring lane.
    """
    count = 0
    for tile in range(len(tiles.view_number)):
        runs[tile, 0] = count
        x, y, z = first_of(tiles.first_cell, tile)
        left, right, top, bottom = _live_box(tiles.masks[tile])
        for column in range(left - 1, right + 2, COLUMNS // 2):
            for first_row in range(2 * top - 1, 2 * bottom + 3, ROWS):
                for upper in range(2):
                    for r in range(ROWS):
                        masks[count, r] = _finer_row(tiles.masks[tile], first_row + r, column)
                    first_cell[count, 0], first_cell[count, 1] = 2 * (x + column), 2 * y + first_row
                    first_cell[count, 2] = 2 * z + upper
                    count += any_set(load(masks, count * ROWS))
        runs[tile, 1] = count
    return count


@inline
def _take_peak(best: Lanes, rows: Array) -> tuple[float, float]:
    """The middle of the first cluster of best lanes. Leaves in `rows` the lanes that are not near it."""
    store(rows, 0, best)
    top = 0
    while rows[top] == 0:
        top += 1
    window = ((1 << (2 * _PEAK_RADIUS + 1)) - 1) << lowest_bit(rows[top]) >> _PEAK_RADIUS
    lanes, x_sum, y_sum = 0, 0.0, 0.0
    for r in range(top, min(top + _PEAK_RADIUS + 1, ROWS)):
        near = rows[r] & window
        lanes, y_sum = lanes + popcount(near), y_sum + r * popcount(near)
        while near:
            x_sum += lowest_bit(near)
            near &= near - 1
    x, y = x_sum / lanes, y_sum / lanes
    window = ((1 << (2 * _PEAK_RADIUS + 1)) - 1) << int(x + 0.5) >> _PEAK_RADIUS
    for r in range(ROWS):
        rows[r] = ~window if abs(r - int(y + 0.5)) <= _PEAK_RADIUS else -1
    return x, y


@kernel
def find_peaks(
    grid: Grid, probes: Probes, views: Floats, tiles: Tiles, peaks: Floats, offsets: Ints, allowed: Ints, rows: Array
) -> int:
    """Writes x, y, z in cells, the view and the misses of each local best among the live lanes."""
    count = 0
    for tile in range(len(tiles.view_number)):
        aim(probes, views[tiles.view_number[tile]], offsets)
        first = first_of(tiles.first_cell, tile)
        counts, alive = count_hits(grid, probes, offsets, first, load(tiles.masks, tile * ROWS), allowed)
        for _ in range(PEAKS_PER_TILE):
            if not any_set(alive):
                break
            hits, best = highest(counts, alive)
            x, y = _take_peak(best, rows)
            alive = alive & load(rows, 0)
            peaks[count, 0], peaks[count, 1], peaks[count, 2] = first[0] + x + 0.5, first[1] + y + 0.5, first[2] + 0.5
            peaks[count, 3], peaks[count, 4] = tiles.view_number[tile], len(probes.points) - hits
            count += 1
    return count
