"""Matches returns on thin or small things to the face that the sensor can see.

One patch averages both sides of a thin wall, or all four of a post. Here its raw points are split into flat faces by
random sampling, and a return takes the nearest face that no other hides. Thin things mostly stand upright, so where a patch has
too few points to show a face, those above and below it are added.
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
    length,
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
from solver.refine.matching import Matches

_ENOUGH_POINTS, _MOST_POINTS = 100, 200  # of a patch
_MOST_STOREYS = 7  # patches in the column
_MOST_FACES = 8
_FEWEST_POINTS, _LEAST_SHARE = 7, 0.07  # of a face
_TRIALS = 48
_INLIER_NOISES = 2.5
_SEVERAL_FACES_NOISES = 2.5  # a thinner patch is one face, a little rough or curved
_RIM_VOXELS = 0.2  # a face reaches a little beyond its outermost points
_REACH_VOXELS = 1.0
_PARALLEL_COSINE = 0.7
_NORMAL, _CENTRE, _ACROSS, _HALF_SIZE, _ERRORS = range(5)


class Faces(NamedTuple):
    """The faces found so far, in voxels from their patch's corner, and room to find more."""

    up: Vector
    patches: CellTable  # by rank
    count: Ints  # (patches,)
    shape: Floats  # (patches, faces, 5, 3): normal, centre, in-plane axis, half sizes, thickness and tilt
    points: Floats  # (n, 3) scratch
    moments: Floats  # (1, 10) scratch


def no_faces(up: Floats, room: int) -> Faces:
    count, shape = np.empty(room, np.int64), np.empty((room, _MOST_FACES, 5, 3))
    scratch = np.empty((_MOST_POINTS, 3)), np.empty((1, MOMENTS))
    return Faces((float(up[0]), float(up[1]), float(up[2])), empty_table(room), count, shape, *scratch)


@inline
def _gather(surface: Surface, corner: Cell, up: Vector, points: Floats) -> int:
    index, count = surface.index, 0
    rise = times(up, 2 / max(abs(up[0]), abs(up[1]), abs(up[2])))  # from one patch to the next that shares no voxel
    for storey in range(_MOST_STOREYS):
        x, y, z = nearest_corner(times(rise, (storey + 1) // 2 * (1 if storey % 2 else -1)))
        for side in range(8 if count < _ENOUGH_POINTS else 0):
            voxel = (x - (side & 1), y - (side >> 1 & 1), z - (side >> 2))
            rank = rank_of(index, (corner[0] + voxel[0], corner[1] + voxel[1], corner[2] + voxel[2]))
            start, end = (int(index.first_point[rank]), int(index.first_point[rank + 1])) if rank >= 0 else (0, 0)
            for i in range(start, min(end, start + _MOST_POINTS // 8, start + _MOST_POINTS - count)):
                put(points, count, point_in_voxel(index, i, voxel))
                count += 1
    return count


@inline
def _likeliest_plane(points: Floats, count: int, up: Vector, tolerance: float) -> tuple[Vector, Vector]:
    """Of every eight trials, one is level, one is free, and six are upright."""
    best, most = ((0.0, 0.0, 0.0), up), 0
    for trial in range(_TRIALS):
        dice = scramble(trial * 211 + count)
        a = row(points, (dice & 1023) * count >> 10)
        b, c = row(points, (dice >> 10 & 1023) * count >> 10), row(points, (dice >> 20 & 1023) * count >> 10)
        normal = up if trial % 8 == 0 else unit(cross(minus(b, a), minus(c, a) if trial % 8 == 1 else up))
        offset, inliers = dot(normal, a), 0
        for i in range(count if dot(normal, normal) > 0.5 else 0):
            inliers += abs(dot(normal, row(points, i)) - offset) < tolerance
        if inliers > most:
            best, most = (a, normal), inliers
        if most * trial > 4 * count:
            break
    return best


@inline
def _split_off_face(faces: Faces, count: int, fewest: float, tolerance: float, shape: Floats) -> int:
    """Describes the largest face in `shape`, removes its points, and returns the number left, or -1 for no face."""
    centre, normal = _likeliest_plane(faces.points, count, faces.up, tolerance)
    thickness = width = inliers = 0.0
    for _ in range(2):
        for k in range(MOMENTS):
            faces.moments[0, k] = 0.0
        for i in range(count):
            if abs(dot(normal, minus(row(faces.points, i), centre))) < tolerance:
                add_moments(faces.moments, 0, row(faces.points, i))
        inliers = faces.moments[0, 0]
        if inliers < fewest:
            return -1
        centre, normal, thickness, width = fit_plane(faces.moments, 0)
    across = unit(cross(normal, faces.up if abs(dot(normal, faces.up)) < 0.9 else (0.6, 0.64, 0.48)))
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
    if slot >= 0 or faces.patches.used[0] == len(faces.count):
        return slot
    slot, found = insert(faces.patches, rank), 0
    count = _gather(surface, corner, faces.up, faces.points)
    fewest = max(_FEWEST_POINTS, _LEAST_SHARE * count)
    tolerance = _INLIER_NOISES * surface.noise_m / surface.index.voxel_m
    while found < _MOST_FACES and count >= fewest:
        count = _split_off_face(faces, count, fewest, tolerance, faces.shape[slot, found])
        found += count >= 0
    faces.count[slot] = found
    return slot


@inline
def _closest_on(shape: Floats, at: Vector) -> tuple[Vector, float]:
    """The face's closest point, and how far outside its outline `at` lies."""
    normal, across, centre = row(shape, _NORMAL), row(shape, _ACROSS), row(shape, _CENTRE)
    along, (half_u, half_v, _) = cross(normal, across), row(shape, _HALF_SIZE)
    u, v = dot(minus(at, centre), across), dot(minus(at, centre), along)
    inside = plus(times(across, min(max(u, -half_u), half_u)), times(along, min(max(v, -half_v), half_v)))
    return plus(centre, inside), max(abs(u) - half_u, abs(v) - half_v)


@inline
def _is_hidden(shapes: Floats, count: int, k: int, at: Vector, beam: Vector) -> bool:
    """Whether a roughly parallel face covers this point of face `k` on the sensor's side."""
    for other in range(count):
        normal = row(shapes[other], _NORMAL)
        if other != k and abs(dot(normal, row(shapes[k], _NORMAL))) > _PARALLEL_COSINE:
            closest, outside = _closest_on(shapes[other], at)
            ahead = dot(minus(at, closest), normal) * math.copysign(1.0, dot(normal, beam))
            if outside < _RIM_VOXELS and ahead > 2 * shapes[other, _ERRORS, 0]:
                return True
    return False


@inline
def _nearest_visible(shapes: Floats, count: int, at: Vector, beam: Vector) -> int:
    best, least = -1, _REACH_VOXELS
    for k in range(count):
        closest, _ = _closest_on(shapes[k], at)
        distance = length(minus(at, closest))
        if distance < least and not _is_hidden(shapes, count, k, closest, beam):
            best, least = k, distance
    return best


@kernel
def match_faces(surface: Surface, points: Floats, T_local_level: Floats, faces: Faces, matches: Matches) -> None:
    """Improves the matches on patches that are not flat, earliest points first."""
    voxel_m = surface.index.voxel_m
    for i in range(len(points)):
        if not _SEVERAL_FACES_NOISES * surface.noise_m < matches.thickness_m[i] < math.inf:
            continue
        beam = rotated(T_local_level, row(points, i))
        at = times(plus(beam, position(T_local_level)), 1 / voxel_m)
        corner = nearest_corner(at)
        slot = _faces_of(surface, faces, corner)
        if slot < 0:
            continue
        met = _nearest_visible(faces.shape[slot], faces.count[slot], minus(at, corner_of(corner)), beam)
        if met >= 0:
            shape = faces.shape[slot, met]
            put(matches.normal, i, row(shape, _NORMAL))
            matches.offset_m[i] = dot(row(shape, _NORMAL), plus(row(shape, _CENTRE), corner_of(corner))) * voxel_m
            matches.thickness_m[i], matches.tilt_rad[i] = shape[_ERRORS, 0] * voxel_m, shape[_ERRORS, 1]
