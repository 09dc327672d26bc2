"""Builds the voxel index in two passes over the map's pieces, never holding the points as floats."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import MapError
from solver.sweep.kernels.bits import lowest_bit, popcount
from solver.sweep.kernels.cells import (
    CellTable,
    cell_of_key,
    empty_table,
    insert,
    label_points,
    scramble,
    table_of,
)
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Cell, put, times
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
    point_in_voxel,
    rank_in_block,
    stepped,
    tile_key,
)

_FEWEST_IN_TILE = 3  # fewer points in a whole tile describe no surface
MOST_IN_VOXEL = 32  # more only slow the stages that read them
# For each axis, the bits of a block's last layer, and the distance in bits from one layer to the next.
_LAST_LAYER = (-0x7777777777777778, -0x0FFF0FFF0FFF1000, -0x0001000000000000)
_LAYER_BITS = (1, 4, 16)


def build_index(read: Callable[[], Iterator[Floats]], voxel_m: float, most_points: float = math.inf) -> VoxelIndex:
    """If there are more than `most_points`, the fullest tiles give some up, so thinly mapped places lose none."""
    tiles_per_m = 1.0 / (voxel_m * TILE_VOXELS)
    keys, offered = _count_tiles(read(), tiles_per_m)
    counts = _levelled(offered, most_points)
    tiles = table_of(keys, spare=7 * len(keys))  # corners reach into the seven tiles above
    bounds = np.concatenate([[0], np.cumsum(counts)])
    points, met = np.empty((bounds[-1], 3), np.uint16), np.zeros_like(offered)
    for piece in read():
        labels = np.empty(len(piece), np.int32)
        label_points(tiles, piece, tiles_per_m, False, labels)
        _file_points(piece, labels, tiles_per_m, bounds, offered, met, points)
    if (met != offered).any():
        raise MapError("the map changed while it was being read")

    blocks = np.zeros((len(tiles.keys) * TILE_BLOCKS, 3), np.int64)  # pages that stay untouched cost nothing
    corners = _mark_voxels(tiles, bounds, points, blocks)
    tiles, blocks = table_of(tiles.keys[: tiles.used[0]], slack=8), blocks[: tiles.used[0] * TILE_BLOCKS]
    filled_blocks = np.packbits(blocks[:, FILLED] != 0, bitorder="little").view(np.int64)
    first_point = np.zeros(corners + 1, np.uint32)
    index = VoxelIndex(voxel_m, tiles, filled_blocks, blocks, first_point, points)
    _sort_tiles(index, bounds, np.empty((counts.max(), 3), np.uint16), np.empty(counts.max(), np.int64))
    points.resize((_drop_repeats(first_point, points, np.empty(MOST_IN_VOXEL, np.int64)), 3), refcheck=False)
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
    kept = kept[np.argsort(tiles.keys[kept])]
    return tiles.keys[kept], counts[kept]


def _levelled(counts: Ints, total: float) -> Ints:
    """The counts, with the largest cut down to one level so that they sum to no more than `total`."""
    ordered = np.sort(counts)
    levels = (total - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)
    return np.minimum(counts, max(levels.max(), _FEWEST_IN_TILE)).astype(np.int64)


@kernel
def _tally(labels: Ints, counts: Ints) -> None:
    for label in labels:
        if label >= 0:
            counts[label] += 1


@kernel
def _file_points(
    piece: Floats, labels: Ints, tiles_per_m: float, bounds: Ints, offered: Ints, met: Ints, points: Ints
) -> None:
    """A tile with less room than it is offered keeps an even share."""
    for i in range(len(piece)):
        tile = labels[i]
        if tile < 0:
            continue
        room, slot = bounds[tile + 1] - bounds[tile], min(met[tile], offered[tile] - 1)
        if room < offered[tile]:
            slot = slot * room // offered[tile]
        for axis in range(3):
            steps = math.floor(piece[i, axis] * tiles_per_m * (TILE_VOXELS * STEPS_PER_VOXEL))
            points[bounds[tile] + slot, axis] = steps & 0xFFFF
        met[tile] += 1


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


@kernel
def _drop_repeats(first_point: Ints, points: Ints, kept: Ints) -> int:
    """Closes up the sorted points, leaving each voxel a fair draw of its distinct ones. Returns their number."""
    total = 0
    for rank in range(len(first_point) - 1):
        count = distinct = 0
        for i in range(first_point[rank], first_point[rank + 1]):
            packed, repeated = (
                np.int64(points[i, 0]) | np.int64(points[i, 1]) << 16 | np.int64(points[i, 2]) << 32,
                False,
            )
            for k in range(count):
                repeated |= kept[k] == packed
            if not repeated:
                distinct += 1
                slot = count if count < len(kept) else scramble(i) % distinct
                if slot < len(kept):
                    kept[slot], count = packed, min(distinct, len(kept))
        first_point[rank] = total
        for k in range(count):
            points[total, 0], points[total, 1], points[total, 2] = kept[k], kept[k] >> 16, kept[k] >> 32
            total += 1
    first_point[-1] = total
    return total


class Filled(NamedTuple):
    """Some of the filled voxels."""

    cells: Ints  # (n, 3)
    ranks: Ints  # (n,)
    points: Floats  # (n, 3) one of each voxel's points, in metres


def filled_voxels(index: VoxelIndex, every: int = 1) -> Iterator[Filled]:
    """The filled voxels, or one in so many, in pieces. Each piece overwrites the one before."""
    room = 8 * TILE_VOXELS**3
    buffers = Filled(np.empty((room, 3), np.int64), np.empty(room, np.int64), np.empty((room, 3)))
    cursor = np.zeros(1, np.int64)
    while cursor[0] < len(index.blocks):
        count = _list_filled(index, every, cursor, buffers)
        yield Filled(buffers.cells[:count], buffers.ranks[:count], buffers.points[:count])


@kernel
def _list_filled(index: VoxelIndex, every: int, cursor: Ints, out: Filled) -> int:
    count, block = 0, cursor[0]
    while block < len(index.blocks) and count + 64 <= len(out.ranks):
        filled = index.blocks[block, FILLED]
        while filled:
            bit = lowest_bit(filled)
            filled &= filled - 1
            rank = rank_in_block(index, block, bit)
            if every == 1 or scramble(rank) % every == 0:
                voxel = stepped(stepped(tile_start(index.tiles, block // TILE_BLOCKS), block % TILE_BLOCKS, 4), bit, 1)
                out.cells[count, 0], out.cells[count, 1], out.cells[count, 2] = voxel
                out.ranks[count] = rank
                put(out.points, count, times(point_in_voxel(index, index.first_point[rank], voxel), index.voxel_m))
                count += 1
        block += 1
    cursor[0] = block
    return count
