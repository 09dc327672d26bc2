"""What to do with each sweep: follow the robot, weigh the rivals, and search only when the sweep calls for it."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from solver.errors import ScanError
from solver.geometry import adjoint, inverse, rigid, step_of
from solver.loss import Tolerance, pose_error
from solver.prior import Prior
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.deskew import without_motion
from solver.sweep.alignment.matching import Noise
from solver.sweep.alignment.motion import steadied
from solver.sweep.evidence.camera import consult_camera
from solver.sweep.evidence.likelihood import log_astray, log_foreign, support_of
from solver.sweep.evidence.standing import Standing
from solver.sweep.inquiry import FOLLOWED_NATS, MOST_LOOKS, WRONG_HINT, Followed, Inquiry
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan, level
from solver.sweep.tracking.belief import Belief
from solver.sweep.tracking.prediction import Motion, Predictor
from solver.sweep.tracking.track import JUST_FOUND, SAMPLED_RETURNS, Fix, Track, fix, levelled_by, slid

_SURPRISE = 0.4  # a sweep whose misfit, on its log scale, is worse than usual by this much is looked into
_LONGEST_WAIT = 5  # sweeps between two searches that find nothing


class Pursuit:
    """`eager` spares no work to decide at the earliest sweep."""

    def __init__(self, place: PreparedMap, prior: Prior | None, tolerance: Tolerance, eager: bool = False) -> None:
        self.place, self.tolerance, self.predictor = place, tolerance, Predictor()
        self.belief: Belief | None = None
        self.standing: Standing | None = None  # of the last search
        self.fix: Fix | None = None  # of the last sweep, unless the robot is lost
        self.is_doubtful = False  # whether that sweep fitted so poorly that the robot may have been carried off
        self.track = Track(np.eye(4), np.eye(6))
        self.motion = Motion(np.eye(4), np.zeros((6, 6)))  # as predicted for the last sweep
        self._prior, self._eager = prior, eager
        self._usual = 0.0  # the misfit of recent sweeps
        self._unsearched = self._unweighed = 0  # sweeps since the last search, and since the rivals were last weighed
        self._failures = 0  # searches in a row that settled nothing
        self._since = np.eye(4)  # the motion since the last weighing
        self.up, self.noise, self._height_m = place.verticals[0].up, Noise(0.02, 0.01), 1.0

    def update(self, scan: Scan, clock: Stopwatch) -> None:
        """Raises `ScanError` for a sweep that cannot be used, and changes nothing then."""
        if self.belief is None:
            standing = Inquiry(self.place, self._prior, self.tolerance, clock).run(level(scan, self.place.voxel_m))
            self._adopt(scan, consult_camera(self.place, standing, clock))
        else:
            self._carry_on(scan, clock)
        self.predictor.advance(scan)

    def aligned(self, scan: Scan, predicted: Track) -> Track:
        """Any track with any sweep, apart from the pursuit. It stays as predicted unless the sweep fits."""
        found = fix(self.place, self._sample(scan, predicted), predicted, np.zeros(6), self.noise, self._height_m)
        return predicted if self._is_foreign(found) else found.track

    def _carry_on(self, scan: Scan, clock: Stopwatch) -> None:
        wheels, habit = self.predictor.by_odometry(scan), self.predictor.by_habit(scan)
        motions = [wheels, habit] if wheels is not None and self.predictor.trusts_odometry else [habit]
        before, was_found = self.track, self.fix is not None
        predicted = before.moved(motions[0])
        sample = self._sample(scan, predicted, 4 if self._eager else 1)
        self.motion, self.track, self.fix = motions[0], predicted, None
        self._unsearched, self._unweighed = self._unsearched + 1, self._unweighed + 1
        self._since = self._since @ motions[0].T_before_now
        clock.lap("level")
        best = self._followed(sample, [before.moved(motion) for motion in motions]) if was_found else None
        clock.lap("follow")
        if best is not None and self._is_usual(best):
            self._accept(best)
            self._resolve(scan, clock)
        elif best is not None:
            self._recover(scan, predicted, best, clock)
        elif self._is_due(patience=1):
            self._look_again(scan, clock)
        if was_found and self.fix is not None and self._is_near(predicted, before.moved(habit)):
            self.predictor.learn(scan, inverse(before.T_local_lidar) @ self.track.T_local_lidar, self.fix.twist)

    def _sample(self, scan: Scan, track: Track, size: int = 1) -> LevelledScan:
        return levelled_by(self.place, scan, track.T_local_lidar, self.up, size * SAMPLED_RETURNS)

    def _fix(self, sample: LevelledScan, predicted: Track) -> Fix:
        return fix(self.place, sample, predicted, self.predictor.twist, self.noise, self._height_m)

    def _followed(self, sample: LevelledScan, predictions: list[Track]) -> Fix:
        """The best fix. While that is poor, it tries the next prediction, then a slide, then undoing a smear."""
        best = self._fix(sample, predictions[0])
        if len(predictions) > 1 and not self._is_usual(best):
            best = min(best, self._fix(sample, predictions[1]), key=lambda each: each.misfit)
        if self._is_poor(best) and predictions[0].sigmas()[0] > self.place.voxel_m / 2:
            nearby = slid(self.place, sample, best, predictions[0])
            if math.dist(nearby.T_local_lidar[:3, 3], best.track.T_local_lidar[:3, 3]) > self.place.voxel_m / 2:
                best = _clearly_better(best, self._fix(sample, nearby))
        if self._is_poor(best) and sample.times_s is None and (steady := self._steadied(sample, best.track)):
            best = _clearly_better(best, self._fix(replace(steady[0], times_s=None), steady[1]))
        return best

    def _steadied(self, sample: LevelledScan, track: Track) -> tuple[LevelledScan, Track] | None:
        """For a sweep without times, if it shows a motion."""
        T_level_lidar = rigid(sample.R_level_lidar)
        steady = without_motion(self.place.scales, sample, track.T_local_lidar @ T_level_lidar.T, self.noise)
        return steady and (steady[0], Track(steady[1] @ T_level_lidar, JUST_FOUND))

    def _is_poor(self, found: Fix) -> bool:
        return found.misfit > self._usual + _SURPRISE / 2

    def _is_near(self, *predictions: Track) -> bool:
        """False after a jump to another place, from which nothing is to be learned about the robot's motion."""
        at = self.track.T_local_lidar[:3, 3]
        return any(math.dist(at, each.T_local_lidar[:3, 3]) < 2 + 5 * each.sigmas()[0] for each in predictions)

    def _is_usual(self, found: Fix) -> bool:
        return found.misfit < self._usual + _SURPRISE / (1 + self.is_doubtful) and not self._is_foreign(found)

    @staticmethod
    def _is_foreign(found: Fix) -> bool:
        """Whether the sweep fits so poorly that not even an unbroken track outweighs it."""
        if found.assessment.log_likelihood[0] > math.log(WRONG_HINT):
            return False
        kind = found.assessment.verdicts.kind
        support = support_of(found.beams, kind[0], kind[:0])
        return log_foreign(found.assessment.tallies[0], support) > -math.log(WRONG_HINT) / 2

    def _accept(self, found: Fix, allowed: float = _SURPRISE) -> None:
        """A fit that is worse than usual by more than is `allowed` raises a doubt, which time or a good fit ends."""
        self.fix, self.track, surprise = found, found.track, found.misfit - self._usual
        self.is_doubtful = surprise > (_SURPRISE / 2 if self.is_doubtful else allowed)
        # A wrong track must not teach that poor fits are usual, unless search after search finds nothing better.
        self._usual += surprise * (0.25 if self.is_doubtful or surprise > _SURPRISE else 0.05 if surprise > 0 else 0.1)

    def _is_due(self, patience: float) -> bool:
        return self._unsearched >= (0.5 if self._eager else patience) * min(self._failures, _LONGEST_WAIT)

    def _resolve(self, scan: Scan, clock: Stopwatch) -> None:
        """Weighs the rivals once the robot has moved, and less often the more there are."""
        assert self.belief is not None and self.fix is not None
        step = step_of(self._since)
        has_moved = math.hypot(*step[:3]) + 2 * math.hypot(*step[3:]) > self.place.voxel_m
        if self.belief.is_settled or not has_moved or clock.late:
            return
        if self.belief.may_lack_the_robot and self._is_due(patience=4):
            self._look_again(scan, clock)
        is_due = self._unweighed > 0 and (self._eager or 3 * self._unweighed >= len(self.belief.tallies))
        if not (is_due and self.belief.complete):
            return
        whole, track = self._sample(scan, self.track, 12 if self._eager else 4), self.track
        if self.fix.twist is not None and whole.times_s is not None:
            whole = steadied(whole, whole.times_s, adjoint(rigid(whole.R_level_lidar)) @ self.fix.twist)
        elif scan.stamp_s is not None:  # a smear would set exact twins apart by chance
            whole, track = self._steadied(whole, track) or (whole, track)
        self.belief, T_local_lidar = self.belief.weighed(self.place, whole, track.T_local_lidar, self.tolerance)
        self.track, self._unweighed, self._since = self.track._replace(T_local_lidar=T_local_lidar), 0, np.eye(4)
        clock.lap("verify")

    def _recover(self, scan: Scan, predicted: Track, followed: Fix, clock: Stopwatch) -> None:
        """After a sweep that fits worse than usual: looks where the prediction allows, and then everywhere."""
        assert self.belief is not None
        metres, radians = predicted.sigmas()
        T_map_base, _ = predicted.of_base(self.place, scan.T_base_lidar)
        expected = Prior.at(T_map_base, min(2 + 4 * metres, 30), min(30 + math.degrees(5 * radians), 180))
        fixes = [followed]
        if metres > self.place.voxel_m / 3 or radians > 0.03:  # more than the alignment has covered
            sample = self._sample(scan, predicted)
            with suppress(ScanError):
                near = Inquiry(self.place, expected, self.tolerance, clock, most_looks=1).run(sample)
                fixes.append(self._fix_at(scan, near))
                if near.log_odds[1:].max(initial=-np.inf) < -3 and self._is_usual(fixes[-1]):
                    self._accept(fixes[-1])
                    return
        if not self.belief.is_settled:
            self._look_again(scan, clock)
            return
        known = Followed(expected, np.array([each.track.T_local_lidar for each in fixes]))
        standing = self._search(scan, clock, known)
        if standing is None or not any(self._bears_out(standing, each) for each in fixes):
            self._consider(scan, standing)
            return
        self._accept(self._fix_at(scan, standing), _SURPRISE * (1.5 if standing.is_clear(FOLLOWED_NATS) else 1))

    def _look_again(self, scan: Scan, clock: Stopwatch) -> None:
        self._consider(scan, self._search(scan, clock))

    def _consider(self, scan: Scan, standing: Standing | None) -> None:
        """Starts afresh from a search, unless it has found nothing, or nothing new."""
        assert self.belief is not None
        if standing is None:
            is_futile = True
        elif self.fix is None:
            is_futile = log_astray(standing.foreign, standing.twin) > 0
        else:
            is_known = self.belief.holds(self.track.T_local_lidar, standing.T_local_lidar, self.tolerance)
            is_futile = is_known and not standing.is_clear()
        if standing is None or is_futile:
            self._unsearched, self._failures = 0, self._failures + 1
        else:
            self._adopt(scan, standing)

    def _bears_out(self, standing: Standing, found: Fix) -> bool:
        """Whether the search ends at the same pose. It may fit a smeared sweep there that the fix could not."""
        is_same = bool(pose_error(found.track.T_local_lidar, standing.T_local_lidar).within(self.tolerance))
        return is_same and (standing.foreign < 0 or not self._is_foreign(found))

    def _search(self, scan: Scan, clock: Stopwatch, followed: Followed | None = None) -> Standing | None:
        """Of the whole map. Once the robot has been found, the frames of map and sweep are not in doubt."""
        assert self.belief is not None
        inquiry = Inquiry(
            self.place, None, self.tolerance, clock, most_looks=2 if self.belief.is_settled else MOST_LOOKS
        )
        up_in_lidar = None
        if followed is not None and scan.gravity_in_base is None:  # even at a wrong place, a pose shows the tilt
            up_in_lidar = self.up @ followed.T_local_lidar[-1, :3, :3]
        levelled = level(scan, self.place.voxel_m, up_in_lidar=up_in_lidar)
        try:
            return consult_camera(self.place, inquiry.run(levelled, followed), clock)
        except ScanError:  # nothing fits even roughly
            return None

    def _fix_at(self, scan: Scan, standing: Standing) -> Fix:
        T_local_lidar = standing.T_local_lidar
        if scan.times_s is None:  # the search may have undone a motion that the fix knows nothing of
            scan = replace(scan, points=standing.scan.returns @ standing.scan.R_level_lidar)
        sample = levelled_by(self.place, scan, T_local_lidar, self.up, SAMPLED_RETURNS)
        twist = adjoint(rigid(standing.scan.R_level_lidar.T)) @ standing.scan.twist * (scan.times_s is not None)
        return fix(self.place, sample, Track(T_local_lidar, JUST_FOUND), twist, self.noise, self._height_m)

    def _adopt(self, scan: Scan, standing: Standing) -> None:
        vertical = standing.T_local_level[0, :3, 2]
        self.up = max((each.up for each in self.place.verticals), key=lambda up: float(up @ vertical))
        self.noise, self._height_m = standing.noise, standing.scan.heights_m[0]
        found = self._fix_at(scan, standing)
        self._usual = found.misfit if self.belief is None else min(self._usual, found.misfit)
        self.standing, self.belief = standing, Belief.of(self.place, standing)
        is_lost = standing.foreign > 0 and self._is_foreign(found)
        self._accept(found)
        if is_lost:
            self.fix = None
        self._unsearched, self._unweighed, self._since = 0, 0, np.eye(4)
        self._failures = self._failures + 1 if is_lost or not standing.complete or standing.foreign > 0 else 0
        if found.twist is not None:
            self.predictor.twist = found.twist


def _clearly_better(first: Fix, other: Fix) -> Fix:
    return other if other.misfit < first.misfit - _SURPRISE / 2 else first
