"""Simulated drives: the route, the sweeps, the wheels and the IMU."""

import numpy as np
import pytest
from simulations import gaps_m, in_map, off_the_walls_m, simulated, simulated_hall

from solver.geometry import moved
from solver.lab.simulate import SimulationError
from solver.loss import pose_error


def poses_of(journey, seconds):
    return journey.T_world_base(np.arange(0, seconds, 0.1))


@pytest.mark.parametrize("name", ["corridor_loop", "warehouse_small", "sloped_floor", "street"])
def test_the_robot_waits_and_then_drives_smoothly_over_free_ground(name):
    simulation = simulated(name)
    poses = poses_of(simulation.drive(300).journey, 30)
    way_m, turn_deg = pose_error(poses[:-1], poses[1:])
    assert way_m[:9].max() < 1e-4
    assert way_m.sum() > 15
    assert way_m.max() < 0.125
    assert turn_deg.max() < 4.2
    assert np.abs(np.diff(way_m)).max() < 0.025
    bodies = simulation.world.in_map(poses[:, :3, 3])
    assert 0.45 < gaps_m(simulation.map_points(), bodies).min() <= gaps_m(simulation.map_points(), bodies).max() < 1.1


def test_a_drives_sweep_fits_the_walls_once_each_point_has_the_pose_of_its_time():
    drive = simulated_hall("beams16").drive(30, parked_s=0)
    *_, sample = drive
    scan = sample.scan
    path = drive.journey.T_world_base(scan.stamp_s + scan.times_s.astype(float))
    undone = moved(path @ scan.T_base_lidar, scan.points[:, None])[:, 0]
    assert scan.stamp_s == 2.9
    np.testing.assert_allclose(drive.journey.T_world_base(np.array([2.9]))[0], sample.T_map_base)
    assert off_the_walls_m(undone).std() < 0.021 < off_the_walls_m(in_map(sample)).std()


def test_the_odometry_drifts_a_little_and_knows_nothing_of_being_carried():
    samples = list(simulated("garage", "nonrepeating").drive(120, carried_off=True))
    true, wheels = np.array([(sample.T_map_base, sample.scan.T_odom_base) for sample in samples]).swapaxes(0, 1)
    errors_m = pose_error(*(np.linalg.inv(poses[:-1]) @ poses[1:] for poses in (true, wheels))).translation_m
    assert errors_m[59] > 10
    assert np.delete(errors_m, 59).max() < 0.02
    assert errors_m[:8].max() < 1e-4
    assert 0.005 < pose_error(true[0] @ wheels[59], true[59]).translation_m < 0.4


def test_the_imu_adds_up_to_the_motion():
    journey, times_s = simulated_hall().drive(60).journey, np.arange(0, 6, 0.005)
    poses, readings = journey.T_world_base(times_s), journey.imu(times_s)
    yaws_rad = np.unwrap(np.arctan2(poses[:, 1, 0], poses[:, 0, 0]))
    assert np.ptp(yaws_rad) > 0.2
    np.testing.assert_allclose(0.005 * readings[:, 5].cumsum(), yaws_rad - yaws_rad[0], atol=0.02)
    velocities = 0.005 * (np.einsum("nij,nj->ni", poses[:, :3, :3], readings[:, :3]) - (0, 0, 9.81)).cumsum(axis=0)
    np.testing.assert_allclose(velocities[:-1], np.diff(poses[:, :3, 3], axis=0) / 0.005, atol=0.3)


def test_track_b_steps_are_still_and_about_half_a_metre_apart():
    simulation = simulated("garage", "nonrepeating")
    samples = list(simulation.steps(0, camera=False))
    poses = np.array([sample.T_map_base for sample in samples])
    assert len(samples) == 41
    assert 14 < pose_error(poses[:-1], poses[1:]).translation_m.sum() < 20.1
    np.testing.assert_allclose(samples[0].scan.T_odom_base, np.eye(4), atol=1e-12)
    assert samples[20].scan.times_s is None
    assert np.median(gaps_m(simulation.map_points(), in_map(samples[20])[::10])) < 0.06


def test_a_seed_and_an_index_fix_a_drive():
    first, again, other = (next(simulated("room_l").drive(5, index)) for index in (0, 0, 1))
    np.testing.assert_array_equal(first.scan.points, again.scan.points)
    assert not np.allclose(first.T_map_base, other.T_map_base)


def test_conditions_of_single_scans_are_refused():
    with pytest.raises(SimulationError, match="not to drives"):
        simulated("room_l", "moving").drive(5)
