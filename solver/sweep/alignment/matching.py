"""Pairs each return with a plane of the map, and says how far from it the return may lie."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import (
    Cell,
    Vector,
    corner_of,
    dot,
    minus,
    plus,
    position,
    put,
    rotated,
    row,
    times,
    unit,
)
from solver.sweep.maps.patches import (
    SHAPELESS_VOXELS,
    THICKNESS,
    UNIT,
    Patch,
    Scales,
    Surface,
    height_over,
    is_rough,
    patch_at,
)
from solver.sweep.maps.voxels import nearest_corner, rank_of

FLAT_NOISES = 1.5  # a patch up to this many times the map's noise thick is flat
_RANGE_NOISES_M = 0.005 * 2 ** np.arange(0, 4.5, 0.5)
_MODEL_NOISES_M = 0.001 * 2 ** np.arange(0, 8.0)
USUAL_RANGE_NOISE_M = 0.02  # until there is a pose from which to learn the sensor's own
_NOISE_POINTS = 256
_NOISE_SIGMAS, _NOISE_VOXELS = 3.5, 0.55  # further than either, and a return may be on another surface
_NEAR_SIDE_VOXELS = 1.5  # the patch this far in front of a face no longer holds that face's points
_PARALLEL_COSINE = 0.97


class Noise(NamedTuple):
    range_m: float  # along the beam
    model_m: float  # in any direction: errors of the pose and of the map's shape
    distrust: float = 0.0  # how many times a patch's thickness beyond flat counts, since such errors don't average out


class Matches(NamedTuple):
    """For each return, a plane in the local frame."""

    normal: Floats  # (n, 3)
    offset_m: Floats  # (n,) of the plane from the origin
    thickness_m: Floats  # (n,) infinite where there is no match
    tilt_rad: Floats  # (n,) standard error of the normal


def empty_matches(count: int) -> Matches:
    return Matches(np.zeros((count, 3)), *np.empty((3, count)))


@inline
def variance(noise: Noise, thickness_m: float, normal: Vector, beam: Vector) -> float:
    """Of a return's distance from its plane. A grazing beam's range noise hardly moves it off the plane."""
    along = noise.range_m**2 * dot(normal, beam) ** 2 / dot(beam, beam)
    return along + noise.model_m**2 + thickness_m**2


@inline
def residual_m(matches: Matches, i: int, at: Vector) -> float:
    return float(dot(row(matches.normal, i), at) - matches.offset_m[i])


@inline
def _assign(matches: Matches, i: int, patch: Patch, corner: Cell, voxel_m: float) -> None:
    put(matches.normal, i, patch.normal)
    matches.offset_m[i] = (dot(patch.normal, corner_of(corner)) + patch.offset) * voxel_m
    matches.thickness_m[i], matches.tilt_rad[i] = patch.thickness * voxel_m, patch.tilt_rad


@kernel
def match_patches(scales: Scales, points: Floats, T_local_level: Floats, matches: Matches) -> None:
    """Where the finest scale has no plane, because the map is thin or the pose is off, a flat coarser one stands in."""
    _match_at_scale(scales[0], points, T_local_level, math.inf, matches)
    _match_at_scale(scales[1], points, T_local_level, (SHAPELESS_VOXELS - 1e-3) * scales[0].voxels.voxel_m, matches)


@inline
def _match_at_scale(surface: Surface, points: Floats, T: Floats, shapeless_m: float, matches: Matches) -> None:
    voxel_m, first = surface.voxels.voxel_m, shapeless_m == math.inf
    for i in range(len(points)):
        if first:
            matches.thickness_m[i] = math.inf
        elif matches.thickness_m[i] < shapeless_m:
            continue
        corner = nearest_corner(times(plus(rotated(T, row(points, i)), position(T)), 1 / voxel_m))
        rank = rank_of(surface.voxels, corner)
        if rank >= 0 and (first or surface.patches[rank, THICKNESS] * (voxel_m / UNIT) < shapeless_m / 2):
            _assign(matches, i, patch_at(surface, rank), corner, voxel_m)


@kernel
def prefer_near_side(surface: Surface, points: Floats, T_local_level: Floats, matches: Matches) -> None:
    """Moves matches from the far side of a wall, which the sensor cannot see, to the near side."""
    voxel_m = surface.voxels.voxel_m
    for i in range(len(points)):
        if matches.thickness_m[i] == math.inf:
            continue
        beam, normal = rotated(T_local_level, row(points, i)), row(matches.normal, i)
        at = plus(beam, position(T_local_level))
        on_plane = times(minus(at, times(normal, residual_m(matches, i, at))), 1 / voxel_m)
        towards = times(normal, -math.copysign(1.0, dot(normal, beam)))
        corner = nearest_corner(plus(on_plane, times(towards, _NEAR_SIDE_VOXELS)))
        rank = rank_of(surface.voxels, corner)
        if rank >= 0:
            patch = patch_at(surface, rank)
            if patch.solid and abs(dot(patch.normal, normal)) > _PARALLEL_COSINE:
                _assign(matches, i, patch, corner, voxel_m)


@kernel
def reach_along_beams(surface: Surface, points: Floats, T: Floats, range_noise_m: float, matches: Matches) -> None:
    """Matches the returns that a noisy sensor has carried beyond every patch, to one before or behind them."""
    voxel_m = surface.voxels.voxel_m
    for i in range(len(points)):
        for sigmas in (-2.0, 2.0):
            if matches.thickness_m[i] == math.inf:
                beam = rotated(T, row(points, i))
                at = plus(plus(beam, position(T)), times(unit(beam), sigmas * range_noise_m))
                corner = nearest_corner(times(at, 1 / voxel_m))
                rank = rank_of(surface.voxels, corner)
                if rank >= 0:
                    _assign(matches, i, patch_at(surface, rank), corner, voxel_m)


@kernel
def ignore_range_noise(surface: Surface, points: Floats, T: Floats, range_noise_m: float, matches: Matches) -> None:
    """Matches each beam where it meets its plane. Otherwise noise would pick the patch, and bias what each gets."""
    voxel_m = surface.voxels.voxel_m
    most_m = min(_NOISE_SIGMAS * range_noise_m, _NOISE_VOXELS * voxel_m)
    for i in range(len(points)):
        beam = rotated(T, row(points, i))
        at = plus(beam, position(T))
        back = times(beam, residual_m(matches, i, at) / dot(row(matches.normal, i), beam))
        if matches.thickness_m[i] < math.inf and dot(back, back) < most_m**2:
            corner = nearest_corner(times(minus(at, back), 1 / voxel_m))
            rank = rank_of(surface.voxels, corner) if corner != nearest_corner(times(at, 1 / voxel_m)) else -1
            if rank >= 0:
                patch = patch_at(surface, rank)
                if abs(height_over(patch, corner, times(at, 1 / voxel_m))) * voxel_m < most_m:
                    _assign(matches, i, patch, corner, voxel_m)


def learn_noise(scales: Scales, points: Floats, T_local_level: Floats) -> Noise:
    """The noise that best explains the residuals on flat patches at this pose."""
    surface, points = scales[0], points[: 2 * _NOISE_POINTS]
    matches = empty_matches(len(points))
    match_patches(scales, points, T_local_level, matches)
    reach_along_beams(surface, points, T_local_level, float(_RANGE_NOISES_M[-1]), matches)
    prior = np.abs(np.log(_RANGE_NOISES_M / USUAL_RANGE_NOISE_M))  # it decides where no flat patch is in view
    costs = np.repeat(2 * prior[:, None], len(_MODEL_NOISES_M), axis=1)
    _noise_costs(surface, points, T_local_level, matches, costs)
    if not is_rough(surface):  # planes are not that wrong, so what is larger still lies along the beams
        costs[:, surface.voxels.voxel_m / 5 < _MODEL_NOISES_M] = np.inf
    along, model = divmod(int(costs.argmin()), len(_MODEL_NOISES_M))
    return Noise(float(_RANGE_NOISES_M[along]), min(float(_MODEL_NOISES_M[model]), surface.voxels.voxel_m / 8))


@kernel
def _noise_costs(surface: Surface, points: Floats, T_local_level: Floats, matches: Matches, costs: Floats) -> None:
    """Twice the negative log-likelihood under Student's t with 7 degrees of freedom, which shrugs off outliers."""
    used = 0
    for i in range(len(points)):
        if used == _NOISE_POINTS or matches.thickness_m[i] > 2 * surface.noise_m:
            continue
        used += 1
        beam = rotated(T_local_level, row(points, i))
        squared = residual_m(matches, i, plus(beam, position(T_local_level))) ** 2
        for along, range_m in enumerate(_RANGE_NOISES_M):
            for model, model_m in enumerate(_MODEL_NOISES_M):
                noise = Noise(range_m, model_m, 0.0)
                scale = 0.8 * variance(noise, matches.thickness_m[i], row(matches.normal, i), beam)
                costs[along, model] += math.log(scale * (1 + squared / (7 * scale)) ** 8)
