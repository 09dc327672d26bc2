"""Matches a return on a thin or small thing to the nearest of its faces that the sensor can see."""

import math

from solver.arrays import Floats
from solver.sweep.alignment.faces import ACROSS, CENTRE, ERRORS, HALF_SIZE, NORMAL, Faces, faces_of
from solver.sweep.alignment.matching import Matches
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import (
    Vector,
    corner_of,
    cross,
    dot,
    length,
    minus,
    plus,
    position,
    put,
    rotated,
    row,
    times,
)
from solver.sweep.maps.patches import Surface
from solver.sweep.maps.voxels import nearest_corner

_RIM_VOXELS = 0.2  # a face reaches a little beyond its outermost points
_ALONG_BEAM = 0.3
_REACH_VOXELS = 1.0
_PARALLEL_COSINE = 0.7
_SEVERAL_FACES_NOISES = 2.5  # a thinner patch is one face, a little rough or curved


@inline
def _closest_on(shape: Floats, at: Vector) -> tuple[Vector, float]:
    """The face's closest point, and how far outside its outline `at` lies."""
    normal, across, centre = row(shape, NORMAL), row(shape, ACROSS), row(shape, CENTRE)
    along, (half_u, half_v, _) = cross(normal, across), row(shape, HALF_SIZE)
    u, v = dot(minus(at, centre), across), dot(minus(at, centre), along)
    inside = plus(times(across, min(max(u, -half_u), half_u)), times(along, min(max(v, -half_v), half_v)))
    return plus(centre, inside), max(abs(u) - half_u, abs(v) - half_v)


@inline
def _is_hidden(shapes: Floats, count: int, k: int, at: Vector, beam: Vector) -> bool:
    """Whether a roughly parallel face covers this point of face `k` on the sensor's side."""
    for other in range(count):
        normal = row(shapes[other], NORMAL)
        if other != k and abs(dot(normal, row(shapes[k], NORMAL))) > _PARALLEL_COSINE:
            closest, outside = _closest_on(shapes[other], at)
            ahead = dot(minus(at, closest), normal) * math.copysign(1.0, dot(normal, beam))
            if outside < _RIM_VOXELS and ahead > 2 * shapes[other, ERRORS, 0]:
                return True
    return False


@inline
def _nearest_visible(shapes: Floats, count: int, at: Vector, beam: Vector) -> int:
    best, least = -1, _REACH_VOXELS
    for k in range(count):
        closest, _ = _closest_on(shapes[k], at)
        # Range noise moves a return along its beam, so that way counts less, or noise would choose the face.
        noise = times(beam, dot(minus(at, closest), row(shapes[k], NORMAL)) / dot(beam, row(shapes[k], NORMAL)))
        beside = max(_closest_on(shapes[k], minus(at, noise))[1], 0.0)
        distance = min(length(minus(at, closest)), math.hypot(beside, _ALONG_BEAM * length(noise)))
        if distance < least and not _is_hidden(shapes, count, k, closest, beam):
            best, least = k, distance
    return best


@kernel
def match_faces(surface: Surface, points: Floats, T_local_level: Floats, faces: Faces, matches: Matches) -> None:
    """Improves the matches on patches that are not flat, earliest points first."""
    voxel_m = surface.voxels.voxel_m
    for i in range(len(points)):
        if not _SEVERAL_FACES_NOISES * surface.noise_m < matches.thickness_m[i] < math.inf:
            continue
        beam = rotated(T_local_level, row(points, i))
        at = times(plus(beam, position(T_local_level)), 1 / voxel_m)
        corner = nearest_corner(at)
        slot = faces_of(surface, faces, corner)
        if slot < 0:
            continue
        met = _nearest_visible(faces.shape[slot], faces.found[slot], minus(at, corner_of(corner)), beam)
        if met >= 0:
            shape = faces.shape[slot, met]
            put(matches.normal, i, row(shape, NORMAL))
            matches.offset_m[i] = dot(row(shape, NORMAL), plus(row(shape, CENTRE), corner_of(corner))) * voxel_m
            matches.thickness_m[i], matches.tilt_rad[i] = shape[ERRORS, 0] * voxel_m, shape[ERRORS, 1]
