"""The voxel index: the map's points sorted by voxel, and how kernels look them up.

A tile is 4 x 4 x 4 blocks, and a block is 4 x 4 x 4 voxels with one bit each in a 64-bit word. Only tiles that hold
points exist, so a diagonal road costs no more than a straight one. A *corner* is a lattice point that touches a filled
voxel. Corners are numbered by counting bits; that rank finds the corner's patch and the points of the voxel above it.
Positions in this module are in voxels from the map's origin.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Ints
from solver.sweep.kernels.bits import popcount
from solver.sweep.kernels.cells import CellTable, find, key_of
from solver.sweep.kernels.jit import inline
from solver.sweep.kernels.vectors import Cell, Vector, cell_of

TILE_VOXELS = 16
TILE_BLOCKS = 64
STEPS_PER_VOXEL = 4096  # a point is stored as three uint16 steps into its tile
FILLED, CORNERS, FIRST_RANK = range(3)


class VoxelIndex(NamedTuple):
    voxel_m: float
    tiles: CellTable
    filled_blocks: Ints  # (tiles,) int64: a bit for each block that holds points
    blocks: Ints  # (tiles * 64, 3) int64: the words FILLED and CORNERS, and the FIRST_RANK among the corners
    first_point: Ints  # (corners + 1,) uint32, by rank
    points: Ints  # (n, 3) uint16


@inline
def tile_key(voxel: Cell) -> int:
    return key_of((voxel[0] >> 4, voxel[1] >> 4, voxel[2] >> 4))


@inline
def bit_in_block(voxel: Cell) -> int:
    return (voxel[0] & 3) | (voxel[1] & 3) << 2 | (voxel[2] & 3) << 4


@inline
def block_in_tile(tile: int, voxel: Cell) -> int:
    return tile * TILE_BLOCKS + bit_in_block((voxel[0] >> 2, voxel[1] >> 2, voxel[2] >> 2))


@inline
def stepped(start: Cell, bit: int, stride: int) -> Cell:
    """The cell that a bit of a 4 x 4 x 4 group stands for, when the group's members are `stride` voxels wide."""
    return start[0] + stride * (bit & 3), start[1] + stride * (bit >> 2 & 3), start[2] + stride * (bit >> 4)


@inline
def block_of(index: VoxelIndex, voxel: Cell) -> int:
    """The block's number, or -1 where there is no tile."""
    tile = find(index.tiles, tile_key(voxel))
    return block_in_tile(tile, voxel) if tile >= 0 else -1


@inline
def rank_in_block(index: VoxelIndex, block: int, bit: int) -> int:
    at = np.uint64(block)  # spares the test for a negative index
    return int(index.blocks[at, FIRST_RANK] + popcount(index.blocks[at, CORNERS] & ~(-1 << bit)))


@inline
def rank_of(index: VoxelIndex, corner: Cell) -> int:
    """The corner's rank, or -1 if no point lies within a voxel of it."""
    block, bit = block_of(index, corner), bit_in_block(corner)
    known = max(block, 0)  # without a branch, the CPU fetches for several points at once
    is_present: int = index.blocks[np.uint64(known), CORNERS] >> bit & (block >= 0)
    return rank_in_block(index, known, bit) | (is_present - 1)


@inline
def nearest_corner(at: Vector) -> Cell:
    return cell_of((at[0] + 0.5, at[1] + 0.5, at[2] + 0.5))


@inline
def point_in_voxel(index: VoxelIndex, i: int, voxel: Cell) -> Vector:
    """Point `i`, which lies in this voxel."""
    mask, step = STEPS_PER_VOXEL - 1, 1.0 / STEPS_PER_VOXEL
    return (
        voxel[0] + ((index.points[i, 0] & mask) + 0.5) * step,
        voxel[1] + ((index.points[i, 1] & mask) + 0.5) * step,
        voxel[2] + ((index.points[i, 2] & mask) + 0.5) * step,
    )
