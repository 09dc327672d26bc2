"""Any way up, at any height, on the move, with a narrow view, and before a mirror."""

from dataclasses import replace

import numpy as np
import pytest
from places import assert_found, assert_never_confidently_wrong, is_near, localizer_of, samples_of

from solver import Localizer, Status
from solver.errors import ScanError
from solver.lab.simulate import Simulation, build_world


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", ["room_l", "apartment", "warehouse_small", "street"])
def test_a_map_whose_axes_point_any_way(name, seed):
    simulation = Simulation(build_world(name), seed, ["any_axes"])
    samples = [simulation.sample(index, camera=False) for index in range(3)]
    assert_found(Localizer(simulation.map_points()), samples, metres=0.01)


@pytest.mark.parametrize("mounting", ["inverted", "slanted"])
@pytest.mark.parametrize("name", ["apartment", "warehouse_small", "street"])
def test_a_lidar_that_is_not_upright_and_states_no_gravity(name, mounting):
    samples = samples_of(name, 4, mounting)
    assert samples[0].scan.gravity_in_base is None
    assert_found(localizer_of(name), samples, metres=0.02, degrees=0.2)


@pytest.mark.parametrize("name", ["warehouse_small", "street"])
def test_a_sensor_high_above_the_ground(name):
    assert_found(localizer_of(name), samples_of(name, 4, "aloft"), metres=0.02, degrees=0.2)


@pytest.mark.parametrize("conditions", [("moving",), ("moving", "timed")], ids=["without times", "with times"])
@pytest.mark.parametrize("name", ["apartment", "warehouse_small", "street"])
def test_a_moving_sweep_is_answered_for_its_middle(name, conditions):
    assert_found(
        localizer_of(name), samples_of(name, 4, *conditions), metres=0.04, degrees=0.5 if "timed" in conditions else 1
    )


def test_times_say_which_moment_the_pose_is_for():
    """A drive's sweeps count their times from their start, at which the robot is 10 cm short of the middle."""
    drive = Simulation(build_world("warehouse_small")).drive(4, parked_s=0, speed_m_s=2)
    assert_found(localizer_of("warehouse_small"), drive, metres=0.03, degrees=0.3)


@pytest.mark.parametrize("value", [0, np.nan])
def test_times_that_say_nothing_are_ignored(value):
    sample = samples_of("apartment", 4)[0]
    scan = replace(sample.scan, times_s=np.full(len(sample.scan.points), value))
    assert_found(localizer_of("apartment"), [replace(sample, scan=scan)])


def test_times_that_are_not_one_for_each_point_are_refused():
    with pytest.raises(ScanError, match="times_s"):
        localizer_of("apartment").locate(replace(samples_of("apartment", 4)[0].scan, times_s=np.zeros(3)))


@pytest.mark.parametrize("conditions", [("speeding",), ("speeding", "timed")], ids=["without times", "with times"])
@pytest.mark.parametrize("name", ["warehouse_small", "street"])
def test_at_15_metres_a_second_the_answer_is_right_or_not_confident(name, conditions):
    assert_never_confidently_wrong(localizer_of(name), samples_of(name, 4, *conditions))


@pytest.mark.parametrize("name", ["apartment", "office", "warehouse_small", "street"])
def test_a_narrow_view_is_found_where_it_can_tell_and_never_confidently_wrong(name):
    samples = samples_of(name, 8, "narrow")
    results = assert_never_confidently_wrong(localizer_of(name), samples)
    assert sum(result.status == Status.CONFIDENT for result in results) >= 3
    for result, sample in zip(results, samples, strict=True):
        assert result.evidence.ties_cut or any(
            is_near(each.T_map_base, sample.T_map_base) for each in result.hypotheses
        )


@pytest.mark.parametrize("name", ["room_small", "room_l"])
def test_a_mirror_does_not_turn_a_right_pose_into_no_match(name):
    for sample in samples_of(name, 6, "mirror"):
        result = localizer_of(name).locate(sample.scan)
        assert is_near(result.T_map_base, sample.T_map_base, 0.02, 0.3)
        assert result.status != Status.NO_MATCH, result.reason
