"""Surface patches: at each corner of the voxel index, the plane through the points of the eight voxels around it."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.bits import lowest_bit
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import (
    MOMENTS,
    Cell,
    Vector,
    add_moments,
    corner_of,
    dot,
    fit_plane,
    minus,
    put,
    row,
    times,
)
from solver.sweep.maps.indexing import build_index, filled_voxels, tile_start
from solver.sweep.maps.voxels import (
    CORNERS,
    FILLED,
    TILE_BLOCKS,
    TILE_VOXELS,
    VoxelIndex,
    block_of,
    nearest_corner,
    point_in_voxel,
    rank_in_block,
    rank_of,
    stepped,
)

OFFSET, THICKNESS, SUPPORT = 3, 4, 5  # columns after the normal's three
UNIT = 1 << 14  # a patch is six int16, in this fraction of a voxel or of a unit vector
SHAPELESS_VOXELS = 0.35  # the thickness given to points too few or too collinear to define a plane
FLAT_VOXELS = 0.08  # a thicker patch is rough, or holds an edge
DENSE_POINTS = 16  # in a patch: where the map has so many, it would not have missed a surface
_FEWEST_POINTS = 6
_NARROWEST_VOXELS = 0.12  # standard deviation across a strip that still defines a plane
_SOLID_WIDTH_VOXELS = 0.46  # a plane that spans all eight voxels has 0.58; one that ends at the corner, 0.29
_SOLID_POINTS = 12
_SAMPLED = 20_000
_SCALE_STEP = 3  # one point from each voxel of a plane gives the next scale nine points a voxel
_SOLID_CENTRING_VOXELS = 0.2  # of the centroid from the corner, within the plane


class Surface(NamedTuple):
    """The map as kernels see it."""

    voxels: VoxelIndex
    patches: Ints  # (corners, 6) int16, by rank: normal, OFFSET from the corner, THICKNESS, SUPPORT
    noise_m: float  # the thickness of a flat surface in this map


# The same map at three resolutions, finest first. Where it is too thin for one, the next still shows a surface.
Scales = tuple[Surface, Surface, Surface]


class Patch(NamedTuple):
    """In voxels."""

    normal: Vector
    offset: float  # of the plane from the corner, along the normal
    thickness: float
    tilt_rad: float  # standard error of the normal
    solid: bool  # whether the surface goes on to all sides
    points: float  # about how many it rests on; fewer if they lie in a strip


def is_rough(surface: Surface) -> bool:
    """Whether even its flattest patches are thick, as in a recording of foliage."""
    return surface.noise_m > FLAT_VOXELS * surface.voxels.voxel_m


def fit_patches(index: VoxelIndex) -> Surface:
    patches = np.empty((len(index.first_point) - 1, 6), np.int16)
    _fit_tiles(index, np.zeros((TILE_VOXELS**3 + 1, MOMENTS)), patches)
    thickness = patches[:: len(patches) // _SAMPLED | 1, THICKNESS] / UNIT
    # The thinnest quarter is flat in any map, and scatters by about a tenth below the true noise.
    noise_voxels = max(1.1 * float(np.quantile(thickness, 0.25)), 1 / 512)
    return Surface(index, patches, min(noise_voxels, SHAPELESS_VOXELS / 2) * index.voxel_m)


def coarser(surface: Surface) -> Surface:
    """The next scale, from one point a voxel, so that crowded and thin places weigh the same."""
    index = surface.voxels
    coarse = build_index(lambda: (piece.points for piece in filled_voxels(index)), _SCALE_STEP * index.voxel_m)
    return fit_patches(coarse)._replace(noise_m=surface.noise_m)


def sample_planes(scales: Scales) -> tuple[Floats, Floats, Floats, int]:
    """Of evenly spread voxels: a point, the normal, the thickness in voxels, and how many voxels each stands for."""
    every = len(scales[0].patches) // _SAMPLED + 1
    points = np.concatenate([piece.points.copy() for piece in filled_voxels(scales[0].voxels, every)])
    planes = np.empty((len(points), 4))
    _planes_at(scales, points, planes)
    return points, planes[:, :3], planes[:, 3], every


@kernel
def _planes_at(scales: Scales, points: Floats, planes: Floats) -> None:
    for i in range(len(points)):
        patch = flattest_patch(scales, row(points, i))
        put(planes, i, patch.normal)
        planes[i, 3] = patch.thickness


@inline
def patch_at(surface: Surface, rank: int) -> Patch:
    patches, rank = surface.patches, np.uint64(rank)  # type: ignore[assignment]
    thickness, support = patches[rank, THICKNESS] / UNIT, patches[rank, SUPPORT]
    tilt_rad = thickness * 64 / abs(support)
    normal, points = times(row(patches, rank), 1 / UNIT), 3 * (support / 64) ** 2
    return Patch(normal, patches[rank, OFFSET] / UNIT, thickness, tilt_rad, support > 0, points)


@inline
def height_over(patch: Patch, corner: Cell, at: Vector) -> float:
    return dot(patch.normal, minus(at, corner_of(corner))) - patch.offset


@inline
def _slot(corner: Cell) -> int:
    return corner[0] + TILE_VOXELS * (corner[1] + TILE_VOXELS * corner[2])


@inline
def _share_voxel(index: VoxelIndex, rank: int, voxel: Cell, moments: Floats) -> None:
    """Adds a voxel's points to its corners within the tile. The last row of `moments` is scratch."""
    own = len(moments) - 1
    for k in range(MOMENTS):
        moments[own, k] = 0.0
    for i in range(index.first_point[rank], index.first_point[rank + 1]):
        add_moments(moments, own, point_in_voxel(index, i, voxel))
    sums = moments[own]
    terms = (sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7], sums[8], sums[9])
    for side in range(8):
        corner = (voxel[0] + (side & 1), voxel[1] + (side >> 1 & 1), voxel[2] + (side >> 2))
        if (corner[0] | corner[1] | corner[2]) & -TILE_VOXELS == 0:
            for k in range(MOMENTS):
                moments[_slot(corner), k] += terms[k]


@inline
def _write_patch(moments: Floats, corner: Cell, patches: Ints, rank: int) -> None:
    """SUPPORT is 64 times the lever that holds the normal, and is negative unless the patch is solid."""
    count = moments[_slot(corner), 0]
    centroid, normal, thickness, width = fit_plane(moments, _slot(corner))
    if count < _FEWEST_POINTS or width < _NARROWEST_VOXELS:
        thickness = SHAPELESS_VOXELS
    else:
        thickness *= math.sqrt(count / (count - 3))  # the plane's three parameters absorb some scatter
    support = min(max(64 * width * math.sqrt(count), 1.0), 32767.0)
    for axis in range(3):
        patches[rank, axis] = math.floor(normal[axis] * UNIT + 0.5)
    aside = minus(centroid, corner_of(corner))
    offset = dot(normal, aside)
    centred = dot(aside, aside) - offset**2 < _SOLID_CENTRING_VOXELS**2
    patches[rank, OFFSET] = math.floor(offset * UNIT + 0.5)
    patches[rank, THICKNESS] = thickness * UNIT
    patches[rank, SUPPORT] = support if centred and width > _SOLID_WIDTH_VOXELS and count >= _SOLID_POINTS else -support
    for k in range(MOMENTS):
        moments[_slot(corner), k] = 0.0


@kernel
def _fit_tiles(index: VoxelIndex, moments: Floats, patches: Ints) -> None:
    for tile in range(len(index.tiles.keys)):
        start = tile_start(index.tiles, tile)
        for place in range(125):  # the tile's blocks and the layer of blocks below them on each axis
            x, y, z = 4 * (place % 5 - 1), 4 * (place // 5 % 5 - 1), 4 * (place // 25 - 1)
            block = block_of(index, (start[0] + x, start[1] + y, start[2] + z))
            filled = index.blocks[block, FILLED] if block >= 0 else 0
            while filled:
                bit = lowest_bit(filled)
                filled &= filled - 1
                voxel = stepped((x, y, z), bit, 1)
                if min(voxel[0], voxel[1], voxel[2]) >= -1:
                    _share_voxel(index, rank_in_block(index, block, bit), voxel, moments)
        for block in range(tile * TILE_BLOCKS, (tile + 1) * TILE_BLOCKS):
            corners = index.blocks[block, CORNERS]
            while corners:
                bit = lowest_bit(corners)
                corners &= corners - 1
                corner = stepped(stepped((0, 0, 0), block % TILE_BLOCKS, 4), bit, 1)
                _write_patch(moments, corner, patches, rank_in_block(index, block, bit))


@inline
def flattest_patch(scales: Scales, at_m: Vector) -> Patch:
    """The patch at a point of the map, from the finest scale with points enough. Its thickness is in fine voxels."""
    patch = patch_near(scales[0], times(at_m, 1 / scales[0].voxels.voxel_m))
    if patch.thickness > SHAPELESS_VOXELS - 1e-3:
        coarse = patch_near(scales[1], times(at_m, 1 / scales[1].voxels.voxel_m))
        if coarse.thickness * _SCALE_STEP < patch.thickness:
            return Patch(coarse.normal, 0.0, coarse.thickness * _SCALE_STEP, coarse.tilt_rad, False, 0.0)
    return patch


@inline
def patch_near(surface: Surface, at: Vector) -> Patch:
    """At a place in voxels; a patch of no points if there is none."""
    rank = rank_of(surface.voxels, nearest_corner(at))
    return patch_at(surface, rank) if rank >= 0 else Patch((0.0, 0.0, 0.0), 0.0, SHAPELESS_VOXELS, 1.0, False, 0.0)
