"""What robots really feed a tracker: gaps, leaps of the odometry, a covered sensor, and poor times."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from drives import drive_of, errors_m, follow, halls, past_the_partition, story, without
from places import built, is_near, localizer_in, localizer_of, samples_of, standing_within, transform

from solver import Localizer, Prior, Status, Tolerance, Tracker
from solver.errors import ScanError, SolverError
from solver.first_step import locate_start
from solver.lab.simulate import Simulation, build_world
from solver.lab.simulate.builder import PLASTER

BAY_M, STRIDE_M = 3.0, 0.15


def changed(sample, **fields):
    return replace(sample, scan=replace(sample.scan, **fields))


def with_leap(samples, at, metres):
    shifts = [transform(shift_m=(metres * (index >= at), 0, 0)) for index in range(len(samples))]
    return [changed(each, T_odom_base=T @ each.scan.T_odom_base) for each, T in zip(samples, shifts, strict=True)]


def colonnade(b):
    b.hall(90, 4, 2.6)
    for x in np.arange(1.5, 90, BAY_M):
        b.box((x, 3.7, 0), (0.5, 0.6, 2.6), PLASTER)


@cache
def along_the_colonnade():
    """Its localizer, and a straight drive at 10 Hz in its middle, from where neither end is in range."""
    world = built(colonnade, 150)
    samples = []
    for index in range(20):
        there = standing_within(world, (42.99 + STRIDE_M * index, 1.49), (43.01 + STRIDE_M * index, 1.51))
        sample = Simulation(there, conditions=["beams16"]).sample(0, camera=False)
        points = sample.scan.points[np.linalg.norm(sample.scan.points, axis=1) < 20]
        T_odom_base = np.linalg.inv(world.T_map_world) @ sample.T_map_base
        samples.append(changed(sample, points=points, stamp_s=index / 10, T_odom_base=T_odom_base))
    return localizer_in(world), samples


@cache
def in_a_surveyed_tunnel():
    simulation = Simulation(build_world("tunnel"), conditions=["surveyed", "beams16"])
    return Localizer(simulation.map_points()), list(simulation.drive(100))


@pytest.mark.parametrize("gap_s", [2, 30])
def test_after_a_gap_without_odometry_a_like_bay_is_not_taken_for_the_robots(gap_s):
    localizer, samples = along_the_colonnade()
    samples = without(samples, "T_odom_base")
    samples[12:] = [changed(each, stamp_s=each.scan.stamp_s + gap_s) for each in samples[12:]]
    assert story(follow(Tracker(localizer, Prior.at(samples[0].T_map_base)), samples)) == "c" * 12 + "a" * 8


@pytest.mark.parametrize("bays", [1, 2])
def test_odometry_that_leaps_by_whole_bays_is_not_believed(bays):
    localizer, samples = along_the_colonnade()
    results = follow(Tracker(localizer, Prior.at(samples[0].T_map_base)), with_leap(samples, 14, bays * BAY_M))
    assert set(story(results)) == {"c"}


@pytest.mark.parametrize("metres", [2, 5])
def test_the_way_back_to_the_first_step_does_not_replay_a_leap(metres):
    samples = with_leap(past_the_partition(0.5), 3, metres)
    result, _ = locate_start(halls(), (each.scan for each in samples))
    assert result.status == Status.CONFIDENT
    assert is_near(result.T_map_base, samples[0].T_map_base, 0.02, 0.2)


def test_a_covered_sensor_does_not_cost_the_place():
    samples = list(drive_of("twin_rooms", 40, parked_s=0.2))
    cloth = np.random.default_rng(0).normal(size=(2000, 3))
    samples[20] = changed(samples[20], points=0.2 * cloth / np.linalg.norm(cloth, axis=1, keepdims=True), times_s=None)
    results = follow(Tracker(localizer_of("twin_rooms"), Prior.at(samples[0].T_map_base)), samples)
    assert story(results)[19:] == "cn" + "c" * 19


def test_times_that_are_not_numbers_cost_only_their_points():
    sample = samples_of("street", 1, "speeding", "timed")[0]
    times_s = sample.scan.times_s.copy()
    times_s[::100] = np.nan
    scans = (replace(sample.scan, times_s=each + 0.05) for each in (sample.scan.times_s, times_s))
    whole, holed = map(localizer_of("street").locate, scans)
    assert is_near(holed.T_map_base, whole.T_map_base, 0.03, 0.2)


def test_times_on_the_wall_clock_are_refused():
    scan = drive_of("lab", 20)[0].scan
    with pytest.raises(ScanError, match="count from the moment"):
        localizer_of("lab").locate(replace(scan, times_s=scan.times_s + 1.8e9))


def test_a_cloud_that_is_mostly_padding_is_followed_like_its_returns():
    samples = without(drive_of("lab", 20), "times_s")
    for index, sample in enumerate(samples[1:], 1):
        padded = np.full((100_000, 3), np.nan)
        padded[::500] = sample.scan.points[np.random.default_rng(index).choice(len(sample.scan.points), 200)]
        samples[index] = changed(sample, points=padded)
    assert np.median(errors_m(follow(Tracker(localizer_of("lab")), samples), samples)) < 0.1


def test_a_degree_is_a_tolerance_that_a_drive_can_meet():
    results = follow(Tracker(localizer_of("lab"), tolerance=Tolerance(0.1, 1)), drive_of("lab", 40, parked_s=0.2))
    assert story(results)[15:].count("c") >= 22


@pytest.mark.parametrize("tolerance", [(-1, 5), (0.5, np.nan), 0.5])
def test_a_tolerance_that_means_nothing_is_refused(tolerance):
    with pytest.raises(SolverError, match="tolerance"):
        Tracker(localizer_of("lab"), tolerance=tolerance)


@pytest.mark.parametrize("withheld", [(), ("T_odom_base",)], ids=["with odometry", "without odometry"])
def test_along_a_surveyed_tunnel_the_pose_does_not_drift(withheld):
    localizer, samples = in_a_surveyed_tunnel()
    samples = without(samples, *withheld)
    assert np.median(errors_m(follow(Tracker(localizer), samples), samples)) < 0.022


def test_a_narrow_view_does_not_drop_the_true_pose_for_being_a_little_off():
    simulation = Simulation(build_world("warehouse_small", 3), 3, ["narrow"])
    samples = list(islice(simulation.drive(120, carried_off=True), 45))
    last = follow(Tracker(Localizer(simulation.map_points())), samples)[-1]
    assert any(is_near(each.T_map_base, samples[-1].T_map_base, 1) for each in last.hypotheses)
