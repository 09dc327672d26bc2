"""Turns a method's result into the prediction that is written."""

import math
from collections.abc import Sequence

import numpy as np

from io_schema.predictions import MAX_GUESSES, EvidenceFigures, Prediction
from solver.geometry import orthonormalized
from solver.result import Evidence, Result

WEIGHT_STEPS = 1 << 20  # weights are multiples of its inverse, so they sum to exactly 1 in any order


def to_prediction(
    scenario_id: str, result: Result, *, hedge: bool = False, steps_used: int | None = None
) -> Prediction:
    probabilities = [_share(hypothesis.probability) for hypothesis in result.hypotheses]
    weights = hedged_weights(probabilities) if hedge else [1.0]
    weights += [0.0] * (len(probabilities) - len(weights))
    # The score's arccos would turn 1e-7 of rounding in a rotation into 0.02 degrees.
    poses = orthonormalized(np.array([hypothesis.T_map_base for hypothesis in result.hypotheses], np.float64))
    has_covariance = result.covariance is not None and np.isfinite(result.covariance).all()
    return Prediction.model_validate(
        {
            "scenario_id": scenario_id,
            "status": result.status.value,
            "reason": result.reason,
            "hypotheses": [
                {"weight": weight, "probability": probability, "T_map_base": pose}
                for weight, probability, pose in zip(weights, probabilities, poses.tolist(), strict=True)
            ],
            "covariance": np.asarray(result.covariance).tolist() if has_covariance else None,
            "evidence": to_figures(result.evidence),
            "steps_used": steps_used,
        }
    )


def to_figures(evidence: Evidence | None) -> EvidenceFigures | None:
    if evidence is None:
        return None
    return EvidenceFigures(
        on_map=_share(evidence.on_map),
        in_free_space=_share(evidence.in_free_space),
        unmapped=_share(evidence.unmapped),
        through=_share(evidence.through),
        log_likelihood_ratio=float(np.nan_to_num(evidence.log_likelihood_ratio)),  # JSON has no infinity
        elsewhere_probability=_share(evidence.elsewhere_probability),
        ties_cut=bool(evidence.ties_cut),
    )


def failed(scenario_id: str, reason: str) -> Prediction:
    printable = " ".join(reason.encode(errors="backslashreplace").decode().splitlines())
    return Prediction(scenario_id=scenario_id, status="failed", reason=printable, hypotheses=())


def hedged_weights(probabilities: Sequence[float]) -> list[float]:
    """Weights for the first guesses, in proportion to their probabilities."""
    total = sum(probabilities[:MAX_GUESSES]) or 1.0
    rivals = [math.floor(WEIGHT_STEPS * share / total) / WEIGHT_STEPS for share in probabilities[1:MAX_GUESSES]]
    return [1.0 - sum(rivals), *rivals]


def _share(value: float) -> float:
    """Rounding may carry a sum of shares just past 0 or 1."""
    return min(max(float(value), 0.0), 1.0)
