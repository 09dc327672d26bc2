"""The final alignment, on many returns, and the covariance of its result."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import skew
from solver.maps.patches import Surface
from solver.refine.faces import Faces, match_faces, no_faces
from solver.refine.matching import Matches, Noise, empty_matches, ignore_range_noise, match_patches
from solver.refine.sampling import scattered, with_telling_neighbours
from solver.refine.steps import accumulate, take_step
from solver.scans.levelled import LevelledScan

_POINTS = 8000  # and at most as many again that bear on the least certain direction
_DISTRUST = 10.0
_GOOD_ENOUGH_M = 0.002  # a standard error below this needs no help from thin and small things
_WEAK_SHARE = 0.02  # of the best-known direction's information
_CRISP_VOXELS = 0.1  # a map noisier than this has no faces to tell apart
_REMATCH_VOXELS = 0.03
_SETTLED_M = 0.001
_MOST_STEPS = 10
_INFLATION = 1.3  # of the standard error, since returns on one patch share its error
_SHARED_NOISE = 0.15  # of the map's noise: the part that does not average out
_NO_WEAK = np.empty((0, 4, 3))


class Polished(NamedTuple):
    T_local_level: Floats
    covariance: Floats  # (6, 6) of the base's position, then of its rotation, along the map's axes


def polish(surface: Surface, scan: LevelledScan, T_local_level: Floats, noise: Noise) -> Polished:
    T, voxel_m, system = T_local_level.copy(), surface.index.voxel_m, np.empty((6, 7))
    crisp = surface.noise_m < _CRISP_VOXELS * voxel_m
    noise = noise._replace(distrust=_DISTRUST if crisp else 0.0)
    scale = np.repeat([1.0, scan.reach_m], 3)  # turns a step into metres at the scan's reach

    chosen = scattered(scan.returns, _POINTS)
    points = np.take(scan.returns, chosen, axis=0)
    matches = _match(surface, points, T, noise, None)
    accumulate(surface, points, T, matches, noise, _NO_WEAK, system)
    information, directions = np.linalg.eigh(system[:, :6] / np.outer(scale, scale))
    weak, faces, flat_m = _NO_WEAK, None, 2 * surface.noise_m
    if information[0] < max(_GOOD_ENOUGH_M**-2, _WEAK_SHARE**2 * information[-1]):
        frail = directions.T[information < _WEAK_SHARE * information[-1]]
        weak = np.hstack([frail / scale, frail * scale]).reshape(-1, 4, 3)
        faces, flat_m = (_spread_faces(surface, scan, T), voxel_m) if crisp else (None, flat_m)
    chosen = with_telling_neighbours(scan.returns, chosen, T, matches, directions[:, 0] / scale, flat_m, _POINTS)
    points = np.take(scan.returns, chosen, axis=0)
    if faces is None and len(weak) == 0:
        take_step(system, voxel_m, scan.reach_m, T)

    moved_m = np.inf
    for _ in range(_MOST_STEPS):
        if moved_m > _REMATCH_VOXELS * voxel_m:
            matches = _match(surface, points, T, noise, faces)
        accumulate(surface, points, T, matches, noise, weak, system)
        hessian = (system[:, :6] + system[:, :6].T) / 2
        moved_m = take_step(system, voxel_m, scan.reach_m, T)
        if moved_m < _SETTLED_M + 0.1 * noise.model_m:
            break
    return Polished(T, _covariance(surface, scan, T, hessian, scale))


def _match(surface: Surface, points: Floats, T: Floats, noise: Noise, faces: Faces | None) -> Matches:
    matches = empty_matches(len(points))
    match_patches(surface, points, T, matches)
    ignore_range_noise(surface, points, T, noise.range_m, matches)
    if faces is not None:
        match_faces(surface, points, T, faces, matches)
    return matches


def _spread_faces(surface: Surface, scan: LevelledScan, T: Floats) -> Faces:
    """There is room for only so many faces, so the best-spread returns choose them."""
    faces = no_faces(T[:3, 2])
    _match(surface, scan.points[: _POINTS // 2], T, Noise(0.0, 0.0), faces)
    return faces


def _covariance(surface: Surface, scan: LevelledScan, T: Floats, hessian: Floats, scale: Floats) -> Floats:
    information, directions = np.linalg.eigh(hessian / np.outer(scale, scale))
    variances = _INFLATION**2 / np.maximum(information, scan.reach_m**-2) + (_SHARED_NOISE * surface.noise_m) ** 2
    to_base = np.diag(1 / scale)
    to_base[:3, 3:] = -skew(T[:3, :3] @ scan.T_level_base[:3, 3]) / scan.reach_m
    root = to_base @ directions * np.sqrt(variances)
    covariance: Floats = root @ root.T
    return covariance
