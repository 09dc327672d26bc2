"""Track B: where a drive began, from as few of its steps as are worth their cost."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.geometry import inverse, rigid, separations
from solver.localizer import Localizer
from solver.loss import FINE, PoseError
from solver.result import Hypothesis, Result, Status
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.polish import polish
from solver.sweep.answer import answer
from solver.sweep.evidence.decision import is_within
from solver.sweep.inquiry import in_map
from solver.sweep.scans.levelled import checked
from solver.sweep.tracking.prediction import Motion, wheel_motion
from solver.sweep.tracking.pursuit import Pursuit
from solver.sweep.tracking.track import SAMPLED_RETURNS, Track, levelled_by
from solver.tracker import result_of

STEP_COST = 0.25 / 40 / 0.75  # of one more step, as a share of the loss of a wrong pose


def locate_start(localizer: Localizer, steps: Iterable[Scan], time_limit_s: float | None = None) -> tuple[Result, int]:
    """The pose of a drive's first step, and the index of the last step that was drawn from `steps`."""
    clock, pursuit = Stopwatch(time_limit_s), Pursuit(localizer.place, None, FINE, eager=True)
    route: list[tuple[Scan, Motion]] = []  # the usable steps, each with the motion that led to it
    first, result, index = None, None, 0
    for index, scan in enumerate(map(checked, steps)):
        first = first or scan
        try:
            pursuit.update(scan, clock)
        except ScanError:
            continue
        route.append((replace(scan, camera=None), pursuit.motion))
        if index == 0 and pursuit.standing is not None:
            result = answer(pursuit.place, pursuit.standing, None, FINE, clock)
        else:
            result = result_of(pursuit, scan, clock)
        # The longer the steps have left a doubt, the less likely is the next to end it.
        if _expected_loss(result) / (3 * index + 2) < STEP_COST or clock.late:
            break
    if first is None or result is None:
        raise ScanError("no step of the drive can be used")
    if route[-1][0].points is not first.points:
        result = _carried_back(pursuit, result, route, first)
        clock.lap("way back")
    return replace(result, hurried=clock.late, stage_seconds=clock.seconds), index


def _expected_loss(result: Result) -> float:
    poses = np.array([each.T_map_base for each in result.hypotheses])
    probabilities = np.array([each.probability for each in result.hypotheses])
    metres, radians = separations(poses[:1], poses)
    assert result.covariance is not None
    sigmas = np.sqrt(result.covariance.diagonal().reshape(2, 3).sum(axis=1))
    loss = PoseError(metres[0] + sigmas[0], np.degrees(radians[0] + sigmas[1])).loss
    expected = float(loss @ probabilities + 1 - probabilities.sum())
    return expected if result.status == Status.CONFIDENT else math.sqrt(expected / 2)  # a slight lead often turns


def _carried_back(pursuit: Pursuit, last: Result, route: list[tuple[Scan, Motion]], first: Scan) -> Result:
    """Follows the sweeps backwards from the answer, since the odometry alone would drift."""
    place, (scan, _) = pursuit.place, route[-1]
    T_local_lidar = last.T_map_base @ scan.T_base_lidar
    T_local_lidar[:3, 3] -= place.origin
    track = pursuit.track._replace(T_local_lidar=T_local_lidar)
    for (scan, _), (_, motion) in zip(route[-2::-1], route[::-1], strict=False):
        track = pursuit.aligned(scan, track.moved(motion.reversed()))
    if scan.points is first.points:
        T_map_base, covariance = _polished(pursuit, scan, track)
    else:
        back = Motion(np.eye(4), np.eye(6))
        if scan.T_odom_base is not None and first.T_odom_base is not None:
            back = wheel_motion(scan.T_odom_base, first.T_odom_base, scan.T_base_lidar)
        T_map_base, covariance = track.moved(back).of_base(place, scan.T_base_lidar)
    T_last_first = inverse(last.T_map_base) @ T_map_base
    hypotheses = tuple(Hypothesis(each.T_map_base @ T_last_first, each.probability) for each in last.hypotheses)
    result = replace(last, hypotheses=hypotheses, covariance=covariance)
    if last.status == Status.CONFIDENT and not is_within(covariance, FINE):
        return replace(
            result, status=Status.AMBIGUOUS, reason="A later step is known, but the way back to the first is not."
        )
    return result


def _polished(pursuit: Pursuit, scan: Scan, track: Track) -> tuple[Floats, Floats]:
    """The first sweep alone is the more precise, unless it leaves some direction open."""
    place = pursuit.place
    T_tracked, tracked = track.of_base(place, scan.T_base_lidar)
    whole = levelled_by(place, scan, track.T_local_lidar, pursuit.up, 60 * SAMPLED_RETURNS)
    T_local_level, alone = polish(
        place.scales, whole, track.T_local_lidar @ rigid(whole.R_level_lidar.T), pursuit.noise
    )
    if np.trace(alone) > np.trace(tracked):
        return T_tracked, tracked
    return in_map(place, whole, T_local_level), alone
