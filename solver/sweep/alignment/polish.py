"""The final alignment, on many returns, and the covariance of its result."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.alignment.align import align
from solver.sweep.alignment.faces import Faces, no_faces
from solver.sweep.alignment.matching import (
    Matches,
    Noise,
    empty_matches,
    ignore_range_noise,
    match_patches,
    reach_along_beams,
)
from solver.sweep.alignment.sampling import informative, scattered
from solver.sweep.alignment.steps import accumulate, take_step
from solver.sweep.alignment.uncertainty import covariance_of, sector_pulls
from solver.sweep.alignment.visible import match_faces
from solver.sweep.maps.patches import Scales, Surface
from solver.sweep.scans.levelled import LevelledScan

_POINTS, _TRIAL_POINTS = 14_000, 5000
_SPREAD_POINTS = 3000  # thinned ones, among which small things have a fair share
_INFORMATIVE_POINTS = 6000  # more, that bear on the least certain direction
_FACES, _MOST_FACES = 25, 400  # patches to split into faces: for each good-enough variance, and in all
_DISTRUST = 10.0
_GOOD_ENOUGH_M = 0.0005  # a standard error below this needs no help from thin and small things
_DEGENERATE_M = 0.003  # with one above this, the pose hangs on them
_WEAK_SHARE = 0.02  # of the best-known direction's information
_CRISP_VOXELS = 0.1  # a map noisier than this has no faces to tell apart
_REMATCH_VOXELS = 0.03
_SETTLED_M = 0.0015
_MOST_STEPS = 10
_SHARED_NOISE = 0.15  # of the map's noise: the part that does not average out
_NO_WEAK: Floats = np.empty((0, 4, 3))


class Polished(NamedTuple):
    T_local_level: Floats
    covariance: Floats  # (6, 6) of the base's position, then of its rotation, along the map's axes


class _Trial(NamedTuple):
    chosen: Ints  # the returns that took part
    matches: Matches
    system: Floats  # (6, 7)
    information: Floats  # (6,) ascending, in 1 / m2
    directions: Floats  # (6, 6) one a column
    degenerate: bool  # whether flat patches leave some direction open


class _Plan(NamedTuple):
    points: Floats
    weak: Floats  # (k, 4, 3) directions that hang on few things, as `accumulate` takes them
    faces: Faces | None


def polish(scales: Scales, scan: LevelledScan, T_local_level: Floats, noise: Noise, hurried: bool = False) -> Polished:
    surface = scales[0]
    T, voxel_m, system = T_local_level.copy(), surface.voxels.voxel_m, np.empty((6, 7))
    noise = noise._replace(distrust=_DISTRUST if _is_crisp(surface) else 0.0)
    typical_m = float(np.linalg.norm(scan.returns[:: len(scan.returns) // 256 + 1], axis=1).mean())
    scale = np.repeat([1.0, typical_m], 3)  # turns a step into the metres that it moves a typical return
    if hurried:
        points, weak, faces = scan.returns[scattered(scan.returns, _SPREAD_POINTS // 3)], _NO_WEAK, None
    else:
        points, weak, faces = _plan(scales, scan, T, noise, scale)

    moved_m = np.inf
    for _ in range(_MOST_STEPS):
        if moved_m > _REMATCH_VOXELS * voxel_m:
            matches = _match(scales, points, T, noise, faces)
        accumulate(surface, points, T, matches, noise, weak, system)
        hessian = (system[:, :6] + system[:, :6].T) / 2
        moved_m = take_step(system, voxel_m, typical_m, T)
        if moved_m < _SETTLED_M + 0.1 * noise.model_m:
            break
    pulls = sector_pulls(surface, points, T, matches, noise)
    return Polished(T, covariance_of(surface, scan, T, hessian, pulls, scale, degenerate=hurried or len(weak) > 0))


def _is_crisp(surface: Surface) -> bool:
    return surface.noise_m < _CRISP_VOXELS * surface.voxels.voxel_m


def _plan(scales: Scales, scan: LevelledScan, T: Floats, noise: Noise, scale: Floats) -> _Plan:
    """Finds from a trial step how well flat patches fix the pose, and adds returns and faces where they fall short.

    If the step can be trusted, it is taken. If not, the pose is first drawn to the few things that it hangs on.
    """
    surface, chosen = scales[0], scattered(scan.returns, _POINTS)
    trial = _trial(scales, scan, chosen, T, noise, scale)
    if trial.degenerate:
        align(scales, scan.points[:_SPREAD_POINTS], T[None], scan.reach_m, rough=False)
        trial = _trial(scales, scan, chosen, T, noise, scale)
    else:
        take_step(trial.system, surface.voxels.voxel_m, scale[3], T)
    information, faces = trial.information, None
    weak = trial.directions.T[trial.degenerate & (information < _WEAK_SHARE * information[-1])]
    shortfall = (1 / max(information[0], 1.0) + (_SHARED_NOISE * surface.noise_m) ** 2 / 2) / _GOOD_ENOUGH_M**2
    if shortfall > 1:
        more = informative(scan.returns, trial.chosen, T, trial.matches, trial.directions[:, 0] / scale)
        more = more[:: len(more) // _INFORMATIVE_POINTS + 1]
        if _is_crisp(surface):
            faces = _faces_for(scales, scan, T, more, int(min(_FACES * shortfall, _MOST_FACES)))
        taken = np.zeros(len(scan.returns), bool)
        taken[chosen] = taken[more] = True
        chosen = np.flatnonzero(taken)
    steps_and_duals = np.hstack([weak / scale, weak * scale]).reshape(-1, 4, 3)
    return _Plan(np.take(scan.returns, chosen, axis=0), steps_and_duals, faces)


def _trial(scales: Scales, scan: LevelledScan, chosen: Ints, T: Floats, noise: Noise, scale: Floats) -> _Trial:
    few, system = chosen[:: len(chosen) // _TRIAL_POINTS + 1].copy(), np.empty((6, 7))
    points = np.take(scan.returns, few, axis=0)
    matches = _match(scales, points, T, noise, None)
    accumulate(scales[0], points, T, matches, noise, _NO_WEAK, system)
    information, directions = np.linalg.eigh(system[:, :6] / np.outer(scale, scale) * (len(chosen) / len(few)))
    degenerate = information[0] < max(_DEGENERATE_M**-2, _WEAK_SHARE**2 * information[-1])
    return _Trial(few, matches, system, information, directions, bool(degenerate))


def _match(scales: Scales, points: Floats, T: Floats, noise: Noise, faces: Faces | None) -> Matches:
    surface, matches = scales[0], empty_matches(len(points))
    match_patches(scales, points, T, matches)
    reach_along_beams(surface, points, T, noise.range_m, matches)
    ignore_range_noise(surface, points, T, noise.range_m, matches)
    if faces is not None:
        match_faces(surface, points, T, faces, matches)
    return matches


def _faces_for(scales: Scales, scan: LevelledScan, T: Floats, informative: Ints, room: int) -> Faces:
    """There is room for only so many faces. The informative returns choose first, then the best-spread ones."""
    faces = no_faces(T[:3, 2], room)
    seeds = np.concatenate([scan.returns[informative[:: len(informative) // room + 1]], scan.points[: 10 * room]])
    _match(scales, seeds, T, Noise(0.0, 0.0), faces)
    return faces
