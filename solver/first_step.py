"""Track B: where a drive began, from as few of its steps as are worth their cost."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.geometry import inverse, separations
from solver.localizer import Localizer
from solver.loss import FINE, PoseError
from solver.result import Hypothesis, Result, Status
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.answer import answer, tracked_answer
from solver.sweep.evidence.decision import is_within
from solver.sweep.inquiry import in_map
from solver.sweep.scans.levelled import checked
from solver.sweep.tracking.prediction import FIRST_TWIST_SIGMAS, Motion, Twist, wheel_motion
from solver.sweep.tracking.pursuit import Pursuit
from solver.sweep.tracking.track import Track

STEP_COST = (0.25 / 40) / 0.75  # 40 steps weigh a quarter of the loss, and the pose's error the rest


class _Step(NamedTuple):
    number: int
    scan: Scan
    motions: list[Motion]  # that may have led to it


def locate_start(localizer: Localizer, steps: Iterable[Scan], time_limit_s: float | None = None) -> tuple[Result, int]:
    """The pose of a drive's first step, and the index of the last step that was drawn from `steps`."""
    place, clock = localizer.place, Stopwatch(time_limit_s)
    route: list[_Step] = []  # the usable ones
    pursuit, first, number = None, None, 0
    for number, given in enumerate(steps):
        first = first or given
        try:
            scan = checked(given)
            if pursuit is None:
                pursuit = Pursuit(place, scan, None, FINE, clock, eager=True)
            else:
                pursuit.update(scan, clock)
        except ScanError:
            continue
        route.append(_Step(number, replace(scan, camera=None), pursuit.motions))
        if number == 0:
            result = answer(place, pursuit.first_standing, None, FINE, clock)
        else:
            result = tracked_answer(pursuit, scan, clock)
        # The longer the steps have left a doubt, the less likely is the next to end it.
        if _expected_loss(result) / (3 * number + 2) < STEP_COST or clock.late:
            break
    if first is None or pursuit is None:
        raise ScanError("no step of the drive can be used")
    if route[-1].number > 0:
        result = _carried_back(pursuit, result, route, first)
        clock.lap("way back")
    return replace(result, hurried=clock.late, stage_seconds=clock.seconds), number


def _expected_loss(result: Result) -> float:
    poses = np.array([each.T_map_base for each in result.hypotheses])
    probabilities = np.array([each.probability for each in result.hypotheses])
    metres, radians = separations(poses[:1], poses)
    assert result.covariance is not None
    sigmas = np.sqrt(result.covariance.diagonal().reshape(2, 3).sum(axis=1))
    loss = PoseError(metres[0] + sigmas[0], np.degrees(radians[0] + sigmas[1])).loss
    expected = float(loss @ probabilities + 1 - probabilities.sum())
    return expected if result.status == Status.CONFIDENT else math.sqrt(expected / 2)  # a slight lead often turns


def _carried_back(pursuit: Pursuit, last: Result, route: list[_Step], first: Scan) -> Result:
    T_local_lidar = last.T_map_base @ route[-1].scan.T_base_lidar
    T_local_lidar[:3, 3] -= pursuit.place.origin
    track, fits = _followed_back(pursuit, pursuit.track._replace(T_local_lidar=T_local_lidar), route)
    scan = route[0].scan
    if route[0].number == 0:
        T_map_base, covariance = _polished(pursuit, scan, track)
    else:
        back = Motion(np.eye(4), np.eye(6))
        if scan.T_odom_base is not None and first.T_odom_base is not None:
            back = wheel_motion(scan.T_odom_base, first.T_odom_base, scan.T_base_lidar)
        T_map_base, covariance = track.moved(back).of_base(pursuit.place, scan.T_base_lidar)
    T_last_first = inverse(last.T_map_base) @ T_map_base
    hypotheses = tuple(Hypothesis(each.T_map_base @ T_last_first, each.probability) for each in last.hypotheses)
    result = replace(last, hypotheses=hypotheses, covariance=covariance)
    if last.status == Status.CONFIDENT and not (fits and is_within(covariance, FINE)):
        reason = "A later step is known, but the way back to the first is not."
        return replace(result, status=Status.AMBIGUOUS, reason=reason)
    return result


def _followed_back(pursuit: Pursuit, track: Track, route: list[_Step]) -> tuple[Track, bool]:
    """Aligns the sweeps in reverse, since the odometry alone would drift. Also says if the earliest of them fits."""
    fitter, fits = pursuit.fitter, True
    for step, later in zip(route[-2::-1], route[::-1], strict=False):
        predictions = [track.moved(motion.reversed()) for motion in later.motions]
        sample = fitter.sample(step.scan, predictions[0].T_local_lidar)
        fixes = (fitter.fix(sample, each, Twist(np.zeros(6), FIRST_TWIST_SIGMAS)) for each in predictions)
        found = min(fixes, key=lambda each: each.misfit)
        fits = not found.is_foreign
        track = found.track if fits else predictions[0]
    return track, fits


def _polished(pursuit: Pursuit, scan: Scan, track: Track) -> tuple[Floats, Floats]:
    """The first sweep alone is the more precise, unless it leaves some direction open."""
    place, fitter = pursuit.place, pursuit.fitter
    T_tracked, tracked = track.of_base(place, scan.T_base_lidar)
    whole = fitter.sample(scan, track.T_local_lidar, size=60)
    T_local_level, alone = fitter.polished(whole, track.T_local_lidar)
    T_alone = in_map(place, whole, T_local_level)
    has_slid = (
        math.dist(T_alone[:3, 3], T_tracked[:3, 3]) > 3 * math.sqrt(np.trace(tracked[:3, :3])) + place.voxel_m / 4
    )
    return (T_tracked, tracked) if has_slid or np.trace(alone) > np.trace(tracked) else (T_alone, alone)
