"""Turns the standing of a search into a `Result`."""

import numpy as np

from solver.loss import Tolerance
from solver.prior import Prior
from solver.result import Hypothesis, Result, Status
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.polish import polish
from solver.sweep.evidence.decision import Odds, rank, status_of
from solver.sweep.evidence.standing import Standing
from solver.sweep.inquiry import in_map
from solver.sweep.maps.prepared import PreparedMap


def answer(
    place: PreparedMap, standing: Standing, prior: Prior | None, tolerance: Tolerance, clock: Stopwatch
) -> Result:
    hurried = clock.late
    odds = Odds(
        standing.T_local_level,
        standing.log_odds,
        standing.foreign,
        standing.twin,
        standing.complete,
        standing.shares,
        standing.log_likelihood,
    )
    listed, probabilities, evidence = rank(odds)
    poses = standing.T_local_level[listed]
    poses[0], covariance = polish(place.scales, standing.scan, poses[0], standing.noise, hurried)
    covariance[:3, :3] += np.eye(3) * place.rounding_m**2 / 12
    clock.lap("polish")
    T_map_base = in_map(place, standing.scan, poses)
    status, reason = status_of(odds, probabilities, evidence, covariance, tolerance)
    if status == Status.CONFIDENT and standing.by_camera:
        reason += " The camera frame ruled out the poses that the LiDAR could not."
    if prior is not None and not prior.allows(T_map_base[0]):
        status, reason = Status.NO_MATCH, "The scan does not fit where the hint says: this better pose lies outside."
    if status != Status.CONFIDENT and place.rounding_m > place.voxel_m / 8:
        reason += (
            f" The map was saved in 32-bit floats, which this far from zero round it to {place.rounding_m:g} m: "
            "save it in 64-bit floats, or subtract an origin first."
        )
    hypotheses = tuple(map(Hypothesis, T_map_base, probabilities.tolist()))
    return Result(status, hypotheses, reason, covariance, hurried, clock.seconds, evidence)
