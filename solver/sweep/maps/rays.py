"""Follows a ray through the voxel index until it surely passes through a surface. Positions are in voxels."""

import math

from solver.sweep.kernels.bits import wrapped_product
from solver.sweep.kernels.cells import find
from solver.sweep.kernels.jit import inline
from solver.sweep.kernels.vectors import Cell, Vector, cell_of, cross, dot, minus, plus, times, unit
from solver.sweep.maps.patches import FLAT_VOXELS, Surface, height_over, patch_at
from solver.sweep.maps.voxels import (
    FILLED,
    TILE_VOXELS,
    VoxelIndex,
    bit_in_block,
    block_in_tile,
    nearest_corner,
    point_in_voxel,
    rank_in_block,
    rank_of,
    tile_key,
)

_Visit = tuple[float, float, Cell, int]
_LEEWAY_VOXELS = 0.2
_GRAZING_SINE = 0.3
_NUDGE = 1e-4  # carries the ray over a boundary


@inline
def _leaves_at(origin: Vector, slowness: Vector, voxel: Cell, size: int) -> float:
    """How far along the ray it leaves the aligned cube of this size around the voxel."""
    x = ((voxel[0] & -size) + size * (slowness[0] > 0) - origin[0]) * slowness[0]
    y = ((voxel[1] & -size) + size * (slowness[1] > 0) - origin[1]) * slowness[1]
    z = ((voxel[2] & -size) + size * (slowness[2] > 0) - origin[2]) * slowness[2]
    return min(x, y, z) + _NUDGE


@inline
def _block_of(voxel: Cell) -> Cell:
    return voxel[0] >> 2, voxel[1] >> 2, voxel[2] >> 2


@inline
def _layers_between(a: int, b: int, layer_bits: int) -> int:
    """The bits of a block's layers from one voxel's to another's, along the axis with so many bits to a layer."""
    low, high = min(a & 3, b & 3), max(a & 3, b & 3)
    return ((2 << (layer_bits * (high + 1) - 1)) - 1) & (-1 << (layer_bits * low))


@inline
def _box_between(a: Cell, b: Cell) -> int:
    """The bits of the box that two voxels of one block span, or two blocks of one tile."""
    along_x = wrapped_product(_layers_between(a[0], b[0], 1), 0x1111111111111111)
    along_y = wrapped_product(_layers_between(a[1], b[1], 4), 0x0001000100010001)
    return along_x & along_y & _layers_between(a[2], b[2], 16)


@inline
def _is_ringed(surface: Surface, rank: int, voxel: Cell, origin: Vector, direction: Vector, margin: float) -> bool:
    """Whether, seen along the ray, the voxel's points lie around it on all of eight sides."""
    across = unit(cross(direction, (0.0, 0.0, 1.0) if abs(direction[2]) < 0.9 else (1.0, 0.0, 0.0)))
    upward, sides, diagonal = cross(direction, across), 0, margin * math.sqrt(2)
    for i in range(surface.voxels.first_point[rank], surface.voxels.first_point[rank + 1]):
        aside = minus(point_in_voxel(surface.voxels, i, voxel), origin)
        u, v = dot(aside, across), dot(aside, upward)
        sides |= (u > margin) | (u < -margin) << 1 | (v > margin) << 2 | (v < -margin) << 3
        sides |= (u + v > diagonal) << 4 | (u + v < -diagonal) << 5 | (u - v > diagonal) << 6 | (v - u > diagonal) << 7
    return sides == 255


@inline
def _blocks(surface: Surface, voxel: Cell, rank: int, ray: tuple[Vector, Vector], span: Vector, margin: float) -> bool:
    """Whether this filled voxel stops the ray. `span` is where the ray enters it, leaves it, and ends."""
    origin, direction = ray
    corner = nearest_corner(plus(origin, times(direction, (span[0] + span[1]) / 2)))
    patch = patch_at(surface, max(rank_of(surface.voxels, corner), 0))
    if patch.solid and patch.thickness < FLAT_VOXELS:
        slope = dot(patch.normal, direction)
        crossing = -height_over(patch, corner, origin) / slope
        depth = (span[2] - crossing) * (abs(slope) - 2 * patch.tilt_rad)  # of the ray's end, behind the plane
        crosses = span[0] - _LEEWAY_VOXELS < crossing < span[1] + _LEEWAY_VOXELS and depth > 2 * margin
        # A patch also looks solid when it bridges a slit, so points must come close on all sides.
        return crosses and _is_ringed(surface, rank, voxel, origin, direction, -_LEEWAY_VOXELS / 2)
    # A ray that runs along an inside corner has points on all sides too.
    return abs(dot(patch.normal, direction)) > _GRAZING_SINE and _is_ringed(
        surface, rank, voxel, origin, direction, margin
    )


@inline
def first_filled(index: VoxelIndex, origin: Vector, direction: Vector, start: float, end: float) -> _Visit:
    """Where the ray enters and leaves its first filled voxel, that voxel and its rank; infinity for none."""
    slowness = (1 / (direction[0] + 1e-12), 1 / (direction[1] + 1e-12), 1 / (direction[2] + 1e-12))
    distance, voxel, tile, tile_ends, block_ends = start, (0, 0, 0), 0, -math.inf, -math.inf
    block = filled = 0
    while distance < end:  # a tile or a block is crossed in one step if the box between its entry and its exit is empty
        voxel = cell_of(plus(origin, times(direction, distance)))
        if distance >= tile_ends - _NUDGE:
            tile, tile_ends = find(index.tiles, tile_key(voxel)), _leaves_at(origin, slowness, voxel, TILE_VOXELS)
            last = cell_of(plus(origin, times(direction, max(min(tile_ends - 2 * _NUDGE, end), distance))))
            if tile < 0 or not index.filled_blocks[tile] & _box_between(_block_of(voxel), _block_of(last)):
                distance = max(tile_ends, distance + _NUDGE)
                continue
        if distance >= block_ends - _NUDGE:
            block, block_ends = block_in_tile(tile, voxel), _leaves_at(origin, slowness, voxel, 4)
            filled = index.blocks[block, FILLED] if index.filled_blocks[tile] >> (block & 63) & 1 else 0
            last = cell_of(plus(origin, times(direction, max(block_ends - 2 * _NUDGE, distance))))
            if not (filled and filled & _box_between(voxel, last)):
                distance = max(block_ends, distance + _NUDGE)
                continue
        leaves, bit = max(_leaves_at(origin, slowness, voxel, 1), distance + _NUDGE), bit_in_block(voxel)
        if filled >> bit & 1:
            return distance, leaves, voxel, rank_in_block(index, block, bit)
        distance = leaves
    return math.inf, math.inf, voxel, 0


@inline
def first_block(surface: Surface, origin: Vector, direction: Vector, start: float, end: float, margin: Vector) -> float:
    """The distance at which a surface first stops the ray, or infinity.

    The ray must lie inside the surface's outline by `margin[0]`, plus `margin[1]` for each unit of distance. It goes on
    unchecked for `margin[2]` past `end`.
    """
    while True:
        enters, start, voxel, rank = first_filled(surface.voxels, origin, direction, start, end)
        span = (enters, start, end + margin[2])
        if enters == math.inf or _blocks(
            surface, voxel, rank, (origin, direction), span, margin[0] + margin[1] * enters
        ):
            return enters
