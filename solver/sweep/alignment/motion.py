"""Aligns a sweep that was taken on the move: its pose, and the sensor's steady motion while it turned.

The state is a step of the pose, then the *twist*: a velocity and a rate of turn in the level frame.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import stepped
from solver.sweep.alignment.matching import Matches, Noise, empty_matches, match_patches, prefer_near_side, residual_m
from solver.sweep.alignment.steps import weight_of
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import cross, dot, plus, position, put, rotated, row, times
from solver.sweep.maps.patches import Scales, Surface
from solver.sweep.scans.levelled import LevelledScan, thinned


class Aligned(NamedTuple):
    T_local_level: Floats
    twist: Floats  # (6,)
    information: Floats  # (12, 12) of a prediction, or what the returns have added to that


def undo_motion(points: Floats, times_s: Floats, twist: Floats) -> Floats:
    """Where the points lie as seen from the pose at time zero."""
    still = np.empty_like(points)
    _undo_motion(points, times_s, twist.reshape(2, 3), still)
    return still


def steadied(scan: LevelledScan, times_s: Floats, twist: Floats) -> LevelledScan:
    returns = undo_motion(scan.returns, times_s, twist)
    return thinned(scan.scan, scan.R_level_lidar, scan.voxel_m, returns, times_s, scan.twist + twist)


def follow(
    scales: Scales, points: Floats, times_s: Floats, predicted: Aligned, noise: Noise, reach_m: float, first_m: float
) -> Aligned:
    """The likeliest state, given a prediction with its information. `first_m` is how far off the returns may start."""
    T, twist, offset = predicted.T_local_level, predicted.twist, np.zeros(12)
    expected_m, finest_m = first_m, max(noise.model_m, 0.04 * scales[0].voxels.voxel_m)
    scale, system = np.tile(np.repeat([1.0, reach_m], 3), 2), np.empty((13, 13))
    scale[6:] *= np.abs(times_s).max()
    for _ in range(12):
        coarse = expected_m > 0.7 * scales[0].voxels.voxel_m
        used = (scales[1], scales[2], scales[2]) if coarse else scales
        widened = noise._replace(model_m=max(expected_m, finest_m))
        jacobians, _, slack = weighted_rows(used, undo_motion(points, times_s, twist), T, widened)
        _gram(jacobians, times_s, np.empty((13, len(points))), system)
        information, gradient = _without_degenerate(system[:12, :12], system[:12, 12], slack)
        step = np.linalg.solve(information + predicted.information, gradient - predicted.information @ offset)
        offset += step
        T, twist = stepped(T, step[:6]), twist + step[6:]
        moved_m = float(np.abs(step * scale).max())
        if expected_m <= 2 * finest_m and moved_m < 2 * finest_m:
            break
        expected_m = max(min(moved_m / 2, expected_m), expected_m / 3)
    return Aligned(T, twist, information)


def _without_degenerate(hessian: Floats, gradient: Floats, slack: float) -> tuple[Floats, Floats]:
    """Takes out the directions along which the returns hold the pose no better than noise in the map's normals would.

    Such a hold is not real: it would let the floor of a bare corridor outvote the odometry.
    """
    strengths, directions = np.linalg.eigh(hessian[:3, :3])
    if strengths[0] > 20 * slack:
        return hessian, gradient
    real = np.sqrt(np.clip(1 - 1.5 * slack / np.maximum(strengths, 1e-9), 0, 1))
    keep = np.eye(12)
    keep[:3, :3] = directions * real @ directions.T
    return keep @ hessian @ keep, keep @ gradient


def weighted_rows(scales: Scales, points: Floats, T: Floats, noise: Noise) -> tuple[Floats, float, float]:
    """(7, n) Jacobians and residuals in standard deviations; the share that fits; the information that is noise."""
    matches, rows = empty_matches(len(points)), np.zeros((7, len(points)))
    match_patches(scales, points, T, matches)
    if noise.model_m > 0.1 * scales[0].voxels.voxel_m:
        prefer_near_side(scales[0], points, T, matches)
    return rows, *_linearize(scales[0], points, T, matches, noise, rows)


@kernel
def _undo_motion(points: Floats, times_s: Floats, twist: Floats, still: Floats) -> None:
    for i in range(len(points)):
        point, turn = row(points, i), times(row(twist, 1), times_s[i])
        swing = cross(turn, point)
        turned = plus(plus(point, swing), times(cross(turn, swing), 0.5))
        put(still, i, plus(turned, times(row(twist, 0), times_s[i])))


@kernel
def _linearize(
    surface: Surface, points: Floats, T: Floats, matches: Matches, noise: Noise, rows: Floats
) -> tuple[float, float]:
    fitting = slack = 0.0
    two_faces = (4 * surface.noise_m, 0.22 * surface.voxels.voxel_m)
    for i in range(len(points)):
        if matches.thickness_m[i] < math.inf:
            point, normal = row(points, i), row(matches.normal, i)
            beam = rotated(T, point)
            residual = residual_m(matches, i, plus(beam, position(T)))
            # The patch on a thin wall lies between its two faces, and the sensor sees the nearer.
            if two_faces[0] < matches.thickness_m[i] < two_faces[1]:
                residual += math.copysign(matches.thickness_m[i], dot(normal, beam))
            weight, fit = weight_of(surface, noise, matches.thickness_m[i], normal, beam, residual)
            root, facing = math.sqrt(weight), rotated(T.T, normal)
            for k, term in enumerate(facing + cross(point, facing) + (-residual,)):
                rows[k, i] = root * term
            fitting, slack = fitting + fit, slack + weight * min(matches.tilt_rad[i], 0.1) ** 2
    return fitting / len(points), slack


@kernel
def _gram(rows: Floats, times_s: Floats, columns: Floats, system: Floats) -> None:
    """The normal equations of the pose and the twist, with the gradient in the last column."""
    for i in range(len(times_s)):
        for k in range(6):
            columns[k, i], columns[6 + k, i] = rows[k, i], rows[k, i] * times_s[i]
        columns[12, i] = rows[6, i]
    for a in range(13):
        for b in range(a + 1):
            total = 0.0
            for i in range(len(times_s)):
                total += columns[a, i] * columns[b, i]
            system[a, b] = system[b, a] = total
