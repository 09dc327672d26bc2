"""`solver bench --switch`, for the stages of `sweep`."""

import pytest
from commands import solver
from places import outcome
from simulations import simulated

from solver import Localizer
from solver.lab.bench.ablations import ABLATIONS, without
from solver.lab.bench.contenders import choose

TELLING = {
    "vertical": ("room_l", "any_axes"),
    "rivals": ("twin_rooms",),
    "second-look": ("room_l", "missing_part"),
    "motion": ("room_l", "moving"),
    "paths": ("room_l", "changed"),
    "rounds": ("twin_rooms",),
    "elsewhere": ("room_l", "missing_part"),
    "polish": ("room_l",),
}


def test_every_stage_has_a_switch():
    assert {contender.without for contender in choose((), ("sweep",))} == {None, *ABLATIONS}


@pytest.mark.parametrize("stage", ABLATIONS)
def test_taking_a_stage_away_changes_the_answers_until_it_is_back(stage):
    simulation = simulated(*TELLING[stage])
    points, scans = simulation.map_points(), [simulation.sample(index, camera=False).scan for index in range(4)]

    def outcomes():
        localizer = Localizer(points)
        return [outcome(localizer.locate(scan)) for scan in scans]

    whole = outcomes()
    with without(stage):
        assert outcomes() != whole
    assert outcomes() == whole


def test_the_table_shows_that_the_best_peak_alone_is_sure_of_a_twin():
    lines = solver("bench", "twin_rooms", "--switch", "rivals", "--count", 6).splitlines()
    whole, alone = ([*map(int, line.split()[-3:-1])] for line in lines[-2:])
    assert lines[-1].startswith("sweep, only the best peak")
    assert whole == [0, 0]
    assert min(alone) > 0
