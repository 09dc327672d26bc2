"""The map as a pyramid of bit grids, level and turned to its long axis, for the sweep to test many poses at once."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.geometry import about_z, levelling, rigid
from solver.sweep.kernels.bits import COLUMNS, ROWS, halved, lowest_bit
from solver.sweep.kernels.cells import cells_of_keys
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell, cell_of, dot, plus, position, rotated, row, unit
from solver.sweep.maps.indexing import tile_start
from solver.sweep.maps.patches import Surface, patch_at
from solver.sweep.maps.voxels import FILLED, TILE_BLOCKS, TILE_VOXELS, point_in_voxel, rank_in_block, stepped

# The layers of a grid: any surface; surfaces that are not level; any surface or a column of which nothing is mapped.
ANY, UPRIGHT, ANY_OR_UNMAPPED = range(3)
_GROUND = 2  # until the grid is grown, its third layer marks what a robot might stand on
LEVELS = 4  # each has cells twice as wide as the one before
BYTES_PER_CELL = 1.0  # of the finest grid: all layers and levels, and the copies made on the way
_LEVEL_COSINE, _LEVEL_THICKNESS_VOXELS = 0.9, 0.1
_GROUND_COSINE, _GROUND_THICKNESS_VOXELS = 0.75, 0.2
_MAPPED_REACH_CELLS = 2  # a column counts as mapped this far from a point, which closes the gaps in a sparse map


class Grid(NamedTuple):
    """Bit (x, y, z) is set where a surface lies within a cell of that lattice point, on every axis."""

    cell_m: float
    bits: Array  # (layer, z, x // 32, y) uint32, with an empty margin of a word in x and 16 rows in y
    stands: Ints  # (n, 3): the first cell of each 32 x 16 x 1 tile that holds ground
    stand_masks: Array  # (n, 16) uint32: the tile's mapped columns


class Pyramid(NamedTuple):
    T_grid_local: Floats  # from the voxel index's frame to the grids', in metres
    extent_m: Floats  # (3,)
    grids: tuple[Grid, ...]  # finest first


def build_pyramid(surface: Surface, up: Floats, most_bytes: float) -> Pyramid:
    voxel_m = surface.voxels.voxel_m
    T_grid_local, extent_m = _tight_frame(surface, up)
    cell_m = voxel_m * max(float(np.prod(extent_m / voxel_m) * BYTES_PER_CELL / most_bytes) ** (1 / 3), 1.0)
    nx, ny, nz = (extent_m // cell_m).astype(int) + 1
    marks = np.zeros((3, nz, -(-nx // COLUMNS), ny), np.uint32)
    _mark_cells(surface, T_grid_local[:3] * ([voxel_m] * 3 + [1.0]) / cell_m, marks)
    marks = marks[:, : np.flatnonzero(marks[ANY].any(axis=(1, 2)))[-1] + 1]
    grids = []
    for level in range(LEVELS):
        grids.append(_grid_of(marks, cell_m * 2**level))
        marks = _coarser(marks)
    return Pyramid(T_grid_local, extent_m, tuple(grids))


def _tight_frame(surface: Surface, up: Floats) -> tuple[Floats, Floats]:
    """The level frame in which the map's bounding box is smallest, and that box's size."""
    tile_m = TILE_VOXELS * surface.voxels.voxel_m
    centres = (cells_of_keys(surface.voxels.tiles.keys) + 0.5) * tile_m
    turns = about_z(np.radians(np.arange(0.0, 90.0, 0.5))) @ levelling(up)
    outline = centres[:: len(centres) // 1000 + 1].T
    R = turns[np.ptp(turns[:, :2] @ outline, axis=2).prod(axis=1).argmin()]
    turned, half_tile_m = centres @ R.T, np.abs(R).sum(axis=1) * tile_m / 2
    return rigid(R, half_tile_m - turned.min(axis=0)), np.ptp(turned, axis=0) + 2 * half_tile_m


@inline
def _mark_voxel(surface: Surface, rank: int, voxel: Cell, T_cells_voxels: Floats, marks: Array) -> None:
    patch = patch_at(surface, rank)
    cosine = abs(dot(patch.normal, unit(row(T_cells_voxels, 2))))
    upright = cosine < _LEVEL_COSINE or patch.thickness > _LEVEL_THICKNESS_VOXELS
    ground = cosine > _GROUND_COSINE and patch.thickness < _GROUND_THICKNESS_VOXELS
    for i in range(surface.voxels.first_point[rank], surface.voxels.first_point[rank + 1]):
        at = rotated(T_cells_voxels, point_in_voxel(surface.voxels, i, voxel))
        x, y, z = cell_of(plus(at, position(T_cells_voxels)))
        marks[ANY, z, x >> 5, y] |= 1 << (x & 31)
        marks[UPRIGHT, z, x >> 5, y] |= upright << (x & 31)
        marks[_GROUND, z, x >> 5, y] |= ground << (x & 31)


@kernel
def _mark_cells(surface: Surface, T_cells_voxels: Floats, marks: Array) -> None:
    index = surface.voxels
    for block in range(len(index.blocks)):
        filled = index.blocks[block, FILLED]
        start = stepped(tile_start(index.tiles, block // TILE_BLOCKS), block % TILE_BLOCKS, 4)
        while filled:
            bit = lowest_bit(filled)
            filled &= filled - 1
            _mark_voxel(surface, rank_in_block(index, block, bit), stepped(start, bit, 1), T_cells_voxels, marks)


def _coarser(marks: Array) -> Array:
    marks = np.pad(marks, [(0, 0), *((0, size % 2) for size in marks.shape[1:])])
    marks = marks[:, ::2] | marks[:, 1::2]
    marks = halved(marks[..., ::2] | marks[..., 1::2])
    coarse: Array = marks[:, :, ::2] | (marks[:, :, 1::2] << 16)
    return coarse


def _spread(bits: Array, both_ways: bool = False) -> None:
    """Also sets the next bit in x and in y."""
    before = bits.copy()
    bits |= before << 1
    bits[..., 1:, :] |= before[..., :-1, :] >> 31
    if both_ways:
        bits |= before >> 1
        bits[..., :-1, :] |= before[..., 1:, :] << 31
        bits[..., :-1] |= bits[..., 1:]
    bits[..., 1:] |= bits[..., :-1]


def _grid_of(marks: Array, cell_m: float) -> Grid:
    bits = np.pad(marks, [(0, 0), (0, 1), (1, 2), (ROWS, 2 * ROWS - marks.shape[3] % ROWS + ROWS)])
    mapped = np.zeros_like(bits[ANY, 0])
    for z in range(bits.shape[1]):  # the lowest thing in a column may be ground, however rough
        bits[_GROUND, z] |= bits[ANY, z] & ~mapped
        mapped |= bits[ANY, z]
    layer_z, word, band = np.nonzero(bits[_GROUND].reshape(*bits.shape[1:3], -1, ROWS).any(axis=3))
    for _ in range(_MAPPED_REACH_CELLS):
        _spread(mapped, both_ways=True)
    unmapped = ~mapped
    for _ in range(_MAPPED_REACH_CELLS):  # gaps stay closed, but the map's edge goes back to where it was
        _spread(unmapped, both_ways=True)
    for layer in (ANY, UPRIGHT):
        _spread(bits[layer])
        bits[layer, 1:] |= bits[layer, :-1]
    np.bitwise_or(bits[ANY], unmapped, out=bits[ANY_OR_UNMAPPED])
    stands = np.column_stack([(word - 1) * COLUMNS, (band - 1) * ROWS, layer_z])
    return Grid(cell_m, bits, stands, mapped.reshape(len(mapped), -1, ROWS)[word, band])


@inline
def is_mapped(grid: Grid, cell: Cell) -> bool:
    """Whether anything is mapped in this column, and the cell is no higher or lower than the map."""
    x, y, z = cell[0] + COLUMNS, cell[1] + ROWS, cell[2]
    _, depth, words, rows = grid.bits.shape
    if not (0 <= z < depth and 0 <= x < words * COLUMNS and 0 <= y < rows):
        return False
    return bool((grid.bits[ANY, z, x >> 5, y] | ~grid.bits[ANY_OR_UNMAPPED, z, x >> 5, y]) >> (x & 31) & 1)
