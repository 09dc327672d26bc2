"""Narrows aligned poses down: few beams on many poses, then many beams on the few that are left."""

import time
from dataclasses import dataclass

import numpy as np

from solver.arrays import Array, Floats
from solver.geometry import rigid
from solver.maps.prepared import PreparedMap
from solver.refine.align import align
from solver.refine.matching import Noise, learn_noise
from solver.scans.levelled import LevelledScan
from solver.scans.silence import silent_beams
from solver.search.suppression import distinct
from solver.verify import evidence
from solver.verify.beams import judge
from solver.verify.fit import Fit, fit_of

_ROUNDS = (320, 2500, 12_000)  # beams
_ALIGN_POINTS = 1500
_SILENT_BEAMS = 6000
_SILENCE_TRUSTED = 0.01  # if even the best pose blocks more of the silent beams, silence means nothing here
_BEAMS_PER_ROUND = 500_000  # summed over the poses
_BEATEN = -9.0  # log-odds at which a pose leaves the contest
_DOUBTFUL = -6.0  # unless its limited log-odds are still this high
_HOPELESS_FIT = 0.5  # of the best aligned pose's
SAME_PLACE_M, SAME_HEADING_RAD = 0.25, np.radians(2.5)  # half of what counts as a right answer


@dataclass(frozen=True)
class Standing:
    scan: LevelledScan
    T_local_level: Floats  # (n, 4, 4), best first
    log_odds: Floats  # (n,) against the best
    fit: Fit  # of the best
    noise: Noise
    finished: bool  # false if time ran out
    by_camera: bool = False  # whether the frame changed the odds

    def finalists(self, scan: LevelledScan) -> Floats:
        """The poses that were not beaten, for another levelling of the same sweep."""
        return self.T_local_level[self.log_odds > _BEATEN] @ rigid(self.scan.R_level_lidar @ scan.R_level_lidar.T)


def run_contest(place: PreparedMap, scan: LevelledScan, poses: Floats, fits: Floats, deadline: float) -> Standing:
    surface = place.surface
    order = np.argsort(-fits, kind="stable")
    poses = poses[order[fits[order] >= _HOPELESS_FIT * fits.max()]]
    poses = poses[distinct(poses, SAME_PLACE_M, SAME_HEADING_RAD, len(poses))]
    noise = learn_noise(surface, scan.points, poses[0])
    log_odds, live, finished = np.zeros(len(poses)), np.arange(len(poses)), True
    ends = scan.points[: max(min(_ROUNDS[0], _BEAMS_PER_ROUND // 4 // len(poses)), _ROUNDS[0] // 2)]
    first_verdicts = verdicts = judge(place, scan, ends, poses, noise)
    for beams in (*_ROUNDS[1:], 0):
        weight, log_odds[live] = evidence.log_odds(verdicts, ends, surface.voxels.voxel_m, place.patchiness)
        order = np.argsort(-weight, kind="stable")
        standing = (weight > _BEATEN) | (log_odds[live] > _DOUBTFUL)
        leader, live = live[order[0]], live[order[standing[order]]]
        fit = fit_of(place, scan, first_verdicts[leader])
        if len(live) == 1 or beams == 0 or not fit.plausible:
            break
        if time.perf_counter() > deadline:
            finished = False
            break
        # Only a clean fit can tell its rivals apart by a few beams.
        beams = min(beams, _BEAMS_PER_ROUND // (1 if fit.clean else 8) // len(live))
        if beams < 1.5 * len(ends):
            break
        rivals = poses[live]
        align(surface, scan.points[: min(_ALIGN_POINTS, beams // 3)], rivals, scan.reach_m, rough=False)
        poses[live], unique = rivals, distinct(rivals, SAME_PLACE_M, SAME_HEADING_RAD, len(rivals))
        log_odds[np.delete(live, unique)] = -np.inf
        live, rivals = live[unique], rivals[unique]
        noise, ends = learn_noise(surface, scan.points, rivals[0]), scan.spread(beams)
        verdicts = judge(place, scan, ends, rivals, noise)
        if beams > _ROUNDS[1] and len(rivals) > 1:
            ends, verdicts = _with_silence(place, scan, rivals, noise, ends, verdicts)
    order = np.lexsort((np.arange(len(poses)) != leader, -log_odds))[: np.count_nonzero(np.isfinite(log_odds))]
    return Standing(scan, poses[order], log_odds[order], fit, noise, finished)


def _with_silence(
    place: PreparedMap, scan: LevelledScan, poses: Floats, noise: Noise, ends: Floats, verdicts: Array
) -> tuple[Floats, Array]:
    silent = silent_beams(scan)[: min(_SILENT_BEAMS, _BEAMS_PER_ROUND // len(poses))]
    blocked = judge(place, scan, silent, poses, noise, returned=False)
    if np.count_nonzero(blocked, axis=1).min() > _SILENCE_TRUSTED * len(silent):
        return ends, verdicts
    return np.vstack([ends, silent]), np.hstack([verdicts, blocked])
