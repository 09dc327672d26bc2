"""Narrows aligned poses down: few beams on many poses, then many beams on the few that are left."""

import time
from dataclasses import dataclass

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.geometry import rigid
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import Noise, learn_noise
from solver.sweep.evidence import evidence
from solver.sweep.evidence.beams import STRAY, judge_paths, judge_returns
from solver.sweep.evidence.fit import Fit, fit_of
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.silence import silent_beams
from solver.sweep.search.suppression import distinct

_FIRST_BEAMS, _LATER_BEAMS = 320, (2500, 12_000)
_ALIGN_POINTS = 1500
_SILENT_BEAMS = 6000
_SILENCE_TRUSTED = 0.01  # if even the best pose blocks more of the silent beams, silence means nothing here
_TRACED_POSES, _FEW_STRAYS = 64, 2
_BEAMS_PER_ROUND = 360_000  # summed over the poses
_BEATEN = -9.0  # log-odds at which a pose leaves the contest
_DOUBTFUL = -6.0  # unless its limited log-odds are still this high
_HOPELESS_FIT = 0.5  # of the best aligned pose's
_TWIN_VOXELS = 0.4  # poses this close have aligned to the same surfaces
_SAME_PLACE_M, _SAME_HEADING_RAD = 0.25, np.radians(2.5)  # half of what counts as a right answer


@dataclass(frozen=True)
class Standing:
    scan: LevelledScan
    T_local_level: Floats  # (n, 4, 4), best first
    log_odds: Floats  # (n,) against the best
    fit: Fit  # of the best
    noise: Noise
    finished: bool  # false if time ran out
    by_camera: bool = False  # whether the frame changed the odds
    differs_overhead: bool = False  # whether this may be the mapped building's twin


def finalists(standings: list[Standing], scan: LevelledScan) -> Floats:
    """Each earlier contest's winner, and all that the latest did not beat, for another levelling of the same sweep."""
    poses = [np.empty((0, 4, 4))]
    for standing in standings:
        kept = standing.log_odds > _BEATEN if standing is standings[-1] else [0]
        poses.append(standing.T_local_level[kept] @ rigid(standing.scan.R_level_lidar @ scan.R_level_lidar.T))
    return np.concatenate(poses)


def run_contest(place: PreparedMap, scan: LevelledScan, poses: Floats, fits: Floats, deadline: float) -> Standing:
    """`fits` are the shares of the returns that fit each pose."""
    surface, voxel_m = place.surface, place.surface.voxels.voxel_m
    order = np.argsort(-fits, kind="stable")
    poses = poses[order[fits[order] >= _HOPELESS_FIT * fits.max()]]
    poses = poses[distinct(poses, _TWIN_VOXELS * voxel_m, _SAME_HEADING_RAD, len(poses))]
    noise = learn_noise(surface, scan.points, poses[0])
    ends = scan.points[: int(np.clip(_BEAMS_PER_ROUND // 4 // len(poses), _FIRST_BEAMS // 2, _FIRST_BEAMS))]
    poses, verdicts = _worth_tracing(poses, judge_returns(place, scan, ends, poses, noise))
    first_verdicts = verdicts = judge_paths(place, scan, ends, poses, noise, verdicts)
    stray_share = _stray_share(place, scan, poses, noise)
    log_odds = np.zeros(len(poses))
    live: Ints = np.arange(len(poses))
    for beams in (*_LATER_BEAMS, 0):
        usual_strays = stray_share * len(ends) if verdicts is first_verdicts else 0.0
        weight, limited = evidence.log_odds(verdicts, ends, voxel_m, place.patchiness, usual_strays)
        live = _survivors(poses, live, log_odds, weight, limited)
        fit = fit_of(place, scan, first_verdicts[live[0]])
        # Only a clean fit can be told from its rivals by a few beams among many.
        beams = min(beams, _BEAMS_PER_ROUND // (1 if fit.clean else 8) // len(live))
        finished = len(live) == 1 or beams < 1.5 * len(ends) or not fit.plausible
        if finished or time.perf_counter() > deadline:
            break
        rivals = poses[live]
        align(surface, scan.points[: min(_ALIGN_POINTS, beams // 3)], rivals, scan.reach_m, rough=False)
        poses[live], noise, ends = rivals, learn_noise(surface, scan.points, rivals[0]), scan.spread(beams)
        verdicts = judge_paths(place, scan, ends, rivals, noise, judge_returns(place, scan, ends, rivals, noise))
        if beams > _LATER_BEAMS[0]:
            ends, verdicts = _with_silence(place, scan, rivals, noise, ends, verdicts)
    order = np.lexsort((np.arange(len(poses)) != live[0], -log_odds))[: np.count_nonzero(np.isfinite(log_odds))]
    return Standing(scan, poses[order], log_odds[order] * fit.credence, fit, noise, finished)


def _worth_tracing(poses: Floats, verdicts: Array) -> tuple[Floats, Array]:
    """The poses with the fewest stray returns, and all that have next to none."""
    strays = np.count_nonzero(verdicts == STRAY, axis=1)
    order = np.argsort(strays, kind="stable")[: max(_TRACED_POSES, int(np.count_nonzero(strays <= _FEW_STRAYS)))]
    return poses[order], verdicts[order]


def _stray_share(place: PreparedMap, scan: LevelledScan, poses: Floats, noise: Noise) -> float:
    """Of many poses, the first may have no stray return by luck. More beams show how many the true one may have."""
    if len(poses) == 1:
        return 0.0
    return float(np.mean(judge_returns(place, scan, scan.spread(_LATER_BEAMS[0]), poses[:1], noise) == STRAY))


def _survivors(poses: Floats, live: Ints, log_odds: Floats, weight: Floats, limited: Floats) -> Ints:
    """Enters a round's odds, and returns the poses that stay in, best first. Of two at one place, the worse goes."""
    order = np.lexsort((-weight, -limited))
    order = order[distinct(poses[live[order]], _SAME_PLACE_M, _SAME_HEADING_RAD, len(order))]
    log_odds[live] = -np.inf
    log_odds[live[order]] = limited[order]
    return np.compress((weight[order] > _BEATEN) | (limited[order] > _DOUBTFUL), live[order])


def _with_silence(
    place: PreparedMap, scan: LevelledScan, poses: Floats, noise: Noise, ends: Floats, verdicts: Array
) -> tuple[Floats, Array]:
    silent = silent_beams(scan)[: min(_SILENT_BEAMS, _BEAMS_PER_ROUND // len(poses))]
    blocked = judge_paths(place, scan, silent, poses, noise, np.zeros((len(poses), len(silent)), np.uint8))
    if np.count_nonzero(blocked, axis=1).min() > _SILENCE_TRUSTED * len(silent):
        return ends, verdicts
    return np.vstack([ends, silent]), np.hstack([verdicts, blocked])
