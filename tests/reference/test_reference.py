from dataclasses import replace
from functools import partial

import numpy as np
import open3d
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solver.errors import BudgetError, MapError, ScanError
from solver.geometry import levelling, rigid
from solver.lab.simulate import Simulation, build_world
from solver.loss import pose_error
from solver.reference import Bands, Baseline, Variant
from solver.reference.correlator import Correlator
from solver.reference.floor import USUAL_HEIGHT_M, sensor_height_m
from solver.reference.frames import LevelMap, LevelScan
from solver.reference.measure import plan_bands
from solver.result import Status, Trace
from solver.scan import Scan


@pytest.fixture(scope="module")
def room():
    simulation = Simulation(build_world("room_l"))
    return simulation.map_points(), simulation.sample(0, camera=False)


def assert_close(T_map_base, T_map_true):
    error = pose_error(T_map_base, T_map_true)
    assert error.translation_m < 0.01 and error.rotation_deg < 0.1


@given(seed=st.integers(0, 999), turn=st.integers(0, 119))
def test_the_highest_peak_is_the_planted_pose_and_equals_the_direct_sum(seed, turn):
    random = np.random.default_rng(seed)
    images = random.random((2, 30, 21)) < 0.1
    correlator = Correlator(images, np.array([0.0, 1, 2]), np.array([1.0, 2]), 0.5)
    cell, yaw_rad = random.integers((30, 21)), np.radians(3 * turn)
    band, x, y = np.nonzero(images)
    seen = (x - cell[0] + 1j * (y - cell[1])) * 0.5 * np.exp(-1j * yaw_rad)
    outline = correlator.outline(np.column_stack([seen.real, seen.imag, band + 0.5]), 0.0)

    peak = correlator.peaks(outline, 20.0, 1, np.inf)

    assert peak.xy_m[0] == pytest.approx((cell + 0.5) * 0.5)
    assert peak.yaw_rad[0] == pytest.approx(yaw_rad)
    direct = images.sum(axis=(1, 2)) * (1 - images.mean(axis=(1, 2))) @ [1, 2]
    assert peak.score[0] == pytest.approx(direct, rel=1e-4)
    astray = peak._replace(xy_m=peak.xy_m + 0.5, yaw_rad=peak.yaw_rad + np.radians(6))
    assert correlator.climb(outline, astray, np.array([-6, 0, 6])).score[0] == pytest.approx(direct, rel=1e-4)


@pytest.mark.parametrize("method", [Baseline, Bands])
def test_a_scan_is_found_in_a_tilted_utm_map_with_strays_and_never_called_confident(method, room):
    points, sample = room
    up = np.array([0.0, 0.6, 0.8])
    T_utm_map = rigid(levelling(up).T, np.array([5e5, 5.4e6, 300]))
    pieces = [points @ T_utm_map[:3, :3].T + T_utm_map[:3, 3], np.array([[np.nan, 0, 0], [1e9, 0, 0]])]
    T_base_lidar = rigid(np.diag([1.0, -1, -1]), np.array([0.3, 0.1, 0.2]))  # upside down, off-centre
    returns = np.vstack([sample.scan.points * [1, -1, -1], [[np.inf, 0, 0], [0, 0, 0], [1e9, 0, 0]]])
    T_utm_base = T_utm_map @ sample.T_map_base @ rigid(np.eye(3), -T_base_lidar[:3, 3])

    scan = replace(sample.scan, points=returns, T_base_lidar=T_base_lidar)
    result = method(pieces, up).locate(scan, trace=(trace := Trace()))

    assert_close(result.T_map_base, T_utm_base)
    assert result.status == Status.AMBIGUOUS
    assert pose_error(trace.shortlist[0], T_utm_base).translation_m < 0.05
    assert pose_error(trace.proposed, T_utm_base).translation_m.min() < 0.3


@pytest.mark.parametrize("method", [Baseline, partial(Bands, variant=Variant(candidates=4))])
def test_equal_input_gives_equal_bits_however_many_threads_open3d_had(method, room):
    points, sample = room
    open3d.utility.set_max_threads(4)
    prepared = method(points)
    assert open3d.utility.get_max_threads() == 1
    assert np.array_equal(*(prepared.locate(sample.scan).T_map_base for _ in range(2)))


@pytest.mark.parametrize(
    "change", [{"coarse_to_fine": True}, {"tune_heading": True}, {"floor_band": True}, {"candidates": 4}]
)
def test_a_variant_searches_differently_and_still_finds_the_scan(change, room):
    points, sample = room
    traces = [Trace(), Trace()]
    for trace, variant in zip(traces, [{}, change], strict=True):
        result = Bands(points, variant=Variant(**{"candidates": 8, **variant})).locate(sample.scan, trace=trace)
    assert_close(result.T_map_base, sample.T_map_base)
    assert not np.array_equal(traces[0].shortlist, traces[1].shortlist)


def test_on_a_dev_like_warehouse_racks_weigh_least_and_the_ceiling_much():
    plan = plan_bands(LevelMap.of([Simulation(build_world("warehouse_dev")).map_points()], None), np.inf)
    bottoms_m, tops_m = plan.edges_m[:-1] - plan.floor.level_m, plan.edges_m[1:] - plan.floor.level_m
    floor, *weights, roof = plan.weights
    assert floor == roof == 0
    assert tops_m[-1] - bottoms_m[-1] < 0.3 and bottoms_m[-1] < 12 < tops_m[-1]
    assert tops_m[1 + np.argmin(weights)] < 5.7  # the racks' height
    assert bottoms_m[-2] == pytest.approx(10)
    assert weights[-1] > 0.8 and weights[-1] > 1.3 * min(weights)
    assert 0.2 < plan.cell_m <= plan.suppression_radius_m < 0.6


@pytest.mark.parametrize(
    ("world", "conditions", "height_m"),
    [("lab", ["beams16"], 0.7), ("garage", ["beams128"], 1.6), ("room_tiny", [], USUAL_HEIGHT_M)],
)
def test_the_sensor_height_comes_from_the_floor_returns_if_there_are_any(world, conditions, height_m):
    sample = Simulation(build_world(world), conditions=conditions).sample(0, camera=False)
    assert sensor_height_m(LevelScan.of(sample.scan).points) == pytest.approx(height_m, abs=0.03)


def test_a_pose_over_lower_ground_is_also_tried_on_that_ground():
    x, y, z = np.random.default_rng(0).uniform(0, (30, 10, 3), (60_000, 3)).T
    ground = np.column_stack([x, y, np.where(x < 10, 0, 2)])
    floor = plan_bands(LevelMap.of([ground, np.column_stack([x, 0 * y, z + 2])], None), np.inf).floor
    poses = rigid(np.array([np.eye(3)] * 2), np.array([[5.0, 5, 3], [25, 5, 3]]))
    assert floor.with_reseated(poses)[:, :3, 3] == pytest.approx(np.array([[5, 5, 3], [25, 5, 3], [5, 5, 1]]))


def test_a_memory_budget_coarsens_the_grid_of_bands():
    points = Simulation(build_world("yard")).map_points()[::10]
    free, tight = (Bands(points, None, budget).constants["grid_cell"].value for budget in (None, 222_000_000))
    assert tight > 2 * free


@pytest.mark.parametrize("method", [Baseline, Bands])
def test_what_cannot_be_solved_is_named(method, room):
    points, sample = room
    with pytest.raises(BudgetError, match=r"needs at least \d+ MB"):
        method(points, None, 1_000_000)
    with pytest.raises(MapError, match="in metres"):
        method(points * 1000)
    with pytest.raises(MapError, match="0 finite points"):
        method(np.full((100, 3), np.nan))
    prepared = method(points)
    with pytest.raises(ScanError, match="0 usable returns"):
        prepared.locate(Scan(np.zeros((100, 3))))
    assert prepared.locate(Scan(np.random.default_rng(0).uniform(-30, 30, (3000, 3)))).status == Status.NO_MATCH
    assert prepared.locate(Scan(sample.scan.points + np.array([0, 0, 500]))).status == Status.NO_MATCH
    assert prepared.locate(sample.scan, time_limit_s=0).hurried
