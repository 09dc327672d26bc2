"""Fits one sweep at a predicted pose, and knows how well this robot's sweeps usually fit this map."""

import math
from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from solver.geometry import adjoint, rigid
from solver.loss import FINE, pose_error
from solver.scan import Scan
from solver.sweep.alignment.deskew import without_motion
from solver.sweep.alignment.matching import Noise
from solver.sweep.alignment.motion import steadied
from solver.sweep.alignment.polish import Polished, polish
from solver.sweep.evidence.standing import Standing
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan, level
from solver.sweep.tracking.prediction import FIRST_TWIST_SIGMAS, Twist
from solver.sweep.tracking.track import JUST_FOUND, Fix, Track, fix, slid

SURPRISE = 0.4  # a sweep whose misfit, on its log scale, is worse than usual by this much is looked into
_SAMPLED_RETURNS = 5000


class Fitter:
    def __init__(self, place: PreparedMap, standing: Standing) -> None:
        self.place = place
        self.is_doubtful = False  # whether the last sweep fitted so poorly that the robot may have been carried off
        self._usual = math.inf  # the misfit of recent sweeps
        self.learn_from(standing)

    def learn_from(self, standing: Standing) -> None:
        """Takes the map's vertical, and the sensor's noise and height, from a search."""
        vertical = standing.T_local_level[0, :3, 2]
        self.up = max((each.up for each in self.place.verticals), key=lambda up: float(up @ vertical))
        self.noise: Noise = standing.noise
        self._height_m = standing.scan.heights_m[0]

    def sample(self, scan: Scan, T_local_lidar: Floats, size: int = 1) -> LevelledScan:
        """Of the sweep, levelled by a pose in place of gravity."""
        return level(scan, self.place.voxel_m, size * _SAMPLED_RETURNS, self.up @ T_local_lidar[:3, :3])

    def fix(self, sample: LevelledScan, predicted: Track, twist: Twist) -> Fix:
        return fix(self.place, sample, predicted, twist, self.noise, self._height_m)

    def best_fix(self, sample: LevelledScan, predictions: list[Track], twist: Twist) -> Fix:
        """While the fit is poor, it tries the next prediction, then a slide, then undoing a smear."""
        best, half_voxel_m = self.fix(sample, predictions[0], twist), self.place.voxel_m / 2
        if len(predictions) > 1 and not self.is_usual(best):
            best = min(best, self.fix(sample, predictions[1], twist), key=lambda each: each.misfit)
        if self._is_poor(best) and predictions[0].sigmas()[0] > half_voxel_m:
            nearby = slid(self.place, sample, best, predictions[0])
            if math.dist(nearby.T_local_lidar[:3, 3], best.track.T_local_lidar[:3, 3]) > half_voxel_m:
                best = _clearly_better(best, self.fix(sample, nearby, twist))
        if self._is_poor(best) and sample.times_s is None and (steady := self.steadied(sample, best.track)):
            best = _clearly_better(best, self.fix(replace(steady[0], times_s=None), steady[1], twist))
        return best

    def fix_at(self, scan: Scan, standing: Standing) -> Fix:
        """At the best pose of a search."""
        twist = adjoint(rigid(standing.scan.R_level_lidar.T)) @ standing.scan.twist
        if scan.times_s is None:  # the search may have undone a motion that the fix knows nothing of
            scan, twist = replace(scan, points=standing.scan.returns @ standing.scan.R_level_lidar), 0 * twist
        found = Track(standing.T_local_lidar, JUST_FOUND)
        return self.fix(self.sample(scan, found.T_local_lidar), found, Twist(twist, FIRST_TWIST_SIGMAS))

    def steadied(self, sample: LevelledScan, track: Track) -> tuple[LevelledScan, Track] | None:
        """For a sweep without times, if it shows a motion."""
        T_local_level = track.T_local_lidar @ rigid(sample.R_level_lidar.T)
        steady = without_motion(self.place.scales, sample, T_local_level, self.noise)
        if steady is None or not pose_error(steady[1], T_local_level).within(FINE):  # that is no smear, but a new pose
            return None
        return steady[0], Track(steady[1] @ rigid(sample.R_level_lidar), JUST_FOUND)

    def anchored(self, scan: Scan, found: Fix) -> Track:
        """Along a tunnel, a few returns hold the pose only by the map's noise, and it drifts while seeming sure.

        The polish seeks out the small things that do hold it, and knows how well. In a narrow view it is easily misled.
        """
        directions = found.beams.ends / np.linalg.norm(found.beams.ends, axis=1, keepdims=True)
        if np.linalg.norm(directions.mean(axis=0)) > 0.8:
            return found.track
        T_local_lidar = found.track.T_local_lidar
        T_local_level, covariance = self.polished(self.whole(scan, found, T_local_lidar), T_local_lidar)
        R = T_local_lidar[:3, :3]
        return found.track.corrected(R.T @ (T_local_level - T_local_lidar)[:3, 3], R.T @ covariance[:3, :3] @ R)

    def polished(self, whole: LevelledScan, T_local_lidar: Floats) -> Polished:
        return polish(self.place.scales, whole, T_local_lidar @ rigid(whole.R_level_lidar.T), self.noise)

    def whole(self, scan: Scan, found: Fix, T_local_lidar: Floats, size: int = 4) -> LevelledScan:
        """A large sample, without the motion that the fix has found."""
        whole = self.sample(scan, T_local_lidar, size)
        if found.twist is None or whole.times_s is None:
            return whole
        return steadied(whole, whole.times_s, adjoint(rigid(whole.R_level_lidar)) @ found.twist)

    def is_usual(self, found: Fix, allowed: float = SURPRISE) -> bool:
        return not self._is_surprising(found, allowed) and not found.is_foreign

    def note(self, found: Fix, allowed: float = SURPRISE) -> None:
        """A fit that is worse than usual by more than is `allowed` raises a doubt, which time or a good fit ends."""
        self.is_doubtful, surprise = self._is_surprising(found, allowed), found.misfit - self._usual
        if self.is_doubtful or surprise > SURPRISE:  # each of these has had a search, which found nothing better
            self._usual += surprise / 4
        else:  # slowly upwards, or a wrong track would teach that poor fits are usual
            self._usual += surprise / (20 if surprise > 0 else 10)

    def expect_as_good_as(self, found: Fix) -> None:
        self._usual = min(self._usual, found.misfit)

    def _is_surprising(self, found: Fix, allowed: float) -> bool:
        return self._is_poor(found) if self.is_doubtful else found.misfit > self._usual + allowed

    def _is_poor(self, found: Fix) -> bool:
        return found.misfit > self._usual + SURPRISE / 2


def _clearly_better(first: Fix, other: Fix) -> Fix:
    return other if other.misfit < first.misfit - SURPRISE / 2 else first
