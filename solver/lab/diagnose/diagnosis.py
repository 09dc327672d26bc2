"""Runs a method over a data folder, and examines each answer against the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from io_schema.errors import InputError
from solver.arrays import Floats
from solver.errors import SolverError
from solver.lab.cases import Case
from solver.lab.diagnose.causes import Cause, find_cause
from solver.lab.diagnose.offset import Offset, steady_offset
from solver.loss import pose_error
from solver.result import Method, Trace
from solver.runner.loading import load_scan


@dataclass(frozen=True)
class Examined:
    scenario_id: str
    cause: Cause
    status: str
    reason: str
    true_position_m: tuple[float, ...]
    answer_position_m: tuple[float, ...] | None = None
    translation_m: float | None = None
    rotation_deg: float | None = None
    truth_rank: int | None = None
    shortlisted: int = 0
    suppressed: bool = False
    shift_m: tuple[float, ...] | None = None  # how far the refiner moved the true pose


@dataclass(frozen=True)
class Diagnosis:
    causes: dict[str, int]
    offset: Offset | None
    scenarios: tuple[Examined, ...]


def diagnose_dataset(
    method: Method, cases: Sequence[Case], *, use_camera: bool = True, on_scenario: Callable[[], object] = tuple
) -> Diagnosis:
    examined = []
    for case in cases:
        examined.append(_examine(method, case, use_camera))
        on_scenario()
    causes = {cause.value: sum(row.cause is cause for row in examined) for cause in Cause}
    return Diagnosis(causes, steady_offset(np.array([row.shift_m for row in examined if row.shift_m])), tuple(examined))


def _examine(method: Method, case: Case, use_camera: bool) -> Examined:
    scenario, T_map_true = case
    trace = Trace()
    try:
        scan = load_scan(scenario.folder, use_camera=use_camera)
        result = method.locate(scan, trace=trace)
        T_map_refined = method.refine(scan, T_map_true.copy())
    except (InputError, SolverError) as error:
        return Examined(scenario.id, Cause.FAILED, "failed", str(error), _position(T_map_true))
    finding = find_cause(result.T_map_base, trace, T_map_true)
    translation_m, rotation_deg = pose_error(result.T_map_base, T_map_true)
    return Examined(
        scenario_id=scenario.id,
        cause=finding.cause,
        status=result.status.value,
        reason=result.reason,
        true_position_m=_position(T_map_true),
        answer_position_m=_position(result.T_map_base),
        translation_m=float(translation_m),
        rotation_deg=float(rotation_deg),
        truth_rank=finding.truth_rank,
        shortlisted=len(trace.shortlist),
        suppressed=finding.suppressed,
        shift_m=_position(T_map_refined - T_map_true),
    )


def _position(pose: Floats) -> tuple[float, ...]:
    return tuple(pose[:3, 3].tolist())
