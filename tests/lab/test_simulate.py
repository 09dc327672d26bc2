"""The simulator's library: geometry, conditions, and the independence of map and scan."""

import numpy as np
import pytest
from simulations import degrees_between, gaps_m, in_map, simulated

from solver.geometry import moved
from solver.lab.simulate import CONDITIONS, GROUPS, WORLDS, Simulation, SimulationError, build_world
from solver.lab.simulate.builder import BLUE, WHITE, Builder
from solver.lab.simulate.mapping import sample_surfaces
from solver.lab.simulate.world import Role, unit


def test_there_are_eighteen_standard_worlds():
    assert len(GROUPS["standard"]) == 18


@pytest.mark.parametrize("name", WORLDS)
def test_a_scan_lies_on_the_map_at_its_true_pose(name):
    world = build_world(name, seed=3)
    sample = Simulation(world, seed=3).sample(0)
    returns = in_map(sample)[np.linalg.norm(sample.scan.points, axis=1) < 12][::10]
    corners = world.in_map(world.triangles)
    near = ((corners.max(axis=1) > returns.min(axis=0) - 1) & (corners.min(axis=1) < returns.max(axis=0) + 1)).all(1)
    map_points = sample_surfaces(world.only(near).unpainted().with_density(40), np.random.default_rng(0))

    assert len(sample.scan.points) > 5000
    assert gaps_m(map_points, returns).mean() < 0.1  # 40 points a square metre leave 0.08 m
    np.testing.assert_allclose(sample.T_map_base[:3, :3] @ sample.scan.gravity_in_base, [0, 0, -9.81], atol=1e-9)


def test_the_dev_warehouse_has_the_size_of_the_challenges_map():
    world = build_world("warehouse_dev").unpainted()
    np.testing.assert_allclose(np.ptp(world.in_map(world.triangles), axis=(0, 1)), [161, 98, 12], atol=0.2)
    assert world.areas_m2.sum() * world.points_per_m2 == pytest.approx(9e6, rel=0.03)


def fingerprint(simulation, map_points, scan_in_map):
    """How much nearer a scan is to its map than to another sampling of the same surfaces: 0 for an honest scan."""
    twin = Simulation(simulation.world, seed=99).map_points()
    return 1 - gaps_m(map_points, scan_in_map).mean() / gaps_m(twin, scan_in_map).mean()


FINGERPRINT_LIMIT = 0.06


@pytest.mark.parametrize("name", ["yard", "room_l"])
def test_a_scan_carries_no_fingerprint_of_the_map(name):
    simulation = simulated(name)
    returns = np.concatenate([in_map(simulation.sample(index)) for index in range(3)])
    assert abs(fingerprint(simulation, simulation.map_points(), returns)) < FINGERPRINT_LIMIT


@pytest.mark.parametrize("name", ["yard", "room_l"])
@pytest.mark.parametrize("snap_to_beams", [False, True])
def test_the_fingerprint_check_catches_a_scan_drawn_from_the_maps_points(name, snap_to_beams):
    simulation = simulated(name)
    map_points, T_map_lidar = simulation.map_points(), simulation.sample(0).T_map_base
    points = moved(np.linalg.inv(T_map_lidar), map_points)
    points = points[np.argsort(np.linalg.norm(points, axis=1))]
    ranges_m = np.linalg.norm(points, axis=1)
    angles = np.column_stack([np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2] / ranges_m)])
    step = np.radians([0.2, 2.0])
    beams, nearest = np.unique(np.round(angles / step), axis=0, return_index=True)  # a depth buffer
    azimuth, elevation = (beams * step if snap_to_beams else angles[nearest]).T
    directions = np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)[:, None]
    forged = directions * (ranges_m[nearest] + np.random.default_rng(0).normal(0, 0.02, len(nearest)))[:, None]
    forged = forged[ranges_m[nearest] < 4]  # farther out, snapping to a beam moves a point past its neighbours

    assert fingerprint(simulation, map_points, moved(T_map_lidar, forged)) > 2 * FINGERPRINT_LIMIT


def test_a_seed_fixes_everything_whatever_the_order():
    first, second, other = (Simulation(build_world("room_small", seed), seed, ["changed"]) for seed in (5, 5, 6))
    second.sample(0)
    np.testing.assert_array_equal(first.sample(1).scan.points, second.sample(1).scan.points)
    np.testing.assert_array_equal(first.map_points(), second.map_points())
    assert not np.allclose(first.sample(1).T_map_base, other.sample(1).T_map_base)


def test_the_robot_never_stands_inside_a_solid():
    b = Builder(np.random.default_rng(0))
    b.hall(12, 8, 4)
    b.box((3, 4, 0), (6, 8, 3), BLUE)
    b.cylinder((9, 4, 0), 2, 3, BLUE)
    simulation = Simulation(b.world(10), conditions=["nonrepeating"])
    xy = np.array([simulation.sample(index).T_map_base[:2, 3] for index in range(25)])
    assert xy[:, 0].min() > 6.5
    assert np.linalg.norm(xy - (9, 4), axis=1).min() > 2.5


def test_the_robot_visits_every_storey():
    simulation = simulated("storeys", "nonrepeating")
    heights = [simulation.sample(index).T_map_base[2, 3] - simulation.world.T_map_world[2, 3] for index in range(40)]
    assert {int(height // 3.3) for height in heights} == {0, 1, 2, 3, 4}


def test_a_blocked_scan_is_half_of_the_whole_one():
    whole, half = simulated("room_l").sample(0), simulated("room_l", "blocked").sample(0)
    bearings = np.sort(np.degrees(np.arctan2(half.scan.points[:, 1], half.scan.points[:, 0])))
    assert np.diff(bearings, append=bearings[0] + 360).max() == pytest.approx(180, abs=0.5)
    np.testing.assert_array_equal(whole.T_map_base, half.T_map_base)


def test_a_changed_scene_keeps_the_old_map():
    before, after = simulated("office"), simulated("office", "changed")
    map_points = after.map_points()
    np.testing.assert_array_equal(before.map_points(), map_points)
    off_the_map = [
        np.mean(gaps_m(map_points, np.concatenate([in_map(s.sample(index)) for index in range(4)])[::10]) > 0.2)
        for s in (before, after)
    ]
    assert off_the_map[0] < 0.001
    assert 0.005 < off_the_map[1] < 0.3


def test_noise_and_strays_have_their_stated_size():
    clean, noisy = (np.linalg.norm(simulated("room_l", *c).sample(0).scan.points, axis=1) for c in ([], ["noisy"]))
    errors_m = noisy - clean  # the same draws, at 6 cm and at 2 cm
    assert np.median(np.abs(errors_m)) == pytest.approx(0.6745 * 0.04, rel=0.1)
    assert np.mean(errors_m < -0.2) == pytest.approx(0.02, abs=0.006)


def test_tilt_and_gravity():
    for index in range(4):
        tilted, off = simulated("room_l", "tilted").sample(index), simulated("room_l", "gravity_off").sample(index)
        assert 4 <= degrees_between(tilted.T_map_base[:3, 2], [0, 0, 1]) <= 15
        assert degrees_between(tilted.T_map_base[:3, :3] @ tilted.scan.gravity_in_base, [0, 0, -1]) < 1e-4
        assert 2 <= degrees_between(off.T_map_base[:3, :3] @ off.scan.gravity_in_base, [0, 0, -1]) <= 4
    assert simulated("room_l", "no_gravity").sample(0).scan.gravity_in_base is None


@pytest.mark.parametrize(("conditions", "beams"), [((), 32), (("beams16",), 16), (("beams128",), 128)])
def test_a_spinning_lidar_has_the_beams_that_it_states(conditions, beams):
    scan = simulated("room_l", *conditions).sample(0).scan
    elevations = np.degrees(np.arcsin(unit(scan.points)[:, 2]))
    assert 1 + np.sum(np.diff(np.sort(elevations)) > 0.1) == scan.pattern.beams == beams
    assert elevations.max() == pytest.approx(scan.pattern.vertical_max_deg, abs=1e-3)


def test_a_non_repeating_lidar_never_shoots_the_same_way_twice():
    first, second = (simulated("room_l", "nonrepeating").sample(index).scan for index in (0, 1))
    assert first.pattern is None
    assert np.mean(gaps_m(unit(first.points), unit(second.points)) < 1e-3) < 0.05


@pytest.mark.parametrize("condition", sorted(CONDITIONS.keys() - {"aloft", "missing_part", "speeding"}))
def test_the_truth_holds_under_every_condition(condition):
    simulation = simulated("room_l", condition)
    assert np.median(gaps_m(simulation.map_points(), in_map(simulation.sample(0))[::10])) < 0.08


def test_a_surveyed_map_has_thick_walls_and_lacks_what_was_not_seen():
    b = Builder(np.random.default_rng(0))
    b.hall(10, 10, 3)
    b.box((5, 5, 0), (2, 2, 2), BLUE)
    world = b.world(100)
    clean, surveyed = (Simulation(world, conditions=c).map_points() for c in ([], ["surveyed"]))
    for points, least_m, most_m, is_complete in ((clean, 0, 1e-6, True), (surveyed, 0.015, 0.05, False)):
        wall = points[(np.abs(points - (0, 5, 1.5)) < (0.3, 4, 1)).all(axis=1)]
        assert least_m <= wall[:, 0].std() < most_m
        assert (np.abs(points - (5, 5, 0)) < 0.7).all(axis=1).any() == is_complete  # the floor under the box


def test_conditions_that_cannot_be_met_are_named():
    with pytest.raises(SimulationError, match="beams16 and beams128 exclude"):
        simulated("room_tiny", "beams16", "beams128")
    with pytest.raises(SimulationError, match="unknown condition 'fog'"):
        simulated("room_tiny", "fog")


def test_the_frame_agrees_with_the_scan_and_the_calibration():
    b = Builder(np.random.default_rng(0))
    b.hall(8, 8, 3, WHITE)
    for x, y in ((2, 2), (2, 6), (6, 2), (6, 6), (4, 4)):
        b.box((x, y, 0.5), (0.6, 0.6, 1.5), BLUE)
    simulation, seen = Simulation(b.world(10)), 0
    for index in range(4):
        sample = simulation.sample(index)
        camera, returns = sample.scan.camera, in_map(sample)
        on_a_box = (np.abs(returns - (4, 4, 1.5)) < (3.5, 3.5, 1.2)).all(axis=1)
        forward, left, up = moved(np.linalg.inv(camera.T_base_camera), sample.scan.points).T
        u, v, depth = camera.K @ [-left, -up, forward]
        u, v = np.round([u, v] / np.maximum(depth, 1e-3)).astype(int)
        inside = (depth > 0.1) & (u >= 0) & (u < 1280) & (v >= 0) & (v < 800)
        red, _, blue = camera.load_image()[v[inside], u[inside]].T
        assert np.mean((blue > 2.0 * red) == on_a_box[inside]) > 0.96
        seen += on_a_box[inside].sum()
    assert seen > 2000


def test_paint_is_in_the_frame_but_not_in_the_map():
    b = Builder(np.random.default_rng(0))
    b.hall(8, 8, 3, WHITE)
    b.level((0, 0), (8, 8), 0, BLUE, Role.PAINT)
    simulation = Simulation(b.world(50))
    red, _, blue = np.moveaxis(simulation.sample(0).scan.camera.load_image(), -1, 0)
    assert (blue > 2.0 * red).any()
    assert len(simulation.map_points()) == pytest.approx(50 * (2 * 64 + 4 * 24), rel=0.03)
