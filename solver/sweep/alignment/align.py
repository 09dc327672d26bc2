"""Pulls many rough poses onto the map at once, with few points each."""

import numpy as np

from solver.arrays import Floats
from solver.sweep.alignment.matching import (
    USUAL_RANGE_NOISE_M,
    Matches,
    Noise,
    empty_matches,
    match_patches,
    prefer_near_side,
)
from solver.sweep.alignment.steps import accumulate, take_step
from solver.sweep.kernels.jit import kernel
from solver.sweep.maps.patches import Scales

_ROUGH_VOXELS, _FINE_VOXELS = 0.3, 0.04  # the residual that is expected at the first step, and at the last
_MOST_STEPS = 12
_SETTLED_VOXELS = 0.08


def align(scales: Scales, points: Floats, T_local_level: Floats, reach_m: float, rough: bool) -> Floats:
    """Moves the poses in place, and returns the share of the points that fit at each."""
    fit = np.empty(len(T_local_level))
    first_voxels = _ROUGH_VOXELS if rough else _FINE_VOXELS
    scratch = empty_matches(len(points)), np.empty((0, 4, 3)), np.empty((6, 7))
    _align_each(scales, points, T_local_level, reach_m, first_voxels, fit, *scratch)
    return fit


@kernel
def _align_each(
    scales: Scales,
    points: Floats,
    poses: Floats,
    reach_m: float,
    first_voxels: float,
    fit: Floats,
    matches: Matches,
    no_weak: Floats,
    system: Floats,
) -> None:
    surface = scales[0]
    voxel_m = surface.voxels.voxel_m
    for i in range(len(poses)):
        expected = first_voxels
        for _ in range(_MOST_STEPS):
            match_patches(scales, points, poses[i], matches)
            if expected > _ROUGH_VOXELS / 3:
                prefer_near_side(surface, points, poses[i], matches)
            noise = Noise(USUAL_RANGE_NOISE_M, expected * voxel_m + surface.noise_m, 0.0)
            fit[i] = accumulate(surface, points, poses[i], matches, noise, no_weak, system)
            moved = take_step(system, voxel_m, reach_m, poses[i]) / voxel_m
            if expected == _FINE_VOXELS and moved < _SETTLED_VOXELS:
                break
            expected = max(expected / 2, min(moved / 2, expected), _FINE_VOXELS)
