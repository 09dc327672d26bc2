"""What to do with each sweep: follow the robot, weigh the rivals, and search only when the sweep calls for it.

| the sweep                            | what follows                                                         |
|--------------------------------------|----------------------------------------------------------------------|
| fits as usual where it was predicted | the track moves on, and any rivals are weighed                       |
| fits worse than usual                | a search nearby, then everywhere; that may start a new belief        |
| fits nowhere                         | the robot is lost: the prediction carries on, and searches thin out  |
| comes after a long blind stretch     | a search, since a fit at the prediction could be a like place's      |
"""

import math
from contextlib import suppress

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.geometry import inverse, step_of
from solver.loss import Tolerance, pose_error
from solver.prior import Prior
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.evidence.camera import consult_camera
from solver.sweep.evidence.likelihood import CONTRADICTED, log_astray
from solver.sweep.evidence.standing import Standing
from solver.sweep.inquiry import FOLLOWED_NATS, MOST_LOOKS, Followed, Inquiry
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import level
from solver.sweep.tracking.belief import Belief
from solver.sweep.tracking.fitter import SURPRISE, Fitter
from solver.sweep.tracking.prediction import ADRIFT_M, Motion, Predictor
from solver.sweep.tracking.track import Fix, Track

_ANCHOR_EVERY = 4  # sweeps, while the odometry holds the pose in between
_LONGEST_WAIT = 5  # sweeps between two searches that find nothing


class Pursuit:
    """Starts from a first sweep, or raises `ScanError`. `eager` spares no work to decide at the earliest sweep."""

    belief: Belief
    track: Track  # of the belief's first pose
    _unsearched: int  # sweeps since the last search
    _unweighed: int  # sweeps since the rivals were last weighed
    _since: Floats  # (4, 4) the motion since then

    def __init__(
        self, place: PreparedMap, scan: Scan, prior: Prior | None, tolerance: Tolerance, clock: Stopwatch, eager: bool
    ) -> None:
        self.place, self.tolerance, self._eager = place, tolerance, eager
        standing = Inquiry(place, prior, tolerance, clock).run(level(scan, place.voxel_m))
        self.first_standing = consult_camera(place, standing, clock)
        self.predictor, self.fitter = Predictor(scan), Fitter(place, self.first_standing)
        self.fix: Fix | None = None  # of the last sweep, unless the robot is lost
        self.motions: list[Motion] = []  # that may have led to the last sweep: as predicted, and as followed
        self._failures = 0  # searches in a row that settled nothing
        self._adopt(scan, self.first_standing)
        self._anchor(scan, clock)

    def update(self, scan: Scan, clock: Stopwatch) -> None:
        """Raises `ScanError` for a sweep that cannot be used, and changes nothing then."""
        motions, before, was_found = self.predictor.motions(scan), self.track, self.fix is not None
        predictions = [before.moved(motion) for motion in motions]
        sample = self.fitter.sample(scan, predictions[0].T_local_lidar, 4 if self._eager else 1)
        self.motions, self.track, self.fix = motions[:1], predictions[0], None
        self._unsearched, self._unweighed = self._unsearched + 1, self._unweighed + 1
        self._since = self._since @ motions[0].T_before_now
        clock.lap("level")
        can_follow = not motions[0].is_blind and (was_found or predictions[0].sigmas()[0] < ADRIFT_M)
        twist = self.predictor.expected_twist(scan, motions[0])
        best = self.fitter.best_fix(sample, predictions, twist) if can_follow else None
        clock.lap("follow")
        is_usual = best is not None and self.fitter.is_usual(best)
        if best is not None and is_usual:
            self._accept(best)
        elif best is not None and was_found:
            self._recover(scan, predictions[0], best, clock)
        elif was_found or self._is_due(patience=1):
            self._consider(scan, self._search(scan, clock))
        is_held_by_odometry = is_usual and motions[0].is_measured and self._unsearched % _ANCHOR_EVERY != 0
        if not is_held_by_odometry:
            self._anchor(scan, clock)
        if was_found and can_follow and self.fix is not None and self._is_near(predictions):
            T_before_now = inverse(before.T_local_lidar) @ self.track.T_local_lidar
            self.predictor.learn(scan, T_before_now, self.fix.twist)
            if is_usual and not pose_error(T_before_now, motions[0].T_before_now).within(self.tolerance):
                self.motions.append(motions[0]._replace(T_before_now=T_before_now))
        if is_usual:
            self._resolve(scan, clock)
        self.predictor.advance(scan)

    def _accept(self, found: Fix, allowed: float = SURPRISE) -> None:
        self.fix, self.track = found, found.track
        self.fitter.note(found, allowed)

    def _anchor(self, scan: Scan, clock: Stopwatch) -> None:
        """Only a lone pose is worth it, and Track B polishes its answer anyway."""
        if self.fix is not None and self.fix.is_degenerate and len(self.belief.tallies) == 1 and not self._eager:
            self.track = self.fitter.anchored(scan, self.fix)
            clock.lap("polish")

    def _is_near(self, predictions: list[Track]) -> bool:
        """False after a jump to another place, from which nothing is to be learned about the robot's motion."""
        at = self.track.T_local_lidar[:3, 3]
        return any(math.dist(at, each.T_local_lidar[:3, 3]) < 2 + 5 * each.sigmas()[0] for each in predictions)

    def _is_due(self, patience: float) -> bool:
        return self._unsearched >= (0.5 if self._eager else patience) * min(self._failures, _LONGEST_WAIT)

    def _resolve(self, scan: Scan, clock: Stopwatch) -> None:
        """Weighs the rivals once the robot has moved, and less often the more there are."""
        step = step_of(self._since)
        has_moved = math.hypot(*step[:3]) + 2 * math.hypot(*step[3:]) > self.place.voxel_m
        if self.belief.is_settled or not has_moved or clock.late:
            return
        if self.belief.may_lack_the_robot and self._is_due(patience=4):
            self._consider(scan, self._search(scan, clock))
        is_due = self._unweighed > 0 and (self._eager or 3 * self._unweighed >= len(self.belief.tallies))
        if not (is_due and self.belief.complete and self.fix is not None):
            return
        track = self.track
        whole = self.fitter.whole(scan, self.fix, track.T_local_lidar, 12 if self._eager else 4)
        if whole.times_s is None and scan.stamp_s is not None:  # a smear would set exact twins apart by chance
            whole, track = self.fitter.steadied(whole, track) or (whole, track)
        self.belief, T_local_lidar = self.belief.weighed(
            self.place, whole, track.T_local_lidar, self.tolerance, self._eager
        )
        self.track, self._unweighed, self._since = self.track._replace(T_local_lidar=T_local_lidar), 0, np.eye(4)
        clock.lap("verify")

    def _recover(self, scan: Scan, predicted: Track, followed: Fix, clock: Stopwatch) -> None:
        """After a sweep that fits worse than usual: looks where the prediction allows, and then everywhere."""
        metres, radians = predicted.sigmas()
        T_map_base, _ = predicted.of_base(self.place, scan.T_base_lidar)
        expected = Prior.at(T_map_base, min(2 + 4 * metres, 30), min(30 + math.degrees(5 * radians), 180))
        fixes = [followed]
        if metres > self.place.voxel_m / 3 or radians > 0.03:  # more than the alignment has covered
            with suppress(ScanError):
                glance = Inquiry(self.place, expected, self.tolerance, clock, most_looks=1)
                near = glance.run(self.fitter.sample(scan, predicted.T_local_lidar))
                fixes.append(self.fitter.fix_at(scan, near))
                if near.log_odds[1:].max(initial=-np.inf) < -3 and self.fitter.is_usual(fixes[-1]):
                    self._accept(fixes[-1])
                    return
        known = Followed(expected, np.array([each.track.T_local_lidar for each in fixes]))
        standing = self._search(scan, clock, known if self.belief.is_settled else None)
        if standing and self.belief.is_settled and any(self._bears_out(standing, each) for each in fixes):
            allowed = SURPRISE * (1.5 if standing.is_clear(FOLLOWED_NATS) else 1)
            self._accept(self.fitter.fix_at(scan, standing), allowed)
        else:
            self._consider(scan, standing)

    def _bears_out(self, standing: Standing, found: Fix) -> bool:
        """Whether the search ends at the same pose. It may fit a smeared sweep there that the fix could not."""
        is_same = bool(pose_error(found.track.T_local_lidar, standing.T_local_lidar).within(self.tolerance))
        return is_same and (standing.foreign < 0 or not found.is_foreign)

    def _search(self, scan: Scan, clock: Stopwatch, followed: Followed | None = None) -> Standing | None:
        """Of the whole map. Once the robot has been found, the frames of map and sweep are not in doubt."""
        up_in_lidar = None
        if followed is not None and scan.gravity_in_base is None:  # even at a wrong place, a pose shows the tilt
            up_in_lidar = self.fitter.up @ followed.T_local_lidar[-1, :3, :3]
        levelled = level(scan, self.place.voxel_m, up_in_lidar=up_in_lidar)
        looks = 2 if self.belief.is_settled else MOST_LOOKS
        try:
            standing = Inquiry(self.place, None, self.tolerance, clock, most_looks=looks).run(levelled, followed)
        except ScanError:  # nothing fits even roughly
            return None
        return consult_camera(self.place, standing, clock)

    def _consider(self, scan: Scan, standing: Standing | None) -> None:
        """Starts afresh from a search, unless it has found nothing, or nothing new."""
        if standing is not None and self._is_news(standing):
            self._adopt(scan, standing)
        else:
            self._unsearched, self._failures = 0, self._failures + 1

    def _is_news(self, standing: Standing) -> bool:
        if self.fix is None:
            is_harmless = standing.log_likelihood > CONTRADICTED and not self.belief.is_settled
            return is_harmless or log_astray(standing.foreign, standing.twin) <= 0
        is_known = self.belief.holds(self.track.T_local_lidar, standing.T_local_lidar, self.tolerance)
        return not is_known or standing.is_clear()

    def _adopt(self, scan: Scan, standing: Standing) -> None:
        self.fitter.learn_from(standing)
        found = self.fitter.fix_at(scan, standing)
        self.belief = Belief.of(self.place, standing)
        self.fitter.expect_as_good_as(found)
        self._accept(found)
        if standing.foreign > 0 and found.is_foreign:
            self.fix = None
        self._unsearched = self._unweighed = 0
        self._since = np.eye(4)
        self._failures = 0 if standing.complete and standing.foreign <= 0 else self._failures + 1
        if found.twist is not None:
            self.predictor.restart_at(found.twist)
