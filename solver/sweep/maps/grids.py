"""The map as a pyramid of level bit grids, for the sweep to test many poses at once.

A grid is made of *bricks* of 128 x 128 columns. They exist only where the map has points, and are only as tall as the
map is there. Their directory wraps around, so far-apart places may share a brick, which only proposes more poses.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Bools, Floats, Ints
from solver.geometry import about_z, levelling, moved, rigid
from solver.sweep.kernels.bits import COLUMNS, ROWS
from solver.sweep.kernels.cells import CellTable, cells_of_keys, empty_table, insert, key_of
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell, cell_of, dot, plus, position, rotated, row, unit
from solver.sweep.maps.indexing import Filled, filled_voxels
from solver.sweep.maps.patches import DENSE_POINTS, FLAT_VOXELS, Scales, flattest_patch
from solver.sweep.maps.voxels import TILE_VOXELS, VoxelIndex, point_in_voxel

# The layers of a grid: any surface; surfaces that are not level; any surface or a column of which nothing is mapped.
ANY, UPRIGHT, ANY_OR_UNMAPPED = range(3)
LEVELS = 4  # each has cells twice as wide as the one before
BRICK = 128
BRICK_ROWS = BRICK + ROWS  # a brick repeats the start of its neighbours, so that no tile straddles two
LAYER_WORDS = (BRICK // COLUMNS + 1) * BRICK_ROWS
SLAB_WORDS = 3 * LAYER_WORDS
_WRAP = 255  # bricks
_LEVEL_COSINE, _LEVEL_THICKNESS_VOXELS = 0.9, 0.1
_GROUND_COSINE = 0.75
START, BOTTOM, DEPTH = range(3)


class Grid(NamedTuple):
    """Bit (x, y, z) is set where a surface lies within a cell of that lattice point, on every axis."""

    cell_m: float
    bricks: Ints  # (65536, 3) int32: each one's START among the slabs, its BOTTOM cell and its DEPTH
    bits: Array  # flat uint32, as (slab, layer, x // 32, y); slab 0 stands for all that is outside the bricks
    stands: Ints  # (n, 3): the first cell of each 32 x 16 x 1 tile that may hold ground


class Pyramid(NamedTuple):
    T_grid_local: Floats  # from the voxel index's frame to the grids', in metres
    bounds_m: Floats  # (2, 3) the corners of the map's box
    grids: tuple[Grid, ...]  # finest first


def build_pyramid(scales: Scales, up: Floats, most_bytes: float) -> Pyramid:
    index = scales[0].voxels
    centres = (cells_of_keys(index.tiles.keys) + 0.5) * (TILE_VOXELS * index.voxel_m)
    T_grid_local = _tight_frame(centres, up)
    outline = np.concatenate([moved(T_grid_local, piece.points) for piece in filled_voxels(scales[1].voxels)])
    cell_m, reach_m = index.voxel_m, 3**0.5 * scales[1].voxels.voxel_m
    while (size := 4 * SLAB_WORDS * 1.2 * _lay_bricks(outline, reach_m, cell_m)[:, DEPTH].sum()) > most_bytes:
        if size < 2**21 or cell_m > reach_m * TILE_VOXELS:  # a few bricks are the least that any map needs
            break
        cell_m *= max((size / most_bytes) ** (1 / 3), 1.1)
    cells_m = cell_m * 2.0 ** np.arange(LEVELS)
    grids = tuple(_empty_grid(_lay_bricks(outline, reach_m, each), each) for each in cells_m)
    stands = empty_table(int(grids[0].bricks[:, DEPTH].sum()) * (BRICK**2 // (ROWS * COLUMNS)) + len(outline))
    T_cells_voxels = T_grid_local[:3] * ([index.voxel_m] * 3 + [1.0]) / cell_m
    for piece in filled_voxels(index):
        boxes, upright = np.empty((len(piece.ranks), 2, 3), np.int64), np.empty(len(piece.ranks), bool)
        _box_voxels(scales, piece, T_cells_voxels, boxes, upright, stands)
        for level, grid in enumerate(grids):
            _mark_boxes(grid, level, boxes, upright)
    tiles = cells_of_keys(stands.keys[: stands.used[0]])
    finished = []
    for level, grid in enumerate(grids):
        _mark_unmapped(grid)
        finished.append(grid._replace(stands=distinct_cells(tiles >> level) * (COLUMNS, ROWS, 1)))
    return Pyramid(T_grid_local, np.array([outline.min(axis=0), outline.max(axis=0)]), tuple(finished))


def distinct_cells(cells: Ints) -> Ints:
    """Each row once, in the order of z, then y, then x."""
    return cells_of_keys(np.unique((cells + 2**20) @ (1 << 21 * np.arange(3))))


def _tight_frame(centres: Floats, up: Floats) -> Floats:
    """The level frame in which the map's bounding box is smallest, which mostly lays its walls along the axes."""
    turns = about_z(np.radians(np.arange(0.0, 90.0, 0.5))) @ levelling(up)
    outline = centres[:: len(centres) // 1000 + 1].T
    R = turns[np.ptp(turns[:, :2] @ outline, axis=2).prod(axis=1).argmin()]
    return rigid(R, -(centres @ R.T).min(axis=0))


@inline
def brick_of(x: int, y: int) -> int:
    return (x >> 7 & _WRAP) | (y >> 7 & _WRAP) << 8


@inline
def address(grid: Grid, layer: int, x: int, y: int, z: int) -> int:
    """Of the word that holds this cell. The next rows follow it, and the next word in x is `BRICK_ROWS` on."""
    brick = np.uint64(brick_of(x, y))
    above = z - grid.bricks[brick, BOTTOM]
    slab = grid.bricks[brick, START] + above if np.uint64(above) < np.uint64(grid.bricks[brick, DEPTH]) else 0
    return int(slab * SLAB_WORDS + layer * LAYER_WORDS + (x >> 5 & 3) * BRICK_ROWS + (y & (BRICK - 1)))


def _lay_bricks(outline: Floats, reach_m: float, cell_m: float) -> Ints:
    """The directory of bricks that cover all within `reach_m` of these points."""
    spans = np.zeros(((_WRAP + 1) ** 2, 3), np.int32)
    _span_bricks(outline, reach_m, cell_m, spans)
    spans[:, START] = 1 + np.cumsum(spans[:, DEPTH]) - spans[:, DEPTH]
    return spans


@kernel
def _span_bricks(outline: Floats, reach_m: float, cell_m: float, spans: Ints) -> None:
    for i in range(len(outline)):
        x, y, z = row(outline, i)
        low = cell_of(
            ((x - reach_m) / cell_m - COLUMNS - 1, (y - reach_m) / cell_m - ROWS - 1, (z - reach_m) / cell_m - 1)
        )
        high = cell_of(((x + reach_m) / cell_m + 2, (y + reach_m) / cell_m + 2, (z + reach_m) / cell_m + 3))
        for side in range(4):
            brick = brick_of(high[0] if side & 1 else low[0], high[1] if side & 2 else low[1])
            bottom, top = low[2], high[2]
            if spans[brick, DEPTH]:
                bottom, top = min(bottom, spans[brick, BOTTOM]), max(top, spans[brick, BOTTOM] + spans[brick, DEPTH])
            spans[brick, BOTTOM], spans[brick, DEPTH] = bottom, top - bottom


def _empty_grid(bricks: Ints, cell_m: float) -> Grid:
    bits = np.zeros((1 + int(bricks[:, DEPTH].sum())) * SLAB_WORDS, np.uint32)
    return Grid(float(cell_m), bricks, bits, np.empty((0, 3), np.int64))


@inline
def _cells_touched(index: VoxelIndex, piece: Filled, k: int, T_cells_voxels: Floats) -> tuple[Cell, Cell]:
    """The box of cells that one voxel's points fall in."""
    voxel, rank = (piece.cells[k, 0], piece.cells[k, 1], piece.cells[k, 2]), piece.ranks[k]
    low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for i in range(index.first_point[rank], index.first_point[rank + 1]):
        x, y, z = rotated(T_cells_voxels, point_in_voxel(index, i, voxel))
        low, high = (
            (min(low[0], x), min(low[1], y), min(low[2], z)),
            (max(high[0], x), max(high[1], y), max(high[2], z)),
        )
    return cell_of(plus(low, position(T_cells_voxels))), cell_of(plus(high, position(T_cells_voxels)))


@inline
def _mark_box(grid: Grid, low: Cell, high: Cell, upright: bool) -> None:
    """Sets the corners of these cells, but not yet their copies in the neighbouring bricks."""
    corners = ((4 << (high[0] - low[0])) - 1) << (low[0] & 31)
    for z in range(low[2], high[2] + 2):
        for y in range(low[1], high[1] + 2):
            for word in range(1 + (corners >> 32 != 0)):
                at, bits = np.uint64(address(grid, ANY, low[0] + COLUMNS * word, y, z)), corners >> (COLUMNS * word)
                grid.bits[at] |= bits
                grid.bits[at + np.uint64(LAYER_WORDS)] |= bits * upright


@kernel
def _box_voxels(
    scales: Scales, piece: Filled, T_cells_voxels: Floats, boxes: Ints, upright: Bools, stands: CellTable
) -> None:
    up, last_stand = unit(row(T_cells_voxels, 2)), -1
    for k in range(len(piece.ranks)):
        patch = flattest_patch(scales, row(piece.points, k))
        cosine = abs(dot(patch.normal, up))
        upright[k] = cosine < _LEVEL_COSINE or patch.thickness > _LEVEL_THICKNESS_VOXELS
        low, high = _cells_touched(scales[0].voxels, piece, k, T_cells_voxels)
        for axis in range(3):  # a thinly mapped plane goes on between its points
            sparse = patch.points < DENSE_POINTS and patch.thickness < FLAT_VOXELS
            spread = sparse and abs(dot(patch.normal, unit(row(T_cells_voxels, axis)))) < 0.3
            boxes[k, 0, axis], boxes[k, 1, axis] = low[axis] - spread, high[axis] + spread
        stand = key_of((low[0] >> 5, low[1] >> 4, (low[2] + high[2]) >> 1))
        ground = cosine > _GROUND_COSINE and patch.tilt_rad < 0.1
        if ground and stand != last_stand and stands.used[0] < len(stands.keys):
            insert(stands, stand)
            last_stand = stand


@kernel
def _mark_boxes(grid: Grid, level: int, boxes: Ints, upright: Bools) -> None:
    last = ((0, 0, 0), (-1, -1, -1), False)
    for k in range(len(boxes)):
        low = (boxes[k, 0, 0] >> level, boxes[k, 0, 1] >> level, boxes[k, 0, 2] >> level)
        high = (boxes[k, 1, 0] >> level, boxes[k, 1, 1] >> level, boxes[k, 1, 2] >> level)
        if (low, high, upright[k]) != last:
            _mark_box(grid, low, high, upright[k])
            last = (low, high, upright[k])


@kernel
def _mark_unmapped(grid: Grid) -> None:
    """Fills in the third layer, and then each brick's copy of its neighbours."""
    forgiving = ANY_OR_UNMAPPED * LAYER_WORDS
    for at in range(SLAB_WORDS):
        grid.bits[at] = -1 if at >= forgiving else 0
    for brick in range(len(grid.bricks)):
        first, depth = grid.bricks[brick, START], grid.bricks[brick, DEPTH]
        for at in range(LAYER_WORDS if depth else 0):
            mapped = 0
            for slab in range(first, first + depth):
                mapped |= grid.bits[slab * SLAB_WORDS + at]
            for slab in range(first, first + depth):
                grid.bits[slab * SLAB_WORDS + forgiving + at] = grid.bits[slab * SLAB_WORDS + at] | ~mapped
    for brick in range(len(grid.bricks)):
        for above in range(grid.bricks[brick, DEPTH]):
            for at in range(SLAB_WORDS):
                x, y = at % LAYER_WORDS // BRICK_ROWS * COLUMNS, at % BRICK_ROWS
                if x >= BRICK or y >= BRICK:
                    x, y, z = x + (brick & _WRAP) * BRICK, y + (brick >> 8) * BRICK, grid.bricks[brick, BOTTOM] + above
                    source = address(grid, at // LAYER_WORDS, x, y, z)
                    grid.bits[(grid.bricks[brick, START] + above) * SLAB_WORDS + at] = grid.bits[source]
