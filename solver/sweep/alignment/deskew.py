"""Finds from one sweep and its pose whether the sensor moved while it turned, and undoes that.

A sweep without times is taken to turn steadily about the LiDAR's z axis, from the seam that explains most.
"""

import math
from itertools import product

import numpy as np

from solver.arrays import Floats
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import Noise
from solver.sweep.alignment.motion import Aligned, follow, steadied, undo_motion, weighted_rows
from solver.sweep.maps.patches import Scales
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.thinning import drawn

_POINTS = 600  # as the sensor gives them, and as many again that are well spread
_SEAMS = 24
# In one turn of the sensor, a robot drives a metre or so and turns a few degrees, but hardly climbs or rolls.
_TWIST_SIGMAS = np.array([1.0, 1.0, 0.1, 0.02, 0.02, 0.1])
_WORTHWHILE = 0.3  # of the squared residuals: a motion that explains less is fitted to the map's own errors


def without_motion(scales: Scales, scan: LevelledScan, T: Floats, noise: Noise) -> tuple[LevelledScan, Floats] | None:
    """The sweep as if taken standing still, and its pose; or None if it shows no motion."""
    rows = np.concatenate([drawn(len(scan.returns), min(_POINTS, len(scan.returns))), scan.rows[:_POINTS]])
    points = scan.returns[rows]
    noise = Noise(min(noise.range_m, 0.03), scales[0].noise_m)  # the given one was learned with the smear
    options: Floats
    if scan.times_s is None:
        options = (_turns(scan, points) - np.arange(_SEAMS)[:, None] / _SEAMS) % 1
        middles = (options.min(axis=1) + options.max(axis=1)) / 2  # of a narrow view too
        options -= middles[:, None]
    else:
        options = scan.times_s[None, rows]
    gains = _gains(weighted_rows(scales, points, T, _widened(noise, scan))[0], options, _prior(scan, _TWIST_SIGMAS))
    if gains.max() < _WORTHWHILE / 2:
        return None

    still = T[None].copy()
    align(scales, points, still, scan.reach_m, rough=False)
    before, after = 1 - weighted_rows(scales, points, still[0], noise)[1], math.inf
    # Drivers begin a sweep at its seam, and a turn smears it most. Anything else must fit clearly better.
    turning = _TWIST_SIGMAS * [1e-3, 1e-3, 1e-2, 1e-2, 1e-2, 1]
    for tried, first_sigmas in product(dict.fromkeys([0, int(gains.argmax())]), (turning, _TWIST_SIGMAS)):
        state = _settled(scales, scan, points, options[tried], T, noise, first_sigmas)
        steady = undo_motion(points, options[tried], state.twist)
        misfit = 1 - weighted_rows(scales, steady, state.T_local_level, noise)[1]
        if misfit < (1 - _WORTHWHILE / 2) * after:
            after, best, seam = misfit, state, tried
        if after < min(before, _WORTHWHILE) / 2:
            break
    if before - after < _WORTHWHILE * np.clip(before, 0.07, 0.2):
        return None
    times_s = scan.times_s
    if times_s is None:
        times_s = (_turns(scan, scan.returns) - seam / _SEAMS) % 1 - middles[seam]
    return steadied(scan, times_s, best.twist), best.T_local_level


def _widened(noise: Noise, scan: LevelledScan) -> Noise:
    return noise._replace(model_m=0.3 * scan.voxel_m)


def _prior(scan: LevelledScan, twist_sigmas: Floats) -> Floats:
    """The information on a pose that is good to a metre, and on a twist with these sigmas for each sweep."""
    span_s = 1.0 if scan.times_s is None else np.ptp(scan.times_s)
    return np.diag(np.append(np.repeat([1.0, scan.reach_m**2], 3), (span_s / twist_sigmas) ** 2))


def _settled(
    scales: Scales, scan: LevelledScan, points: Floats, times_s: Floats, T: Floats, noise: Noise, first_sigmas: Floats
) -> Aligned:
    """Near returns are smeared least, so they show the way to the far ones."""
    near, wide = np.argsort(np.square(points).sum(axis=1))[: len(points) // 2], _widened(noise, scan)
    first_m = max(2 * wide.model_m, 0.15) + first_sigmas[0] / 2
    state = Aligned(T, np.zeros(6), _prior(scan, first_sigmas))
    state = follow(scales, points[near], times_s[near], state, wide, scan.reach_m, first_m)
    for sigmas, expected in ((first_sigmas, wide), (_TWIST_SIGMAS, noise)):
        start = state._replace(information=_prior(scan, sigmas))
        state = follow(scales, points, times_s, start, expected, scan.reach_m, wide.model_m)
    return state


def _turns(scan: LevelledScan, points: Floats) -> Floats:
    """Each point's bearing in turns, counted from just before that of the sweep's first return."""
    axes = scan.R_level_lidar[:, :2]
    (x, y), (first_x, first_y) = (points @ axes).astype(np.float32).T, scan.returns[0] @ axes
    turns: Floats = (np.arctan2(y, x) - math.atan2(first_y, first_x)) / math.tau + 1e-4
    return turns.astype(np.float64)


def _gains(jacobians: Floats, options: Floats, prior: Floats) -> Floats:
    """For each choice of times, the share of the squared residuals that a motion would explain."""
    pairs = (jacobians[:, None] * jacobians).reshape(49, -1).astype(np.float32)
    options = options.astype(np.float32)
    still = pairs.sum(axis=1).reshape(7, 7).astype(float)
    once, twice = ((each @ pairs.T).reshape(-1, 7, 7) for each in (options, options**2))
    hessians, gradients = np.tile(prior, (len(options), 1, 1)), np.empty((len(options), 12))
    hessians[:, :6, :6] += still[:6, :6]
    hessians[:, :6, 6:] += once[:, :6, :6]
    hessians[:, 6:, :6] += once[:, :6, :6]
    hessians[:, 6:, 6:] += twice[:, :6, :6]
    gradients[:, :6], gradients[:, 6:] = still[6, :6], once[:, 6, :6]
    rigidly = still[6, :6] @ np.linalg.solve(hessians[0, :6, :6], still[6, :6])
    explained = np.einsum("ki,ki->k", gradients, np.linalg.solve(hessians, gradients[..., None])[..., 0]) - rigidly
    gains: Floats = explained / (still[6, 6] - rigidly + 1e-9)
    return gains
