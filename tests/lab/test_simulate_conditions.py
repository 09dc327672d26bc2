"""Maps with gaps, unusual rigs, motion and mirrors."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from simulations import HALL_M, degrees_between, gaps_m, in_map, off_the_walls_m, simulated, simulated_hall

from solver.geometry import moved
from solver.lab.simulate import Simulation, SimulationError
from solver.lab.simulate.journey import steady


def test_a_map_from_stations_is_dense_beside_them_and_has_shadows():
    even, merged = simulated("office").map_points(), simulated("office", "stations").map_points()
    _, per_cell = np.unique(np.floor(merged / 0.5), axis=0, return_counts=True)
    assert per_cell.max() > 50 * np.median(per_cell)
    assert np.mean(gaps_m(merged, even[::100]) > 0.5) > 0.1
    assert np.quantile(gaps_m(even, merged[::100]), 0.99) < 0.12


@pytest.mark.parametrize(("condition", "kept"), [("thin_part", 0.1), ("missing_part", 0.0)])
def test_a_gap_takes_one_side_of_the_place(condition, kept):
    whole, gappy = simulated_hall().map_points(), simulated_hall(condition).map_points()
    cells, cell_of = np.unique(np.floor(whole[:, :2] * 0.999), axis=0, return_inverse=True)
    shares = np.bincount(cell_of, gaps_m(gappy, whole) == 0) / np.bincount(cell_of)
    in_gap = shares < 0.5
    assert np.median(shares[~in_gap]) == 1
    assert np.median(shares[in_gap]) == pytest.approx(kept, abs=0.02)
    assert in_gap.mean() == pytest.approx(0.45, abs=0.05)
    assert np.linalg.norm(cells[in_gap].mean(axis=0) - cells[~in_gap].mean(axis=0)) > 3


def test_the_robot_stands_in_the_missing_part_too():
    simulation = simulated_hall("missing_part", "nonrepeating")
    positions = [simulation.sample(index).T_map_base[:3, 3] for index in range(20)]
    assert 0.1 < np.mean(gaps_m(simulation.map_points(), positions) > 1.5) < 0.7


@pytest.mark.parametrize("more", [(), ("any_axes",)])
def test_a_height_band_is_level_in_any_frame(more):
    simulation = simulated_hall("height_band", *more)
    heights_m = moved(np.linalg.inv(simulation.world.T_map_world), simulation.map_points())[:, 2]
    np.testing.assert_allclose([heights_m.min(), heights_m.max()], [0.3, 2.2], atol=0.01)


def test_surfaces_are_lost_whole_and_never_the_ground():
    world, sides = simulated_hall().world, []
    for seed in range(20):
        points = Simulation(world, seed, ["lost_surfaces"]).map_points()
        counts = [np.isclose(points, side).sum(axis=0) for side in (0, HALL_M)]
        sides.append(np.ravel(counts / (100 * HALL_M.prod() / HALL_M)))
    floors, others = np.array(sides)[:, 2], np.delete(sides, 2, axis=1)
    assert floors.min() > 0.9
    assert ((others < 0.01) | (others > 0.9)).all()
    assert np.mean(others < 0.01) == pytest.approx(0.3, abs=0.12)


def test_holes_are_as_wide_as_stated_and_leave_the_rest():
    whole, holed = simulated_hall().map_points(), simulated_hall("holes").map_points()
    gaps = gaps_m(holed, whole)
    assert 1.4 < gaps.max() < 3
    assert 0.6 < np.mean(gaps == 0) == len(holed) / len(whole) < 0.85


@pytest.mark.parametrize("condition", ["height_band", "lost_surfaces", "holes"])
def test_the_robot_sees_what_the_map_lacks(condition):
    whole, gappy = (simulated("room_l", *conditions).sample(0, camera=False) for conditions in ([], [condition]))
    np.testing.assert_array_equal(whole.scan.points, gappy.scan.points)


def test_any_axes_turn_the_map_and_the_truth_but_not_the_scan():
    upright, askew = (simulated("room_l", *conditions).sample(0) for conditions in ([], ["any_axes"]))
    np.testing.assert_array_equal(upright.scan.points, askew.scan.points)
    assert degrees_between(askew.T_map_base[:3, 2], [0, 0, 1]) > 20


@pytest.mark.parametrize(("condition", "least_m_s", "most_m_s"), [("moving", 0.5, 2), ("speeding", 14.9, 15.1)])
def test_a_moving_sweep_is_undone_by_its_times_about_the_true_pose(condition, least_m_s, most_m_s):
    sample = simulated_hall(condition, "timed").sample(1)
    points, times_s = sample.scan.points[::20], sample.scan.times_s[::20].astype(float)

    def misfit_m(motion):
        return off_the_walls_m(moved(sample.T_map_base @ steady(times_s, *motion), points[:, None])[:, 0])

    speed_m_s, turn_rad_s = motion = least_squares(misfit_m, [1.0, 0.0], loss="soft_l1", f_scale=0.03).x
    assert least_m_s < speed_m_s < most_m_s
    assert abs(turn_rad_s) < np.radians(40)
    assert misfit_m(motion).std() < 0.021 < misfit_m([0, 0]).std()
    np.testing.assert_allclose([times_s.min(), times_s.max()], [-0.05, 0.05], atol=0.002)


def test_times_are_stated_only_on_request():
    bare, timed = (simulated_hall("moving", *more).sample(0).scan for more in ([], ["timed"]))
    assert bare.times_s is None
    np.testing.assert_array_equal(bare.points, timed.points)


def test_a_narrow_view_spans_70_degrees():
    scan = simulated("room_l", "narrow").sample(0).scan
    bearings_deg = np.degrees(np.arctan2(scan.points[:, 1], scan.points[:, 0]))
    np.testing.assert_allclose([bearings_deg.min(), bearings_deg.max()], [-35, 35], atol=0.3)
    assert scan.pattern is None


def test_a_sensor_aloft_looks_down_from_4_to_26_m():
    simulation = simulated("yard", "aloft")
    samples = [simulation.sample(index) for index in range(12)]
    heights_m = np.array([sample.T_map_base[2, 3] for sample in samples]) - simulation.world.T_map_world[2, 3]
    assert 4 <= heights_m.min() < 10 < 20 < heights_m.max() <= 26
    assert all((sample.scan.points[:, 2] < 0).all() for sample in samples)
    assert np.median(gaps_m(simulation.map_points(), in_map(samples[0])[::10])) < 0.08
    with pytest.raises(SimulationError, match="choose a taller place"):
        simulated("room_l", "aloft").sample(0)


@pytest.mark.parametrize(("condition", "least_deg", "most_deg"), [("inverted", 175, 180), ("slanted", 50, 70)])
def test_an_uncalibrated_lidar_states_nothing(condition, least_deg, most_deg):
    sample = simulated("room_l", condition, "beams16", "no_gravity").sample(0)
    assert least_deg <= degrees_between(sample.T_map_base[:3, 2], [0, 0, 1]) <= most_deg
    assert (sample.scan.gravity_in_base, sample.scan.pattern, sample.scan.camera) == (None, None, None)
    np.testing.assert_array_equal(sample.scan.T_base_lidar, np.eye(4))


def test_a_mirror_shows_the_room_behind_its_wall():
    simulation = simulated_hall("mirror")
    returns = np.concatenate([in_map(simulation.sample(index)) for index in range(3)])
    ghosts = returns[off_the_walls_m(returns) < -0.3]
    assert 0.005 < len(ghosts) / len(returns) < 0.3
    folded = np.abs(ghosts)
    folded = np.minimum(folded, 2 * HALL_M - folded)
    assert np.abs(off_the_walls_m(folded)).max() < 0.12
    np.testing.assert_array_equal(simulation.map_points(), simulated_hall().map_points())
