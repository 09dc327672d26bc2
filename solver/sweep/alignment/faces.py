"""Finds the flat faces of thin or small things.

One patch averages both sides of a thin wall, or all four of a post. Here its raw points are split into flat faces by
random sampling. Thin things mostly stand upright, so where a patch has too few points to show a face, those above and
below it are added.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.cells import CellTable, empty_table, find, insert, scramble
from solver.sweep.kernels.jit import inline
from solver.sweep.kernels.vectors import (
    MOMENTS,
    Cell,
    Vector,
    add_moments,
    cross,
    dot,
    fit_plane,
    minus,
    plus,
    put,
    row,
    times,
    unit,
)
from solver.sweep.maps.patches import Surface
from solver.sweep.maps.voxels import nearest_corner, point_in_voxel, rank_of

_ENOUGH_POINTS, _MOST_POINTS = 100, 200  # of a patch
_MOST_STOREYS = 7  # patches in the column
_MOST_FACES = 8
_FEWEST_POINTS, _LEAST_SHARE = 7, 0.07  # of a face
_TRIALS = 48
_INLIER_NOISES = 2.5
NORMAL, CENTRE, ACROSS, HALF_SIZE, ERRORS = range(5)


class Faces(NamedTuple):
    """The faces found so far, in voxels from their patch's corner, and room to find more."""

    up: Vector
    patches: CellTable  # by rank
    found: Ints  # (patches,)
    shape: Floats  # (patches, faces, 5, 3): normal, centre, in-plane axis, half sizes, thickness and tilt
    points: Floats  # (n, 3) scratch, axis by axis, so that a plane is tried on several points at once
    moments: Floats  # (1, 10) scratch


def no_faces(up: Floats, room: int) -> Faces:
    count, shape = np.empty(room, np.int64), np.empty((room, _MOST_FACES, 5, 3))
    scratch = np.empty((_MOST_POINTS, 3), order="F"), np.empty((1, MOMENTS))
    return Faces((float(up[0]), float(up[1]), float(up[2])), empty_table(room), count, shape, *scratch)


@inline
def _gather(surface: Surface, corner: Cell, up: Vector, points: Floats) -> int:
    index, count = surface.voxels, 0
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
    put(shape, NORMAL, normal)
    put(shape, CENTRE, plus(centre, plus(times(across, (low_u + high_u) / 2), times(along, (low_v + high_v) / 2))))
    put(shape, ACROSS, across)
    put(shape, HALF_SIZE, ((high_u - low_u) / 2, (high_v - low_v) / 2, 0.0))
    thickness = max(thickness, tolerance / _INLIER_NOISES)
    put(shape, ERRORS, (thickness, thickness / (width * math.sqrt(inliers) + 1e-9), 0.0))
    return left


@inline
def faces_of(surface: Surface, faces: Faces, corner: Cell) -> int:
    """The patch's place in `faces`, or -1 once there is no more room."""
    rank = rank_of(surface.voxels, corner)
    slot = find(faces.patches, rank)
    if slot >= 0 or faces.patches.used[0] == len(faces.found):
        return slot
    slot, found = insert(faces.patches, rank), 0
    count = _gather(surface, corner, faces.up, faces.points)
    fewest = max(_FEWEST_POINTS, _LEAST_SHARE * count)
    tolerance = _INLIER_NOISES * surface.noise_m / surface.voxels.voxel_m
    while found < _MOST_FACES and count >= fewest:
        count = _split_off_face(faces, count, fewest, tolerance, faces.shape[slot, found])
        found += count >= 0
    faces.found[slot] = found
    return slot
