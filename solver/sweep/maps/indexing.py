"""Builds the voxel index in two passes over the map's pieces, never holding the points as floats."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.errors import MapError
from solver.sweep.kernels.bits import popcount
from solver.sweep.kernels.cells import (
    CellTable,
    cell_of_key,
    cells_of_keys,
    empty_table,
    insert,
    label_points,
    table_of,
)
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell
from solver.sweep.maps.voxels import (
    CORNERS,
    FILLED,
    FIRST_RANK,
    STEPS_PER_VOXEL,
    TILE_BLOCKS,
    TILE_VOXELS,
    VoxelIndex,
    bit_in_block,
    block_in_tile,
    rank_in_block,
    stepped,
    tile_key,
)

_FEWEST_IN_TILE = 3  # fewer points in a whole tile describe no surface
_STRAY_SHARE = 0.001  # of the points, at most, at either end of an axis
_STRAY_GAP_TILES = 16  # plus a quarter of the extent: the gap that sets strays apart from the map
# For each axis, the bits of a block's last layer, and the distance in bits from one layer to the next.
_LAST_LAYER = (-0x7777777777777778, -0x0FFF0FFF0FFF1000, -0x0001000000000000)
_LAYER_BITS = (1, 4, 16)


def build_index(read: Callable[[], Iterator[Floats]], voxel_m: float) -> VoxelIndex:
    tiles_per_m = 1.0 / (voxel_m * TILE_VOXELS)
    keys, counts = _count_tiles(read(), tiles_per_m)
    tiles = table_of(keys, spare=7 * len(keys))  # corners reach into the seven tiles above
    bounds = np.concatenate([[0], np.cumsum(counts)])
    points, cursors = np.empty((bounds[-1], 3), np.uint16), bounds[:-1].copy()
    for piece in read():
        labels = np.empty(len(piece), np.int32)
        label_points(tiles, piece, tiles_per_m, False, labels)
        _file_points(piece, labels, tiles_per_m, bounds, cursors, points)
    if (cursors != bounds[1:]).any():
        raise MapError("the map changed while it was being read")

    blocks = np.zeros((len(tiles.keys) * TILE_BLOCKS, 3), np.int64)  # pages that stay untouched cost nothing
    corners = _mark_voxels(tiles, bounds, points, blocks)
    tiles = table_of(tiles.keys[: tiles.used[0]])
    first_point = np.zeros(corners + 1, np.uint32)
    index = VoxelIndex(voxel_m, tiles, blocks[: len(tiles.keys) * TILE_BLOCKS], first_point, points)
    _sort_tiles(index, bounds, np.empty((counts.max(), 3), np.uint16), np.empty(counts.max(), np.int64))
    return index


def _count_tiles(pieces: Iterator[Floats], tiles_per_m: float) -> tuple[Ints, Ints]:
    """The keys of the tiles that belong to the map, in ascending order, and the number of points in each."""
    tiles, counts = empty_table(0), np.zeros(0, np.int64)
    for piece in pieces:
        if tiles.used[0] + len(piece) > len(tiles.keys):
            tiles = table_of(tiles.keys[: tiles.used[0]], spare=len(tiles.keys) + 2 * len(piece))
            counts = np.pad(counts, (0, len(tiles.keys) - len(counts)))
        labels = np.empty(len(piece), np.int32)
        label_points(tiles, piece, tiles_per_m, True, labels)
        _tally(labels, counts)
    kept = np.flatnonzero(counts >= _FEWEST_IN_TILE)
    if len(kept) == 0:
        raise MapError("the map's points are too scattered to describe any surface")
    kept = kept[_near_the_rest(cells_of_keys(tiles.keys[kept]), counts[kept])]
    kept = kept[np.argsort(tiles.keys[kept])]
    return tiles.keys[kept], counts[kept]


def _near_the_rest(cells: Ints, counts: Ints) -> Bools:
    """False for tiles that hold a sliver of the points and lie beyond a wide gap."""
    keep = np.ones(len(cells), bool)
    for along in (*cells.T, *-cells.T):
        order = np.argsort(along)
        ordered, share = along[order], np.cumsum(counts[order]) / counts.sum()
        first, last = np.searchsorted(share, [_STRAY_SHARE, 1 - _STRAY_SHARE])
        gaps = np.flatnonzero(np.diff(ordered[last:]) > _STRAY_GAP_TILES + (ordered[last] - ordered[first]) / 4)
        if len(gaps):
            keep &= along <= ordered[last + gaps[0]]
    return keep


@kernel
def _tally(labels: Ints, counts: Ints) -> None:
    for label in labels:
        if label >= 0:
            counts[label] += 1


@kernel
def _file_points(piece: Floats, labels: Ints, tiles_per_m: float, bounds: Ints, cursors: Ints, points: Ints) -> None:
    for i in range(len(piece)):
        tile = labels[i]
        if tile < 0:
            continue
        slot = min(cursors[tile], bounds[tile + 1] - 1)
        for axis in range(3):
            points[slot, axis] = math.floor(piece[i, axis] * tiles_per_m * (TILE_VOXELS * STEPS_PER_VOXEL)) & 0xFFFF
        cursors[tile] += 1


@inline
def _voxel_in_tile(points: Ints, i: int) -> Cell:
    return points[i, 0] // STEPS_PER_VOXEL, points[i, 1] // STEPS_PER_VOXEL, points[i, 2] // STEPS_PER_VOXEL


@inline
def tile_start(tiles: CellTable, tile: int) -> Cell:
    x, y, z = cell_of_key(tiles.keys[tile])
    return x * TILE_VOXELS, y * TILE_VOXELS, z * TILE_VOXELS


@inline
def _corners_in_neighbour(word: int, towards: int) -> int:
    """The corners of a block's filled voxels that fall in the next block along the axes whose bits `towards` sets."""
    for axis in range(3):
        last, bits = _LAST_LAYER[axis], _LAYER_BITS[axis]
        first = (1 << bits) - 1 if axis == 2 else ~last & ~(~last << bits)
        word = (word & last) >> (3 * bits) & first if towards >> axis & 1 else word | (word & ~last) << bits
    return word


@kernel
def _mark_voxels(tiles: CellTable, bounds: Ints, points: Ints, blocks: Ints) -> int:
    """Fills in the blocks, and returns the number of corners."""
    for tile in range(len(bounds) - 1):
        for i in range(bounds[tile], bounds[tile + 1]):
            voxel = _voxel_in_tile(points, i)
            blocks[block_in_tile(tile, voxel), FILLED] |= 1 << bit_in_block(voxel)
        for block in range(TILE_BLOCKS):
            filled = blocks[tile * TILE_BLOCKS + block, FILLED]
            x, y, z = stepped(tile_start(tiles, tile), block, 4)
            for towards in range(8 if filled else 0):
                corners = _corners_in_neighbour(filled, towards)
                there = (x + 4 * (towards & 1), y + 2 * (towards & 2), z + (towards & 4))
                if corners:
                    blocks[block_in_tile(insert(tiles, tile_key(there)), there), CORNERS] |= corners
    rank = 0
    for block in range(tiles.used[0] * TILE_BLOCKS):
        blocks[block, FIRST_RANK] = rank
        rank += popcount(blocks[block, CORNERS])
    return rank


@kernel
def _sort_tiles(index: VoxelIndex, bounds: Ints, copies: Ints, ranks: Ints) -> None:
    """A counting sort of each tile's points by rank."""
    done = 0
    for tile in range(len(bounds) - 1):
        start, count = bounds[tile], bounds[tile + 1] - bounds[tile]
        for i in range(count):
            voxel = _voxel_in_tile(index.points, start + i)
            ranks[i] = rank_in_block(index, block_in_tile(tile, voxel), bit_in_block(voxel))
            index.first_point[ranks[i]] += 1
            for axis in range(3):
                copies[i, axis] = index.points[start + i, axis]
        last = (tile + 1) * TILE_BLOCKS - 1
        end, total = index.blocks[last, FIRST_RANK] + popcount(index.blocks[last, CORNERS]), start
        for rank in range(done, end):
            total += index.first_point[rank]
            index.first_point[rank] = total
        for i in range(count):
            index.first_point[ranks[i]] -= 1
            for axis in range(3):
                index.points[index.first_point[ranks[i]], axis] = copies[i, axis]
        done = end
    for rank in range(done, len(index.first_point)):
        index.first_point[rank] = len(index.points)
