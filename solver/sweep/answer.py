"""Turns the standing of a search, or the belief of a tracker, into a `Result`."""

import numpy as np

from solver.geometry import inverse
from solver.loss import Tolerance
from solver.prior import Prior
from solver.result import Hypothesis, Result, Status
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.polish import polish
from solver.sweep.evidence.beams import shares_of
from solver.sweep.evidence.decision import Odds, rank, status_of
from solver.sweep.evidence.standing import Standing
from solver.sweep.inquiry import in_map
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.tracking.pursuit import Pursuit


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
    status, reason = status_of(odds, probabilities, evidence, covariance, tolerance, hurried)
    if status == Status.CONFIDENT and standing.by_camera:
        reason += " The camera frame ruled out the poses that the LiDAR could not."
    if prior is not None and not prior.allows(T_map_base[0]):
        status, reason = Status.NO_MATCH, "The scan does not fit where the hint says: this better pose lies outside."
    reason += _on_rounding(place, status)
    hypotheses = tuple(map(Hypothesis, T_map_base, probabilities.tolist()))
    return Result(status, hypotheses, reason, covariance, hurried, clock.seconds, evidence)


def tracked_answer(pursuit: Pursuit, scan: Scan, clock: Stopwatch) -> Result:
    place, belief, found = pursuit.place, pursuit.belief, pursuit.fix
    T_map_base, covariance = pursuit.track.of_base(place, scan.T_base_lidar)
    if found is None:
        reason = "The sweep was not found on the map; the pose is carried on from the last that was."
        return Result(Status.NO_MATCH, (Hypothesis(T_map_base, 0.0),), reason, covariance, False, clock.seconds)
    poses = belief.T_rival_first @ (pursuit.track.T_local_lidar @ inverse(scan.T_base_lidar))
    poses[:, :3, 3] += place.origin
    shares, log_likelihood = shares_of(found.assessment.verdicts.kind[0]), found.assessment.log_likelihood[0]
    twin = max(belief.twin, 0.0) if pursuit.fitter.is_doubtful else belief.twin
    odds = Odds(poses, belief.log_odds, belief.foreign, twin, belief.complete, shares, log_likelihood)
    listed, probabilities, evidence = rank(odds)
    status, reason = status_of(odds, probabilities, evidence, covariance, pursuit.tolerance)
    hypotheses = tuple(map(Hypothesis, poses[listed], probabilities.tolist()))
    reason += _on_rounding(place, status)
    return Result(status, hypotheses, reason, covariance, clock.late, clock.seconds, evidence)


def _on_rounding(place: PreparedMap, status: Status) -> str:
    if status == Status.CONFIDENT or place.rounding_m <= place.voxel_m / 8:
        return ""
    return (
        f" The map was saved in 32-bit floats, which this far from zero round it to {place.rounding_m:g} m: "
        "save it in 64-bit floats, or subtract an origin first."
    )
