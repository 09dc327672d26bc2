"""The sharing of time, on a simulated clock."""

from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from io_schema.predictions import PredictedPose, Prediction
from solver.runner import schedule
from solver.runner.schedule import Attempt, Schedule

LEAST_S = 0.1  # what the quickest answer takes


@pytest.fixture
def simulate(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(needed_s, budget_s, sure_when_hurried=()):
        calls = []

        def attempt(index, limit_s):
            hurried = limit_s < needed_s[index]
            seconds = max(limit_s, LEAST_S) if hurried else needed_s[index]
            clock.now += seconds
            calls.append((index, hurried))
            status = "ambiguous" if hurried and index not in sure_when_hurried else "confident"
            pose = PredictedPose(weight=1, probability=0.5, T_map_base=np.eye(4).tolist())
            return Attempt(Prediction(scenario_id=str(index), status=status, hypotheses=(pose,)), seconds, hurried)

        Schedule(attempt, 1, budget_s, Event()).run(len(needed_s))
        return calls, clock.now

    return run


def test_an_ample_budget_gives_one_unhurried_pass(simulate):
    calls, _ = simulate([1, 50, 1], 3600)
    assert calls == [(0, False), (1, False), (2, False)]


@pytest.mark.parametrize("budget_s", [4, 10, 15, 29])
def test_every_scenario_is_answered_before_any_second_try(simulate, budget_s):
    calls, spent_s = simulate([1] * 30, budget_s)
    assert [index for index, _ in calls[:30]] == list(range(30))
    assert len(calls) > 30
    assert spent_s <= budget_s + 1e-9


def test_the_doubtful_come_first_and_spare_time_finishes_the_rest(simulate):
    calls, _ = simulate([5, 5] + [0.1] * 18, 40, sure_when_hurried={0})
    assert calls[:2] == [(0, True), (1, True)]
    assert calls[20:] == [(1, False), (0, False)]
