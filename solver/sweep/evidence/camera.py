"""Lets the camera choose between poses that the LiDAR cannot tell apart.

From each pose the map has silhouettes, steps in depth and creases, and the true pose has image edges at them. Image
edges where the map has none, such as paint and shadows, count against no one.
"""

import math
from dataclasses import replace

import numpy as np

from solver.arrays import Bools, Floats
from solver.stopwatch import Stopwatch
from solver.sweep.evidence.likelihood import log_astray
from solver.sweep.evidence.paths import seen_near
from solver.sweep.evidence.standing import Standing
from solver.sweep.kernels.cells import CellTable
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, dot, length, minus, plus, position, rotated, row, times
from solver.sweep.maps.patches import FLAT_VOXELS, Surface, patch_at
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.rays import first_filled
from solver.sweep.maps.voxels import nearest_corner, rank_of
from solver.sweep.scans.frame import sample_frame

_CONTENDER = math.log(0.01)  # log-odds; the camera never revives a pose that the LiDAR has ruled out
_MOST_CONTENDERS = 200
_FARTHEST_M = 500.0
_EDGE_SHOWS = 0.85  # the chance that the image has an edge where the true pose has one
# The best pose must have this share of its own edges in the image, and beat chance by this much. Among dozens of
# rivals, one fits a frame of somewhere else nearly as well.
_LEAST_SHOWN, _LEAST_NATS = 0.72, 10.0
_FEWEST_OWN_EDGES = 5
_SAMPLES_PER_EDGE = 3.0  # one edge crosses several scan lines
_CREASE_COSINE = 0.8
_STEP_VOXELS = 2.5

_Hit = tuple[Vector, Vector, int]  # place in voxels, normal, and one of:
_SKY, _FLAT, _ROUGH = range(3)


def consult_camera(place: PreparedMap, standing: Standing, clock: Stopwatch) -> Standing:
    """The standing, with the odds among its contenders changed if the frame clearly shows one of them."""
    camera, count = standing.scan.scan.camera, int(np.count_nonzero(standing.log_odds > _CONTENDER))
    if camera is None or not 1 < count <= _MOST_CONTENDERS or clock.late:
        return standing
    if log_astray(standing.foreign, standing.twin) > np.logaddexp.reduce(standing.log_odds):
        return standing
    samples = sample_frame(camera)
    if samples is None:
        return standing
    T_level_camera = standing.scan.T_level_base @ camera.T_base_camera
    T_local_camera = standing.T_local_level[:count] @ T_level_camera
    expected = np.zeros((count, len(samples.edge)), bool)
    farthest_m = min(float(np.linalg.norm(np.ptp(place.pyramid.bounds_m, axis=0))), _FARTHEST_M)
    seen = standing.scan.voxels
    _map_edges(place.scales[0], seen, T_level_camera, T_local_camera, samples.directions, farthest_m, expected)
    expected &= samples.paired & ~expected.all(axis=0)

    chance = np.clip(samples.edge[samples.paired].mean(), 0.1, 0.6)
    gain = np.where(samples.edge, math.log(_EDGE_SHOWS / chance), math.log((1 - _EDGE_SHOWS) / (1 - chance)))
    evidence = expected @ gain / _SAMPLES_PER_EDGE
    shown = samples.edge[expected[evidence.argmax()] & (expected.mean(axis=0) <= 0.5)]
    if evidence.max() < _LEAST_NATS or shown.sum() <= _LEAST_SHOWN * len(shown):
        return standing
    evidence[equally_borne_out(expected & ~expected[evidence.argmax()], samples.edge)] = evidence.max()
    # One long edge of paint can line up by chance, so no lead counts for more than it exceeds that.
    leads = np.minimum(evidence.max() - evidence, evidence.max() - 0.7 * _LEAST_NATS)
    log_odds = standing.log_odds.copy()
    log_odds[:count] -= leads
    log_odds[:count] -= log_odds[:count].max()
    lead = float(np.median(leads))  # a place that the map does not show would fit the frame as the rivals mostly do
    foreign, twin = standing.foreign - lead, standing.twin - lead
    return replace(standing, log_odds=log_odds, foreign=foreign, twin=twin, by_camera=True).best_first()


def equally_borne_out(own_edges: Bools, image_edges: Bools) -> Bools:
    """The rivals whose own edges show too. They see the same things as the best pose, through other voxels."""
    count = own_edges.sum(axis=1)
    borne_out: Bools = (count >= _FEWEST_OWN_EDGES) & ((own_edges & image_edges).sum(axis=1) > _LEAST_SHOWN * count)
    return borne_out


@inline
def _look(surface: Surface, origin: Vector, direction: Vector, farthest: float) -> _Hit:
    distance = first_filled(surface.voxels, origin, direction, 2.0, farthest)[0]
    if distance == math.inf:
        return origin, direction, _SKY
    at = plus(origin, times(direction, distance))
    patch = patch_at(surface, max(rank_of(surface.voxels, nearest_corner(at)), 0))
    return at, patch.normal, _FLAT if patch.thickness < FLAT_VOXELS else _ROUGH


@inline
def _depth(hit: _Hit, origin: Vector) -> float:
    return math.inf if hit[2] == _SKY else length(minus(hit[0], origin))


@inline
def _edge_between(a: _Hit, b: _Hit) -> bool:
    if a[2] == _SKY or b[2] == _SKY:
        return a[2] != b[2]
    if a[2] == b[2] == _FLAT and abs(dot(a[1], b[1])) < _CREASE_COSINE:
        return True
    apart = minus(a[0], b[0])
    off_plane = abs(dot(apart, a[1] if a[2] == _FLAT else b[1]))
    return off_plane > _STEP_VOXELS + 0.05 * length(apart)


@kernel
def _map_edges(
    surface: Surface,
    seen: CellTable,
    T_level_camera: Floats,
    poses: Floats,
    directions: Floats,
    farthest_m: float,
    edges: Bools,
) -> None:
    """Leaves out the edges of what the LiDAR saw. All rivals agree on those, but for how the voxels fall."""
    per_m = 1 / surface.voxels.voxel_m
    eye = times(position(T_level_camera), per_m)
    for k in range(len(poses)):
        origin = times(position(poses[k]), per_m)
        previous = (origin, origin, _SKY)
        for i in range(len(directions)):
            hit = _look(surface, origin, rotated(poses[k], row(directions, i)), farthest_m * per_m)
            if i > 0 and _edge_between(previous, hit):
                before, after = _depth(previous, origin), _depth(hit, origin)
                nearer = times(row(directions, i - 1 if before < after else i), min(before, after))
                edges[k, i - 1] = not seen_near(seen, plus(eye, rotated(T_level_camera, nearer)))
            previous = hit
