"""Takes one stage away from `sweep`. That holds for the whole process, so only a trial's own process may do it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from solver.arrays import Floats
from solver.geometry import UP
from solver.loss import Tolerance
from solver.sweep.evidence.contest import merged
from solver.sweep.evidence.standing import Standing
from solver.sweep.maps.verticals import Vertical

_RULED_OUT_NATS = -50.0


class Ablation(NamedTuple):
    target: str  # the stage, as its caller names it
    substitute: Callable[..., Any]  # takes the stage itself, and then the stage's arguments


def _only_best_peak(propose: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    found = propose(*arguments, **named)
    return found._replace(T_local_level=found.T_local_level[:1], ties=min(found.ties, 1))


def _first_round_alone(stage: object, place: object, standing: Standing, tolerance: Tolerance, *_: object) -> Standing:
    return merged(standing, tolerance)


def _unpolished(stage: object, scales: object, scan: object, T: Floats, *_: object) -> tuple[Floats, Floats]:
    """The covariance comes from the polish, so the pose now passes as exact."""
    return T, np.zeros((6, 6))


def _nowhere_else(odds: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """In the decision alone: the search still widens while the sweep fits poorly."""
    return odds(*arguments, **named)._replace(foreign=_RULED_OUT_NATS, twin=_RULED_OUT_NATS)


ABLATIONS = {
    "vertical": Ablation("solver.sweep.maps.prepared.any_verticals", lambda *_: [Vertical(UP, 1.0)]),
    "rivals": Ablation("solver.sweep.inquiry.propose", _only_best_peak),
    "second-look": Ablation("solver.sweep.inquiry.Inquiry._is_worth", lambda *_: False),
    "motion": Ablation("solver.sweep.inquiry.without_motion", lambda *_: None),
    "paths": Ablation("solver.sweep.evidence.contest.judge_paths", lambda *_: None),
    "rounds": Ablation("solver.sweep.inquiry.run_contest", _first_round_alone),
    "elsewhere": Ablation("solver.sweep.answer.Odds", _nowhere_else),
    "polish": Ablation("solver.sweep.answer.polish", _unpolished),
}


def without(stage: str) -> AbstractContextManager[object]:
    target, substitute = ABLATIONS[stage]
    original = resolve_name(target)
    return patch(target, lambda *arguments, **named: substitute(original, *arguments, **named))
