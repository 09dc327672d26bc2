"""What each beam says of a pose: does its return lie on the map, and did it get there without crossing a surface?"""

import math

import numpy as np

from solver.arrays import Array, Floats
from solver.sweep.alignment.matching import (
    Matches,
    Noise,
    empty_matches,
    match_patches,
    reach_along_beams,
    residual_m,
    variance,
)
from solver.sweep.kernels.cells import CellTable, find, key_of
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, cell_of, length, plus, position, rotated, row, times, unit
from solver.sweep.maps.grids import Grid, is_mapped
from solver.sweep.maps.patches import Surface
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.rays import first_block, first_filled
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.thinning import SeenVoxels

# FITS and the last three are clear verdicts; the gap between them keeps noise from looking like disagreement.
# A HOLE is a piece of floor or ceiling that the map lacks, which says next to nothing against a pose.
FITS, UNSURE, HOLE, UNMAPPED, STRAY, THROUGH = range(6)
_FITS_SIGMAS, _STRAY_SIGMAS = 2.5, 4.2
_SPARED_VOXELS = 1.5  # at either end of a beam, where it may touch the surface that it starts or ends on
_MARGIN_VOXELS = 0.03  # by which a beam must be inside a surface's outline
_MARGIN_RAD = 0.0005
_MAPPED_LEVEL = 1
_OVER_EDGE_SHARE = 0.15
_LOWEST_CEILING_M = 0.8  # over the sensor; a lone return below that is more likely a far post
_HOLE_DEPTH_M = 3.0  # a table or a lamp has its floor or ceiling within this


def judge_returns(
    place: PreparedMap, scan: LevelledScan, returns: Floats, T_local_level: Floats, noise: Noise
) -> Array:
    """(poses, beams) verdicts on where the beams ended."""
    verdicts, grid = np.zeros((len(T_local_level), len(returns)), np.uint8), place.pyramid.grids[_MAPPED_LEVEL]
    T_cells_local, matches = place.pyramid.T_grid_local / grid.cell_m, empty_matches(len(returns))
    _judge_returns(place.surface, grid, T_cells_local, returns, scan.voxels, T_local_level, noise, matches, verdicts)
    return verdicts


def judge_paths(
    place: PreparedMap, scan: LevelledScan, ends: Floats, T_local_level: Floats, noise: Noise, verdicts: Array
) -> Array:
    """The verdicts, changed in place to THROUGH where a beam crosses a surface. This costs far more than the ends."""
    _judge_paths(place.surface, scan.voxels.table, ends, T_local_level, noise, verdicts)
    return verdicts


@inline
def _in_mapped_space(grid: Grid, T_cells_local: Floats, at: Vector, inset_cells: int) -> bool:
    x, y, z = cell_of(plus(rotated(T_cells_local, at), position(T_cells_local)))
    for dx, dy in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        if not is_mapped(grid, (x + dx * inset_cells, y + dy * inset_cells, z)):
            return False
    return True


@inline
def _is_in_hole(surface: Surface, seen: SeenVoxels, T_local_level: Floats, point: Vector, at: Vector) -> bool:
    """Whether a return is level floor with nothing mapped under it, or ceiling with nothing over it."""
    per_m = 1 / surface.voxels.voxel_m
    if 0 < point[2] < _LOWEST_CEILING_M or not seen.level[find(seen.table, key_of(cell_of(times(point, per_m))))]:
        return False
    away = times(row(T_local_level.T, 2), math.copysign(1.0, point[2]))
    return first_filled(surface.voxels, times(at, per_m), away, 0.0, _HOLE_DEPTH_M * per_m)[0] == math.inf


@kernel
def _judge_returns(
    surface: Surface,
    grid: Grid,
    T_cells_local: Floats,
    points: Floats,
    seen: SeenVoxels,
    poses: Floats,
    noise: Noise,
    matches: Matches,
    verdicts: Array,
) -> None:
    for k in range(len(poses)):
        match_patches(surface, points, poses[k], matches)
        reach_along_beams(surface, points, poses[k], noise.range_m, matches)
        unmatched = 0
        for thickness_m in matches.thickness_m:
            unmatched += thickness_m == math.inf
        # A pose that reaches over the map's edge also has returns on the ragged edge itself.
        inset_cells = int(unmatched > _OVER_EDGE_SHARE * len(points))
        for i in range(len(points)):
            beam = rotated(poses[k], row(points, i))
            at = plus(beam, position(poses[k]))
            if matches.thickness_m[i] == math.inf:
                verdicts[k, i] = STRAY if _in_mapped_space(grid, T_cells_local, at, inset_cells) else UNMAPPED
                if verdicts[k, i] == STRAY and _is_in_hole(surface, seen, poses[k], row(points, i), at):
                    verdicts[k, i] = HOLE
                continue
            spread = variance(noise, matches.thickness_m[i], row(matches.normal, i), beam)
            spread += (0.7 * matches.tilt_rad[i] * surface.voxels.voxel_m) ** 2 + surface.noise_m**2 / 2
            sigmas = abs(residual_m(matches, i, at)) / math.sqrt(spread)
            verdicts[k, i] = FITS if sigmas < _FITS_SIGMAS else UNSURE if sigmas < _STRAY_SIGMAS else STRAY


@inline
def seen_near(seen: CellTable, at: Vector) -> bool:
    """Whether a beam ended within a voxel of this place, which is in voxels in the level frame."""
    x, y, z = cell_of(at)
    for place in range(27):
        if find(seen, key_of((x + place % 3 - 1, y + place // 3 % 3 - 1, z + place // 9 - 1))) >= 0:
            return True
    return False


@kernel
def _judge_paths(surface: Surface, seen: CellTable, ends: Floats, poses: Floats, noise: Noise, verdicts: Array) -> None:
    per_m = 1 / surface.voxels.voxel_m
    spared = _SPARED_VOXELS + 3 * noise.range_m * per_m
    margin = (_MARGIN_VOXELS + surface.noise_m * per_m, _MARGIN_RAD, spared)
    for k in range(len(poses)):
        origin = times(position(poses[k]), per_m)
        for i in range(len(ends)):
            beam = rotated(poses[k], row(ends, i))
            distance, end = spared, length(beam) * per_m - spared
            while distance < end:
                distance = first_block(surface, origin, unit(beam), distance, end, margin)
                # Where other beams ended, the surface is there, and this one slipped past it or through a gap.
                if distance < end and not seen_near(seen, times(unit(row(ends, i)), distance + 0.5)):
                    verdicts[k, i] = THROUGH
                    break
                distance += 1.0
