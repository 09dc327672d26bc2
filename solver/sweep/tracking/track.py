"""One pose with its covariance, carried on by a motion and aligned with the next sweep."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import adjoint, inverse, rigid, stepped
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import Noise
from solver.sweep.alignment.motion import Aligned, follow, undo_motion
from solver.sweep.evidence.beams import Beams
from solver.sweep.evidence.likelihood import CONTRADICTED, Assessment, assess, log_foreign, support_of
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.tracking.prediction import Motion, Twist

_ALIGN_POINTS, _JUDGED_BEAMS, _TRACED_BEAMS = 700, 320, 48
_SHARED_ERRORS = 4.0  # returns on one patch share its error, so they hold the pose less than their number says
JUST_FOUND = np.diag([0.1] * 3 + [0.02] * 3) ** 2  # the covariance of a pose that a search has proposed


class Track(NamedTuple):
    T_local_lidar: Floats
    covariance: Floats  # (6, 6) as a step of the LiDAR

    def moved(self, motion: Motion) -> "Track":
        back = adjoint(inverse(motion.T_before_now))
        return Track(self.T_local_lidar @ motion.T_before_now, back @ self.covariance @ back.T + motion.covariance)

    def corrected(self, shift_m: Floats, covariance: Floats) -> "Track":
        """By a measurement of the position, in the LiDAR's frame. A shift that surprises shows the track less sure."""
        prior = self.covariance.copy()
        prior[:3, :3] += np.outer(shift_m, shift_m)
        gain = prior[:, :3] @ np.linalg.inv(prior[:3, :3] + covariance)
        return Track(stepped(self.T_local_lidar, gain @ shift_m), prior - gain @ prior[:3])

    def sigmas(self) -> tuple[float, float]:
        """In metres and radians."""
        variances = self.covariance.diagonal()
        return math.sqrt(variances[:3].sum()), math.sqrt(variances[3:].sum())

    def of_base(self, place: PreparedMap, T_base_lidar: Floats) -> tuple[Floats, Floats]:
        """`T_map_base`, and its covariance along the map's axes, with the errors of the map itself."""
        T_map_base = self.T_local_lidar @ inverse(T_base_lidar)
        to_map = adjoint(rigid(T_map_base[:3, :3])) @ adjoint(T_base_lidar)
        T_map_base[:3, 3] += place.origin
        floor = (place.scales[0].noise_m * 0.4) ** 2 + place.rounding_m**2 / 12
        return T_map_base, to_map @ self.covariance @ to_map.T + np.diag([floor] * 3 + [floor / 100] * 3)


class Fix(NamedTuple):
    """A track after alignment with a sweep, and how well they fit."""

    track: Track
    twist: Floats | None  # (6,) of the LiDAR for each second, if the points have times
    beams: Beams
    assessment: Assessment
    is_degenerate: bool  # whether the sweep holds the pose far less in one direction than in the others

    @property
    def misfit(self) -> float:
        """On a log scale. Level ground fits anywhere, so it counts little."""
        weights = self.beams.upright + 0.2
        return math.log(float(self.assessment.verdicts.misfit[0] @ weights / weights.sum()) + 0.03)

    @property
    def is_foreign(self) -> bool:
        """Whether the sweep fits so poorly that not even an unbroken track outweighs it."""
        if self.assessment.log_likelihood[0] > 2 * CONTRADICTED:
            return False
        kind = self.assessment.verdicts.kind
        return log_foreign(self.assessment.tallies[0], support_of(self.beams, kind[0], kind[:0])) > -CONTRADICTED


def fix(
    place: PreparedMap, scan: LevelledScan, predicted: Track, expected: Twist, noise: Noise, height_m: float
) -> Fix:
    turn = adjoint(rigid(scan.R_level_lidar))
    information = np.zeros((12, 12))
    information[:6, :6] = np.linalg.inv(turn @ predicted.covariance @ turn.T)
    information[6:, 6:] = turn @ np.diag(expected.sigmas**-2) @ turn.T
    information *= _SHARED_ERRORS
    points = scan.points[:_ALIGN_POINTS]
    times_s = np.zeros(len(points)) if scan.times_s is None else scan.times_s[scan.rows[:_ALIGN_POINTS]]
    metres, radians = predicted.sigmas()
    first_m = min(
        metres + (radians + expected.sigmas[3:].max() * np.abs(times_s).max()) * scan.reach_m / 4, 3 * place.voxel_m
    )
    start = Aligned(predicted.T_local_lidar @ rigid(scan.R_level_lidar.T), turn @ expected.mean, information)
    T, twist, gained = follow(place.scales, points, times_s, start, noise, scan.reach_m, first_m)
    covariance = turn.T @ np.linalg.inv(gained + information)[:6, :6] @ turn * _SHARED_ERRORS
    times_s = times_s[:_JUDGED_BEAMS]
    ends = undo_motion(points[:_JUDGED_BEAMS], times_s, twist)
    beams = Beams(times_s[:, None] * twist[:3], ends, scan.upright[:_JUDGED_BEAMS], scan.voxels)
    found = assess(place, beams, T[None], noise, height_m, _TRACED_BEAMS)
    track = Track(T @ rigid(scan.R_level_lidar), covariance)
    holds = np.linalg.eigvalsh(gained[:3, :3])
    return Fix(track, None if scan.times_s is None else turn.T @ twist, beams, found, holds[0] < holds[1] / 30)


def slid(place: PreparedMap, scan: LevelledScan, found: Fix, predicted: Track) -> Track:
    """Along a row of trees or a fence, alignment stops at the nearest fair fit. This tries along the least sure way."""
    variances, directions = np.linalg.eigh(predicted.covariance[:3, :3])
    T = found.track.T_local_lidar
    steps_m = np.arange(-5, 6) * np.clip(variances[-1] ** 0.5, place.voxel_m, 2 * place.voxel_m)
    poses = np.tile(T @ rigid(scan.R_level_lidar.T), (len(steps_m), 1, 1))
    poses[:, :3, 3] += steps_m[:, None] * (T[:3, :3] @ directions[:, -1])
    best = poses[align(place.scales, found.beams.ends[:160], poses, scan.reach_m, rough=True).argmax()]
    return Track(best @ rigid(scan.R_level_lidar), JUST_FOUND)
