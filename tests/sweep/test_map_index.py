"""The cell table, the voxel index, its patches, rays and bit grids, against plain NumPy."""

from itertools import product

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from properties import direction, plane_points, seeds, unpacked
from scipy.spatial import KDTree

from solver.sweep.kernels.bits import COLUMNS
from solver.sweep.kernels.cells import REACH, cells_of_keys, group, label_points, table_of
from solver.sweep.kernels.vectors import MOMENTS, add_moments, fit_plane, row
from solver.sweep.maps.grids import (
    ANY,
    ANY_OR_UNMAPPED,
    BOTTOM,
    BRICK,
    BRICK_ROWS,
    DEPTH,
    START,
    UPRIGHT,
    build_pyramid,
)
from solver.sweep.maps.indexing import build_index
from solver.sweep.maps.patches import OFFSET, SHAPELESS_VOXELS, SUPPORT, THICKNESS, UNIT, coarser, fit_patches
from solver.sweep.maps.rays import _box_between, first_filled
from solver.sweep.maps.voxels import STEPS_PER_VOXEL, point_in_voxel, rank_of

VOXEL_M = 0.25
SIDES = np.array(list(product((0, 1), repeat=3)))


@numba.njit
def plane_through(points, moments):
    for i in range(len(points)):
        add_moments(moments, 0, row(points, i))
    return fit_plane(moments, 0)


@numba.njit
def look_up(index, corners, ranks, points):
    """The rank of each corner, and the points of the voxels above them."""
    count = 0
    for k in range(len(corners)):
        corner = (corners[k, 0], corners[k, 1], corners[k, 2])
        rank = ranks[k] = rank_of(index, corner)
        if rank >= 0:
            for i in range(index.first_point[rank], index.first_point[rank + 1]):
                points[count, 0], points[count, 1], points[count, 2] = point_in_voxel(index, i, corner)
                count += 1
    return count


@numba.njit
def cast(index, origin, along, end):
    return first_filled(index, origin, along, 0.0, end)


@numba.njit
def box_between(a, b):
    return _box_between(a, b)


def ranks_and_points(index, corners):
    ranks, points = np.empty(len(corners), int), np.empty(index.points.shape)
    return ranks, points[: look_up(index, np.ascontiguousarray(corners), ranks, points)]


def indexed(points):
    return build_index(lambda: iter(np.array_split(points, 3)), VOXEL_M)


def voxels_of(points):
    return np.floor(points / VOXEL_M).astype(int)


def corners_of(points):
    return np.unique((voxels_of(points)[:, None] + SIDES).reshape(-1, 3), axis=0)


def cloud(rng):
    """Fills eight tiles, on both sides of the origin, sparsely enough to leave empty blocks."""
    return rng.uniform(-4, 4, (int(rng.integers(200, 1500)), 3))


def in_order(points):
    return points[np.lexsort(points.T)]


@given(seeds, st.sampled_from([0.05, 1.0, 3000.0]))
def test_cells_are_numbered_in_the_order_in_which_they_are_met(seed, spread_m):
    points = np.random.default_rng(seed).normal(0, spread_m, (500, 3))
    labels, table = group(points, VOXEL_M)
    numbers = {}
    assert labels.tolist() == [numbers.setdefault(tuple(cell), len(numbers)) for cell in voxels_of(points)]
    assert np.array_equal(cells_of_keys(table.keys[: table.used[0]]), list(numbers))

    half = table_of(table.keys[: len(numbers) // 2].copy())
    found = np.empty_like(labels)
    label_points(half, points, 1 / VOXEL_M, False, found)
    assert np.array_equal(found, np.where(labels < len(numbers) // 2, labels, -1))


def test_points_beyond_the_reach_of_a_key_get_no_cell():
    points = np.zeros((7, 3))
    points[:, 1] = np.nan, np.inf, -1e30, REACH, -REACH, REACH - 1, 1 - REACH
    labels, table = group(points, 1.0)
    assert labels.tolist() == [-1, -1, -1, -1, -1, 0, 1]
    assert np.array_equal(cells_of_keys(table.keys[:2]), points[5:])


@given(seeds, st.sampled_from([0.0, 0.01, 0.1]), st.sampled_from([None, 0, 1, 2]))
def test_a_fitted_plane_agrees_with_the_eigenvectors(seed, noise_m, axis):
    rng = np.random.default_rng(seed)
    points = plane_points(rng, direction(rng) if axis is None else np.eye(3)[axis], 40, 1.0, noise_m) + rng.normal(
        size=3
    )
    centroid, normal, thickness, width = plane_through(points, np.zeros((1, MOMENTS)))
    variances, axes = np.linalg.eigh(np.cov(points.T, bias=True))
    assert centroid == pytest.approx(points.mean(axis=0))
    assert abs(axes[:, 0] @ normal) == pytest.approx(1, abs=1e-8)
    assert np.square([thickness, width]) == pytest.approx(variances[:2], abs=1e-7)


@settings(max_examples=10)
@given(seeds)
def test_every_point_is_found_in_its_voxel(seed):
    points = cloud(np.random.default_rng(seed))
    _, found = ranks_and_points(indexed(points), np.unique(voxels_of(points), axis=0))
    steps = np.floor(points / VOXEL_M * STEPS_PER_VOXEL)
    assert np.array_equal(in_order(found * STEPS_PER_VOXEL), in_order(steps + 0.5))


@settings(max_examples=10)
@given(seeds)
def test_corners_are_exactly_those_that_touch_a_filled_voxel(seed):
    points = cloud(np.random.default_rng(seed))
    lattice, index = np.indices((40, 40, 40)).reshape(3, -1).T - 20, indexed(points)
    ranks, _ = ranks_and_points(index, lattice)
    assert np.array_equal(lattice[ranks >= 0], corners_of(points))
    assert np.array_equal(np.sort(ranks[ranks >= 0]), np.arange(len(index.first_point) - 1))


@settings(max_examples=10)
@given(seeds)
def test_patches_recover_a_known_plane_and_its_noise(seed):
    rng, noise_m = np.random.default_rng(seed), 0.005
    normal, centre = direction(rng), rng.uniform(-1, 1, 3)
    points = plane_points(rng, normal, 15_000, 2.5, noise_m) + centre
    surface = fit_patches(indexed(points))
    corners = corners_of(points)
    heights = (corners - centre / VOXEL_M) @ normal
    inner = (np.abs(heights) < 0.5) & (np.linalg.norm(corners * VOXEL_M - centre, axis=1) < 2)
    patches = surface.patches[ranks_and_points(surface.voxels, corners[inner])[0]] / UNIT
    cosines = patches[:, :3] @ normal
    assert np.abs(cosines).min() > np.cos(np.radians(2))
    assert patches[:, OFFSET] * np.sign(cosines) == pytest.approx(-heights[inner], abs=noise_m / VOXEL_M)
    assert np.median(patches[:, THICKNESS]) * VOXEL_M == pytest.approx(noise_m, rel=0.05)
    assert surface.noise_m == pytest.approx(noise_m, rel=0.15)
    assert np.mean(patches[:, SUPPORT] > 0) > 0.7


def test_a_wire_defines_no_plane():
    patches = fit_patches(indexed(np.linspace([-3, -2, -1], [3, 2, 1], 2000))).patches
    assert patches[:, THICKNESS] / UNIT == pytest.approx(SHAPELESS_VOXELS, abs=1e-4)
    assert (patches[:, SUPPORT] < 0).all()


@settings(max_examples=10)
@given(seeds)
def test_a_ray_stops_in_the_first_filled_voxel(seed):
    rng, end = np.random.default_rng(seed), 70.0
    points = cloud(rng)
    index, voxels = indexed(points), np.unique(voxels_of(points), axis=0)
    ranks, _ = ranks_and_points(index, voxels)
    for along in [*direction(rng, 50), *np.eye(3), *-np.eye(3)]:
        origin = rng.uniform(-16, 16, 3) - along * rng.uniform(0, 60)
        with np.errstate(divide="ignore"):
            walls = (np.stack([voxels, voxels + 1]) - origin) / along
        enters, leaves = np.maximum(walls.min(axis=0).max(axis=1), 0), walls.max(axis=0).min(axis=1)
        enters[(enters > leaves) | (enters > end)] = np.inf
        first, found = enters.argmin(), cast(index, tuple(origin), tuple(along), end)
        assert found[0] == pytest.approx(enters[first], abs=1e-3)
        if np.isfinite(found[0]):
            assert found[1] == pytest.approx(leaves[first], abs=1e-3)
            assert found[2:] == (tuple(voxels[first]), ranks[first])


@given(seeds)
def test_a_box_has_the_bits_between_two_voxels_of_a_block(seed):
    rng = np.random.default_rng(seed)
    ends, voxels = rng.integers(4, size=(2, 3)), np.indices((4, 4, 4)).reshape(3, -1).T[:, ::-1]
    word = box_between(*map(tuple, ends + 4 * rng.integers(-9, 9, 3)))
    inside = ((voxels >= ends.min(axis=0)) & (voxels <= ends.max(axis=0))).all(axis=1)
    assert [word >> bit & 1 for bit in range(64)] == inside.tolist()


def pyramid_of(points, up, most_bytes=2**30):
    middle = coarser(fine := fit_patches(indexed(points)))
    return build_pyramid((fine, middle, coarser(middle)), up, most_bytes)


def slabs_of(grid, layer):
    return grid.bits.reshape(-1, 3, BRICK // COLUMNS + 1, BRICK_ROWS)[:, layer]


def bits_at(grid, layer, cells):
    x, y, z = cells.T
    brick = grid.bricks.reshape(256, 256, 3)[y // BRICK, x // BRICK].T
    above = z - brick[BOTTOM]
    slab = np.where((above >= 0) & (above < brick[DEPTH]), brick[START] + above, 0)
    return slabs_of(grid, layer)[slab, x % BRICK // COLUMNS, y % BRICK] >> (x % COLUMNS) & 1


def set_cells(grid, layer):
    """Those that each brick holds, with its copies of its neighbours' edges."""
    cells = []
    for brick in np.flatnonzero(grid.bricks[:, DEPTH]):
        start, bottom, depth = grid.bricks[brick]
        z, word, y, bit = np.nonzero(unpacked(slabs_of(grid, layer)[start : start + depth]))
        first = (np.array([brick, brick // 256]) + 128) % 256 - 128
        cells.append(np.column_stack([word * COLUMNS + bit, y, z]) + np.append(first * BRICK, bottom))
    return np.concatenate(cells)


@settings(max_examples=10)
@given(seeds, st.sampled_from([2**30, 2**20]))
def test_every_level_of_the_grids_marks_the_corners_of_every_point_and_none_far_from_them(seed, most_bytes):
    rng = np.random.default_rng(seed)
    points = np.vstack([cloud(rng) + np.array([x, 0, 0]) for x in (-24, -8, 0, 8, 16)])
    stored = (np.floor(points / VOXEL_M * STEPS_PER_VOXEL) + 0.5) * VOXEL_M / STEPS_PER_VOXEL
    pyramid = pyramid_of(points, direction(rng), most_bytes)
    in_grid = stored @ pyramid.T_grid_local[:3, :3].T + pyramid.T_grid_local[:3, 3]
    for grid in pyramid.grids:
        corners = corners_of(in_grid / grid.cell_m * VOXEL_M)
        assert bits_at(grid, ANY, corners).all()
        assert bits_at(grid, ANY_OR_UNMAPPED, corners).all()
        marked = set_cells(grid, ANY)
        assert bits_at(grid, ANY, marked).all()
        assert KDTree(corners).query(marked, p=np.inf)[0].max() <= 2
        assert len(np.unique(marked, axis=0)) < 1.2 * len(corners)


def test_walls_are_upright_and_floors_are_not():
    rng, (x, _, z) = np.random.default_rng(0), np.eye(3)
    floor, wall = plane_points(rng, z, 8000, 3, 0.002) + 0.1, plane_points(rng, x, 4000, 2, 0.002) + 5 * x + 0.1
    pyramid = pyramid_of(np.vstack([floor, wall]), z)
    T, grid = pyramid.T_grid_local, pyramid.grids[0]
    floor_bits, wall_bits = (bits_at(grid, UPRIGHT, voxels_of(part @ T[:3, :3].T + T[:3, 3])) for part in (floor, wall))
    assert wall_bits.all()
    assert floor_bits.mean() < 0.05  # its rim has too few points to tell
