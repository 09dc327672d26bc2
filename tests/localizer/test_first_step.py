"""Track B: when to stop, and the way back to the first step."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from drives import halls, past_the_partition, without
from places import is_near, localizer_of, outcome, transform

from solver import Status
from solver.errors import ScanError
from solver.first_step import locate_start
from solver.lab.simulate import Simulation, build_world


def steps_of(name):
    return Simulation(build_world(name), conditions=["beams16"]).steps(0, camera=False)


def located(localizer, samples, **options):
    """Checks that the steps used are just those that were drawn."""
    drawn = []
    result, used = locate_start(localizer, (drawn.append(each) or each.scan for each in samples), **options)
    assert used == len(drawn) - 1
    return result, used, drawn[0].T_map_base


def emptied(sample):
    return replace(sample, scan=replace(sample.scan, points=np.empty((0, 3))))


@pytest.mark.parametrize("name", ["apartment", "warehouse_small"])
def test_a_first_step_that_is_clear_is_the_only_one_taken(name):
    result, used, truth = located(localizer_of(name), steps_of(name))
    assert (result.status, used) == (Status.CONFIDENT, 0)
    assert is_near(result.T_map_base, truth, 0.01, 0.1)


def test_it_goes_on_until_the_tie_is_broken_and_answers_for_the_first_step():
    samples = past_the_partition(0.5)
    result, used, truth = located(halls(), samples)
    assert 6 <= used <= 15
    assert result.status == Status.CONFIDENT, result.reason
    assert is_near(result.T_map_base, truth, 0.01, 0.1)
    assert outcome(located(halls(), samples[: used + 1])[0]) == outcome(result)


def test_the_way_back_follows_the_sweeps_and_not_the_odometrys_drift():
    samples = [
        replace(each, scan=replace(each.scan, T_odom_base=transform((0, 0, 0.3 * step), (0.02 * step, 0, 0)) @ T))
        for step, each in enumerate(past_the_partition(0.5))
        for T in [each.scan.T_odom_base]
    ]
    result, used, truth = located(halls(), samples)
    assert used >= 6
    assert is_near(result.T_map_base, truth, 0.01, 0.1)


def test_a_tie_that_no_step_breaks_is_given_up_with_both_poses_listed():
    result, used, truth = located(localizer_of("twin_rooms"), steps_of("twin_rooms"))
    assert 0 < used < 30
    assert (result.status, len(result.hypotheses)) == (Status.AMBIGUOUS, 2)
    assert any(is_near(each.T_map_base, truth, 0.02, 0.2) for each in result.hypotheses)


def test_a_lost_step_on_the_way_costs_only_itself():
    samples = [emptied(each) if step in (2, 5) else each for step, each in enumerate(past_the_partition(0.5))]
    result, _, truth = located(halls(), samples)
    assert result.status == Status.CONFIDENT, result.reason
    assert is_near(result.T_map_base, truth, 0.01, 0.1)


def test_a_lost_first_step_is_reached_by_odometry():
    first, *rest = islice(steps_of("warehouse_small"), 4)
    result, used, truth = located(localizer_of("warehouse_small"), [emptied(first), *rest])
    assert used == 1
    assert is_near(result.T_map_base, truth, 0.05, 1)


def test_without_odometry_a_lost_first_step_is_not_confident():
    first, *rest = without(islice(steps_of("warehouse_small"), 4), "T_odom_base")
    result, _, _ = located(localizer_of("warehouse_small"), [emptied(first), *rest])
    assert result.status == Status.AMBIGUOUS
    assert "way back" in result.reason


def test_without_any_time_it_stops_at_once():
    result, used, _ = located(halls(), past_the_partition(0.5), time_limit_s=0)
    assert (used, result.hurried) == (0, True)
    assert result.status != Status.CONFIDENT


@pytest.mark.parametrize("count", [0, 3])
def test_a_drive_with_no_usable_step_is_refused(count):
    with pytest.raises(ScanError, match="no step"):
        located(halls(), map(emptied, past_the_partition(0.5)[:count]))
