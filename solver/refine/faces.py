"""Matches returns on thin or small things to the face that the sensor can see.

One patch averages both sides of a thin wall, or all four of a post. Here its raw points are split into flat faces by
random sampling, and a beam takes the first face that it meets.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.cells import CellTable, empty_table, find, insert, scramble
from solver.compiled.jit import inline, kernel
from solver.compiled.vectors import (
    MOMENTS,
    Cell,
    Vector,
    add_moments,
    corner_of,
    cross,
    dot,
    fit_plane,
    minus,
    plus,
    position,
    put,
    rotated,
    row,
    times,
    unit,
)
from solver.maps.patches import Surface
from solver.maps.voxels import nearest_corner, point_in_voxel, rank_of
from solver.refine.matching import FLAT_NOISES, Matches

_MOST_PATCHES = 400
_MOST_POINTS = 96  # of a patch
_MOST_FACES = 4
_FEWEST_POINTS = 6  # of a face
_TRIALS = 40
_INLIER_NOISES = 2.5
_RIM_VOXELS = 0.08  # a face reaches a little beyond its outermost points
_NEAR_MISS_VOXELS = 0.4
_NORMAL, _CENTRE, _ACROSS, _HALF_SIZE, _ERRORS = range(5)


class Faces(NamedTuple):
    """The faces found so far, in voxels from their patch's corner, and room to find more."""

    patches: CellTable  # by rank
    count: Ints  # (patches,)
    shape: Floats  # (patches, faces, 5, 3): normal, centre, in-plane axis, half sizes, thickness and tilt
    points: Floats  # (n, 3) scratch
    moments: Floats  # (1, 10) scratch


def no_faces() -> Faces:
    count, shape = np.empty(_MOST_PATCHES, np.int64), np.empty((_MOST_PATCHES, _MOST_FACES, 5, 3))
    return Faces(empty_table(_MOST_PATCHES), count, shape, np.empty((_MOST_POINTS, 3)), np.empty((1, MOMENTS)))


@inline
def _gather(surface: Surface, corner: Cell, points: Floats) -> int:
    index, count = surface.index, 0
    for side in range(8):
        back = (-(side & 1), -(side >> 1 & 1), -(side >> 2))
        rank = rank_of(index, (corner[0] + back[0], corner[1] + back[1], corner[2] + back[2]))
        if rank >= 0:
            start = int(index.first_point[rank])
            for i in range(start, min(index.first_point[rank + 1], start + _MOST_POINTS // 4)):
                if count < _MOST_POINTS:
                    put(points, count, point_in_voxel(index, i, back))
                    count += 1
    return count


@inline
def _likeliest_plane(points: Floats, count: int, tolerance: float) -> tuple[Vector, Vector]:
    best, most = ((0.0, 0.0, 0.0), (0.0, 0.0, 1.0)), 0
    for trial in range(_TRIALS):
        dice = scramble(trial * 131 + count)
        a = row(points, (dice & 1023) * count >> 10)
        b, c = row(points, (dice >> 10 & 1023) * count >> 10), row(points, (dice >> 20 & 1023) * count >> 10)
        normal = unit(cross(minus(b, a), minus(c, a)))
        offset, inliers = dot(normal, a), 0
        for i in range(count if dot(normal, normal) > 0.5 else 0):
            inliers += abs(dot(normal, row(points, i)) - offset) < tolerance
        if inliers > most:
            best, most = (a, normal), inliers
        if trial >= _TRIALS // 5 and most > 0.45 * count:
            break
    return best


@inline
def _split_off_face(faces: Faces, count: int, tolerance: float, shape: Floats) -> int:
    """Describes the largest face in `shape`, removes its points, and returns the number left, or -1 for no face."""
    centre, normal = _likeliest_plane(faces.points, count, tolerance)
    thickness = width = inliers = 0.0
    for _ in range(2):
        for k in range(MOMENTS):
            faces.moments[0, k] = 0.0
        for i in range(count):
            if abs(dot(normal, minus(row(faces.points, i), centre))) < tolerance:
                add_moments(faces.moments, 0, row(faces.points, i))
        inliers = faces.moments[0, 0]
        if inliers < _FEWEST_POINTS:
            return -1
        centre, normal, thickness, width = fit_plane(faces.moments, 0)
    across = unit(cross(normal, (0.0, 0.0, 1.0) if abs(normal[2]) < 0.9 else (1.0, 0.0, 0.0)))
    along = cross(normal, across)
    left, low_u, high_u, low_v, high_v = 0, 0.0, 0.0, 0.0, 0.0
    for i in range(count):
        aside = minus(row(faces.points, i), centre)
        if abs(dot(normal, aside)) < tolerance:
            u, v = dot(aside, across), dot(aside, along)
            low_u, high_u, low_v, high_v = min(low_u, u), max(high_u, u), min(low_v, v), max(high_v, v)
        else:
            put(faces.points, left, row(faces.points, i))
            left += 1
    put(shape, _NORMAL, normal)
    put(shape, _CENTRE, plus(centre, plus(times(across, (low_u + high_u) / 2), times(along, (low_v + high_v) / 2))))
    put(shape, _ACROSS, across)
    put(shape, _HALF_SIZE, ((high_u - low_u) / 2, (high_v - low_v) / 2, 0.0))
    thickness = max(thickness, tolerance / _INLIER_NOISES)
    put(shape, _ERRORS, (thickness, thickness / (width * math.sqrt(inliers) + 1e-9), 0.0))
    return left


@inline
def _faces_of(surface: Surface, faces: Faces, corner: Cell) -> int:
    """The patch's place in `faces`, or -1 once there is no more room."""
    rank = rank_of(surface.index, corner)
    slot = find(faces.patches, rank)
    if slot >= 0 or faces.patches.used[0] == _MOST_PATCHES:
        return slot
    slot, found = insert(faces.patches, rank), 0
    count = _gather(surface, corner, faces.points)
    while found < _MOST_FACES and count >= _FEWEST_POINTS:
        tolerance = _INLIER_NOISES * surface.noise_m / surface.index.voxel_m
        count = _split_off_face(faces, count, tolerance, faces.shape[slot, found])
        found += count >= 0
    faces.count[slot] = found
    return slot


@inline
def _face_met(shapes: Floats, count: int, at: Vector, direction: Vector) -> int:
    """The first face that the beam through `at` meets; failing that, the one it misses narrowly; else -1."""
    best, least = -1, (_NEAR_MISS_VOXELS, 0.0)
    for k in range(count):
        shape = shapes[k]
        normal, across, aside = row(shape, _NORMAL), row(shape, _ACROSS), minus(at, row(shape, _CENTRE))
        further = -dot(normal, aside) / dot(normal, direction)
        aside = plus(aside, times(direction, further))
        u, v = abs(dot(aside, across)), abs(dot(aside, cross(normal, across)))
        outside = max(u - shape[_HALF_SIZE, 0], v - shape[_HALF_SIZE, 1], _RIM_VOXELS)
        if (outside, further) < least:
            best, least = k, (outside, further)
    return best


@kernel
def match_faces(surface: Surface, points: Floats, T_local_level: Floats, faces: Faces, matches: Matches) -> None:
    """Improves the matches on patches that are not flat, earliest points first."""
    voxel_m = surface.index.voxel_m
    for i in range(len(points)):
        if not FLAT_NOISES * surface.noise_m < matches.thickness_m[i] < math.inf:
            continue
        beam = rotated(T_local_level, row(points, i))
        at = times(plus(beam, position(T_local_level)), 1 / voxel_m)
        corner = nearest_corner(at)
        slot = _faces_of(surface, faces, corner)
        if slot < 0:
            continue
        met = _face_met(faces.shape[slot], faces.count[slot], minus(at, corner_of(corner)), unit(beam))
        if met >= 0:
            shape = faces.shape[slot, met]
            put(matches.normal, i, row(shape, _NORMAL))
            matches.offset_m[i] = dot(row(shape, _NORMAL), plus(row(shape, _CENTRE), corner_of(corner))) * voxel_m
            matches.thickness_m[i], matches.tilt_rad[i] = shape[_ERRORS, 0] * voxel_m, shape[_ERRORS, 1]
