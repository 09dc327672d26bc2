"""The sweep's counting and splitting, suppression and the alignment step, against plain NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from properties import packed, seeds, unpacked
from scipy.spatial.transform import Rotation

from solver.geometry import about_z, rigid
from solver.sweep.alignment.steps import take_step
from solver.sweep.kernels.bits import COLUMNS, ROWS
from solver.sweep.maps.grids import BRICK, BRICK_ROWS, Grid
from solver.sweep.search.lanes import BATCH, Probes, Tiles, Work, sweep_tiles
from solver.sweep.search.probes import scratch
from solver.sweep.search.suppression import distinct
from solver.sweep.search.survivors import CHILDREN_PER_TILE, split_tiles
from solver.sweep.search.sweep import _Limits, _sweep_level

CELLS = (170, 150, 6)  # more than one brick each way


def blank_tiles(count):
    view, misses = np.zeros((2, count), np.int64)
    return Tiles(view, np.zeros((count, 3), np.int64), np.zeros((count, ROWS), np.uint32), misses)


def grid_of(filled):
    """The (layer, x, y, z) flags as nine bricks, the first of which begins a brick before the origin."""
    padded = np.pad(filled, [(0, 0), (BRICK, BRICK), (BRICK, BRICK), (0, 0)]).transpose(3, 0, 2, 1)
    bricks, slabs = np.zeros((256, 256, 3), np.int32), []
    for y, x in np.ndindex(3, 3):
        bricks[y - 1, x - 1] = 1 + CELLS[2] * len(slabs), 0, CELLS[2]
        flags = padded[..., y * BRICK :, x * BRICK :][..., :BRICK_ROWS, : BRICK + COLUMNS]
        slabs.append(packed(flags.reshape(*flags.shape[:3], -1, COLUMNS).copy()).swapaxes(2, 3))
    bits = np.concatenate([0 * slabs[0][:1], *slabs]).ravel()
    return Grid(1.0, bricks.reshape(-1, 3), bits, np.empty((0, 3), np.int64))


def random_sweep(rng, count):
    """A random grid, probes that also reach beyond it, and each lane's misses counted one by one."""
    filled = rng.random((3, *CELLS)) < 0.7
    probes = Probes(rng.normal(0, (25, 25, 2), (count, 3)), rng.integers(3, size=count), np.ones(count // BATCH))
    views = rigid(about_z(rng.uniform(0, 7, 3)), rng.random((3, 3)))[:, :3].copy()
    first_cell, masks = rng.integers((-3, -3, 0), (150, 140, 5), (4, 3)), packed(rng.random((4, ROWS, COLUMNS)) < 0.5)
    work = Work(views, np.tile([0, 4], (3, 1)), first_cell, masks)

    misses = np.zeros((3, 4, ROWS, COLUMNS), int)
    rows, columns = np.indices((ROWS, COLUMNS))
    centres = np.stack([columns, rows, 0 * rows], axis=-1) + first_cell[:, None, None] + 0.5
    for view, T in enumerate(views):
        at = np.rint(centres[..., None, :] + probes.points @ T[:, :3].T + T[:, 3]).astype(int)
        inside = ((at >= 0) & (at < CELLS)).all(axis=-1)
        misses[view] = count - (filled[probes.layers, *np.moveaxis(at % CELLS, -1, 0)] & inside).sum(axis=-1)
    return grid_of(filled), probes, work, np.where(unpacked(masks), misses, count + 1).reshape(-1, ROWS, COLUMNS)


def swept(grid, probes, work, most_misses, slack, room):
    bounds, cursor, parts = np.array([most_misses, slack]), np.array([0, 0, 0, len(work.views)]), []
    while cursor[0] < cursor[3]:
        out, cursor[2] = blank_tiles(room), 0
        sweep_tiles(grid, probes, work, bounds, cursor, out, *scratch(probes))
        parts.append([column[: cursor[2]] for column in out])
    return Tiles(*map(np.concatenate, zip(*parts, strict=True)))


@settings(max_examples=10)
@given(seeds, st.sampled_from([8, 64]), st.sampled_from([1, 5, 20]))
@example(0, 248, 20)
def test_the_sweep_keeps_exactly_the_lanes_that_a_naive_count_keeps(seed, count, room):
    grid, probes, work, misses = random_sweep(np.random.default_rng(seed), count)
    least = misses.min(axis=(1, 2))
    bound = int(np.quantile(least, 0.8))
    tiles, kept = swept(grid, probes, work, bound, count, room), np.flatnonzero(least <= bound)
    assert np.array_equal(tiles.view_number, kept // 4)
    assert np.array_equal(tiles.first_cell, work.first_cell[kept % 4])
    assert np.array_equal(tiles.misses, least[kept])
    assert np.array_equal(unpacked(tiles.masks), misses[kept] <= bound)


@settings(max_examples=10)
@given(seeds, st.integers(0, 6))
def test_the_sweep_drops_only_what_trails_the_best_so_far_by_more_than_a_quarter_and_the_slack(seed, slack):
    grid, probes, work, misses = random_sweep(np.random.default_rng(seed), 64)
    least = misses.min(axis=(1, 2))
    tiles = swept(grid, probes, work, 64, slack, 20)
    assert np.array_equal(tiles.misses, least[least <= np.minimum.accumulate(least) * 5 // 4 + slack])


def test_a_level_on_which_every_tile_ties_keeps_some_and_says_that_it_cut_the_rest():
    grid, probes, work, _ = random_sweep(np.random.default_rng(0), 64)
    work = work._replace(views=np.repeat(work.views, 20, axis=0), runs=np.repeat(work.runs, 20, axis=0))
    limits = _Limits(deadline=np.inf, rival_misses=1.0, tiles=2, tied_tiles=8, finest_m=1.0)
    tiles, complete = _sweep_level(grid._replace(bits=~(0 * grid.bits)), probes, work, limits)
    assert (tiles.misses.tolist(), complete) == ([0] * 8, False)


@given(seeds, st.sampled_from([0.0, 0.01, 0.3, 1.0]))
def test_split_tiles_cover_every_live_lane_and_one_fine_cell_around_it(seed, share):
    rng = np.random.default_rng(seed)
    live = rng.random((ROWS, COLUMNS)) < share
    live[rng.integers(ROWS), rng.integers(COLUMNS)] = True
    parent, children, runs = blank_tiles(1), blank_tiles(CHILDREN_PER_TILE + 1), np.empty((1, 2), np.int64)
    parent.first_cell[0], parent.masks[0] = rng.integers(-50, 50, 3), packed(live)
    count = split_tiles(parent, runs, children.first_cell, children.masks)
    assert runs.tolist() == [[0, count]]
    assert count <= CHILDREN_PER_TILE

    def cells(tiles):
        tile, y, x = np.nonzero(unpacked(tiles.masks))
        return tiles.first_cell[tile] + np.column_stack([x, y, 0 * x])

    around = np.indices((4, 4, 2)).reshape(3, -1).T - (1, 1, 0)
    wanted = np.unique((2 * cells(parent)[:, None] + around).reshape(-1, 3), axis=0)
    assert sorted(cells(Tiles(*(column[:count] for column in children))).tolist()) == wanted.tolist()


@given(seeds, st.integers(1, 60), st.integers(0, 60), st.integers(0, 60))
def test_suppression_keeps_each_pose_that_has_no_better_one_nearby(seed, most, sure, limit):
    rng, radius_m, angle_rad = np.random.default_rng(seed), 1.0, 0.5
    turns, places = Rotation.from_rotvec(rng.normal(0, 0.25, (60, 3))), rng.normal(0, 0.5, (60, 3))
    near = np.linalg.norm(places[:, None] - places, axis=2) < radius_m
    near &= 2 * np.arccos(np.minimum(np.abs(turns.as_quat() @ turns.as_quat().T), 1)) < angle_rad
    kept = []
    for i in range(60):
        if not near[i, kept].any() and (len(kept) < most or (i < sure and len(kept) < limit)):
            kept.append(i)
    assert distinct(rigid(turns.as_matrix(), places), radius_m, angle_rad, most, sure, limit).tolist() == kept


@given(seeds)
def test_a_step_solves_the_normal_equations_and_turns_about_the_sensor(seed):
    rng, damping_m, reach_m = np.random.default_rng(seed), 0.3, 8.0
    jacobian = rng.normal(0, 30, (20, 6))
    system = jacobian.T @ np.column_stack([jacobian, rng.normal(0, 5, 20)])
    step = np.linalg.solve(system[:, :6] + np.diag(np.repeat([1, reach_m**2], 3) / damping_m**2), system[:, 6])
    before = rigid(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(0, 50, 3))
    T = before.copy()
    moved_m = take_step(system, damping_m, reach_m, T)
    turn = Rotation.from_quat([*step[3:] / 2, 1]).as_matrix()
    assert_allclose(T, rigid(turn @ before[:3, :3], before[:3, 3] + step[:3]), atol=1e-10)
    assert moved_m == pytest.approx(np.linalg.norm(step[:3]) + reach_m * np.linalg.norm(step[3:]))


def test_a_step_stays_still_in_directions_that_nothing_constrains():
    system, T = np.zeros((6, 7)), np.eye(4)
    system[2, 2], system[2, 6] = 1e8, 1e7
    take_step(system, 0.3, 8.0, T)
    assert_allclose(T, rigid(np.eye(3), np.array([0, 0, 0.1])), atol=1e-6)
