"""Sorts one answer by the stage that lost the truth."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.loss import COARSE, FINE, pose_error
from solver.result import Trace


class Cause(StrEnum):
    SOLVED = "solved"  # the answer is within the fine tolerance
    RECALL = "recall"  # nothing on the shortlist is within the coarse tolerance
    RANKING = "ranking"  # the truth is on the shortlist, and another pose won
    REFINEMENT = "refinement"  # the right place was found, and alignment left it outside the fine tolerance
    FAILED = "failed"  # the scenario could not be used


class Finding(NamedTuple):
    cause: Cause
    truth_rank: int | None  # on the shortlist, from 1
    suppressed: bool  # the truth was proposed, and dropped before the shortlist


def find_cause(T_map_answer: Floats, trace: Trace, T_map_true: Floats) -> Finding:
    errors = pose_error(trace.shortlist, T_map_true)
    fine, coarse = errors.within(FINE), errors.within(COARSE)
    rank = int(np.argmax(fine if fine.any() else coarse)) + 1 if coarse.any() else None
    if pose_error(T_map_answer, T_map_true).within(FINE):
        return Finding(Cause.SOLVED, rank, False)
    if rank is None:
        return Finding(Cause.RECALL, None, bool(pose_error(trace.proposed, T_map_true).within(COARSE).any()))
    from_answer = pose_error(trace.shortlist, T_map_answer)
    chosen = np.argmin(
        from_answer.translation_m / FINE.translation_m + from_answer.rotation_deg / FINE.rotation_deg,
    )
    return Finding(Cause.RANKING if fine.any() and not fine[chosen] else Cause.REFINEMENT, rank, False)
