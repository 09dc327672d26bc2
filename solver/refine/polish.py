"""The final alignment, on many returns, and the covariance of its result."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import skew
from solver.maps.patches import Surface
from solver.refine.faces import match_faces, no_faces
from solver.refine.matching import Noise, empty_matches, ignore_range_noise, match_patches
from solver.refine.steps import accumulate, take_step
from solver.scans.levelled import LevelledScan
from solver.scans.thinning import sample

_POINTS = 16_000
_DISTRUST = 10.0
_GOOD_ENOUGH_M = 0.001  # a standard error below this needs no help from thin and small things
_WEAK_SHARE = 0.02  # of the best-known direction's information
_CRISP_VOXELS = 0.1  # a map noisier than this has no faces to tell apart
_SETTLED_M = 0.0005
_MOST_STEPS = 8
_INFLATION = 2.0  # of the standard error, since returns on one patch share its error


class Polished(NamedTuple):
    T_local_level: Floats
    covariance: Floats  # (6, 6) of the base's position, then of its rotation, along the map's axes


def polish(surface: Surface, scan: LevelledScan, T_local_level: Floats, noise: Noise) -> Polished:
    points, reach_m = sample(scan.returns, _POINTS), scan.reach_m
    T, voxel_m = T_local_level.copy(), surface.index.voxel_m
    crisp = surface.noise_m < _CRISP_VOXELS * voxel_m
    noise = noise._replace(distrust=_DISTRUST if crisp else 0.0)
    matches, system, faces = empty_matches(len(points)), np.empty((6, 7)), None
    scale = np.array([1, 1, 1, reach_m, reach_m, reach_m])  # a step in metres, at the scan's reach

    def match() -> None:
        match_patches(surface, points, T, matches)
        ignore_range_noise(surface, points, T, noise.range_m, matches)
        if faces is not None:
            match_faces(surface, points, T, faces, matches)

    match()
    accumulate(surface, points, T, matches, noise, np.empty((0, 4, 3)), system)
    information, directions = np.linalg.eigh(system[:, :6] / np.outer(scale, scale))
    frail = directions.T[information < _WEAK_SHARE * information[-1]]
    if information[0] > max(_GOOD_ENOUGH_M**-2, 1e-3 * information[-1]):
        frail = frail[:0]
    elif crisp:
        faces = no_faces(T[:3, 2])
        seeds = scan.points[: len(points)]  # well spread, so that the faces for which there is room are too
        match_patches(surface, seeds, T, matches)
        match_faces(surface, seeds, T, faces, matches)
        match()
    weak = np.hstack([frail / scale, frail * scale]).reshape(-1, 4, 3)

    moved_m = 0.0
    for step in range(_MOST_STEPS):
        if moved_m > 0.02 * voxel_m:
            match()
        if step > 0 or len(weak) or faces is not None:
            accumulate(surface, points, T, matches, noise, weak, system)
        hessian = (system[:, :6] + system[:, :6].T) / 2
        moved_m = take_step(system, voxel_m, reach_m, T)
        if moved_m < _SETTLED_M + 0.1 * noise.model_m:
            break
    from_sensor = np.eye(6)
    from_sensor[:3, 3:] = -skew(T[:3, :3] @ scan.T_level_base[:3, 3])
    covariance = _INFLATION**2 * np.linalg.inv(hessian + np.diag(scale**2) / reach_m**2)
    return Polished(T, from_sensor @ covariance @ from_sensor.T)
