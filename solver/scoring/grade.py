"""Grades a set of answers against ground truth."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from io_schema.predictions import DrivenGuess, Guess
from io_schema.tables import format_id, format_ids
from solver.arrays import Floats
from solver.loss import COARSE, FINE, pose_error

STEPS_SHARE = 0.25  # of Track B's loss
FULL_DRIVE_STEPS = 40


@dataclass(frozen=True)
class ScenarioGrade:
    scenario_id: str
    loss: float = 1.0
    translation_m: float | None = None  # of the heaviest guess; None without an answer
    rotation_deg: float | None = None
    fine: bool = False
    coarse: bool = False
    oracle_fine: bool = False  # true of any guess
    oracle_coarse: bool = False
    tier: str | None = None
    steps_used: int | None = None  # of the heaviest guess, on Track B


@dataclass(frozen=True)
class Summary:
    """Rates are fractions."""

    score: float
    mean_loss: float
    sr_fine: float
    sr_coarse: float
    oracle_fine: float
    oracle_coarse: float
    count: int
    answered: int


@dataclass(frozen=True)
class Grades:
    summary: Summary
    tiers: dict[str, Summary]
    scenarios: tuple[ScenarioGrade, ...]  # in the ground truth's order
    without_truth: int  # answered scenarios that the ground truth lacks; they don't count

    def as_json(self) -> dict[str, Any]:
        content = asdict(self)
        return {**content.pop("summary"), **content}


def grade(
    answers: Mapping[str, Sequence[Guess]], truth: Mapping[str, Floats], tiers: Mapping[str, str] | None = None
) -> Grades:
    guesses, tier_of = match_ids(answers, truth), match_ids(tiers or {}, truth)
    rows = tuple(grade_scenario(name, guesses.get(name, ()), pose, tier_of.get(name)) for name, pose in truth.items())
    by_tier = {tier: summarize([row for row in rows if row.tier == tier]) for tier in sorted(set(tier_of.values()))}
    return Grades(summarize(rows), by_tier, rows, len(answers) - len(guesses))


def grade_scenario(name: str, guesses: Sequence[Guess], T_map_true: Floats, tier: str | None = None) -> ScenarioGrade:
    if not guesses:
        return ScenarioGrade(name, tier=tier)
    weights = [guess.weight for guess in guesses]
    errors = pose_error([guess.T_map_base for guess in guesses], T_map_true)
    fine, coarse = errors.within(FINE), errors.within(COARSE)
    heaviest = weights.index(max(weights))
    steps = [guess.steps_used for guess in guesses if isinstance(guess, DrivenGuess)]
    losses = errors.loss
    if steps:
        losses = (1 - STEPS_SHARE) * losses + STEPS_SHARE * np.array(steps) / FULL_DRIVE_STEPS
    return ScenarioGrade(
        scenario_id=name,
        loss=float(losses @ weights) + (1 - sum(weights)),
        translation_m=float(errors.translation_m[heaviest]),
        rotation_deg=float(errors.rotation_deg[heaviest]),
        fine=bool(fine[heaviest]),
        coarse=bool(coarse[heaviest]),
        oracle_fine=bool(fine.any()),
        oracle_coarse=bool(coarse.any()),
        tier=tier,
        steps_used=steps[heaviest] if steps else None,
    )


def summarize(rows: Sequence[ScenarioGrade]) -> Summary:
    mean_loss = fmean(row.loss for row in rows)
    return Summary(
        score=100 * (1 - mean_loss),
        mean_loss=mean_loss,
        sr_fine=fmean(row.fine for row in rows),
        sr_coarse=fmean(row.coarse for row in rows),
        oracle_fine=fmean(row.oracle_fine for row in rows),
        oracle_coarse=fmean(row.oracle_coarse for row in rows),
        count=len(rows),
        answered=sum(row.translation_m is not None for row in rows),
    )


def match_ids[T](values: Mapping[str, T], ids: Collection[str]) -> dict[str, T]:
    """`values` under the spelling in `ids`. A spreadsheet turns 000014 into 14, which matches where it is unique."""
    others = [name for name in values if name not in ids]
    spellings = Counter(map(_plain_id, others))
    wanted = Counter(map(_plain_id, ids))
    loose = {_plain_id(name): name for name in others}
    fields, matched = format_ids(ids), {}
    for name in ids:
        if name in values:
            matched[name] = values[name]
        elif fields[name] != format_id(name) and fields[name] in values:
            matched[name] = values[fields[name]]
        elif spellings[plain := _plain_id(name)] == wanted[plain] == 1:
            matched[name] = values[loose[plain]]
    return matched


def _plain_id(name: str) -> str:
    return name.lstrip("0") if name.isdecimal() else format_id(name)
