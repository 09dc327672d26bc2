"""What each beam's end says of a pose: does it lie on the map and, if not, should the map have had something there?

A return is judged at the finest scale at which the map there has points enough, so thin places contradict no more than
dense ones.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Bools, Floats
from solver.sweep.alignment.matching import FLAT_NOISES, Noise, variance
from solver.sweep.alignment.steps import ROBUST_SIGMAS
from solver.sweep.kernels.cells import CellTable
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import (
    Cell,
    Vector,
    cell_of,
    dot,
    minus,
    plus,
    position,
    rotated,
    row,
    times,
    unit,
)
from solver.sweep.maps.patches import (
    DENSE_POINTS,
    FLAT_VOXELS,
    Scales,
    Surface,
    height_over,
    patch_at,
    patch_near,
)
from solver.sweep.maps.rays import first_filled
from solver.sweep.maps.voxels import nearest_corner, point_in_voxel, rank_of
from solver.sweep.scans.levelled import LevelledScan

# A return lies on a PLANE or on a rough SHAPE. UNSURE lies between those and the rest, which keeps noise from looking
# like disagreement; where the map is thin, a return may only be NEAR it.
# It ends in space that is known to be empty either BESIDE a surface or FREE of any.
PLANE, SHAPE, UNSURE, NEAR, UNMAPPED, BESIDE, FREE, THROUGH = range(8)
_SURELY_BESIDE = -1
_FITS_SIGMAS, _MISSES_SIGMAS = 2.5, 4.2
_NEAR_VOXELS = 0.6  # a surface of eight points to the voxel leaves none this near once in 10,000 times
_FLOOR_DEPTH_M = 30.0


class Beams(NamedTuple):
    """In the level frame."""

    starts: Floats  # (n, 3) zero, unless the sensor moved during the sweep
    ends: Floats  # (n, 3)
    upright: Bools  # (n,)
    seen: CellTable  # the voxels in which any beam of the sweep ended

    @classmethod
    def of(cls, scan: LevelledScan, count: int) -> "Beams":
        """The best-spread ones."""
        return cls(scan.starts[:count], scan.points[:count], scan.upright[:count], scan.voxels)


class Verdicts(NamedTuple):
    """Each is (poses, beams)."""

    kind: Array  # uint8, from PLANE to THROUGH
    misfit: Floats  # float32, from 0 for a return right on its patch to 1 for one that is far from any
    reached: Floats  # float32: the share of its length at which a beam passed THROUGH a surface


def judge_ends(scales: Scales, beams: Beams, T_local_level: Floats, noise: Noise) -> Verdicts:
    """Where the beams ended."""
    shape = len(T_local_level), len(beams.ends)
    verdicts = Verdicts(np.full(shape, UNMAPPED, np.uint8), *np.ones((2, *shape), np.float32))
    for scale, surface in enumerate(scales):
        _judge_ends(scales[0], surface, scale, beams, T_local_level, noise, verdicts)
    return verdicts


@inline
def _point_near(surface: Surface, corner: Cell, at: Vector, radius: float) -> tuple[bool, Vector]:
    """Tries the eight voxels around the corner, starting with the one that `at` is in."""
    index, own = surface.voxels, cell_of(at)
    other = (2 * corner[0] - 1 - own[0], 2 * corner[1] - 1 - own[1], 2 * corner[2] - 1 - own[2])
    for side in range(8):
        voxel = (other[0] if side & 1 else own[0], other[1] if side & 2 else own[1], other[2] if side & 4 else own[2])
        rank = rank_of(index, voxel)
        if rank >= 0:
            for i in range(index.first_point[rank], index.first_point[rank + 1]):
                point = point_in_voxel(index, i, voxel)
                if dot(minus(point, at), minus(point, at)) < radius**2:
                    return True, point
    return False, at


@inline
def fit_at(fine: Surface, surface: Surface, at_m: Vector, beam: Vector, noise: Noise) -> tuple[int, float]:
    """The verdict at one scale, if the map were complete, and the misfit.

    A rough patch says little by its plane, so one of its own points must be near too.
    """
    voxel_m = surface.voxels.voxel_m
    at, coarseness = times(at_m, 1 / voxel_m), voxel_m / fine.voxels.voxel_m
    corner = nearest_corner(at)
    rank = rank_of(surface.voxels, corner)
    if rank < 0:
        return FREE, 1.0
    patch = patch_at(surface, rank)
    spread = variance(noise, patch.thickness * voxel_m, patch.normal, beam)
    spread += (0.7 * patch.tilt_rad * voxel_m) ** 2 + surface.noise_m**2 / 2
    sigmas = abs(height_over(patch, corner, at)) * voxel_m / math.sqrt(spread)
    misfit = 1 - 1 / (1 + (sigmas / ROBUST_SIGMAS) ** 2) ** 2
    if sigmas > _MISSES_SIGMAS:
        return FREE if sigmas > 2 * _MISSES_SIGMAS and patch.solid else BESIDE, misfit
    as_flat_as_any = coarseness > 1.5 and patch.thickness * voxel_m < FLAT_NOISES * surface.noise_m
    if patch.thickness * coarseness < FLAT_VOXELS or as_flat_as_any:
        return PLANE if sigmas < _FITS_SIGMAS else UNSURE, misfit
    if coarseness > 4:  # so coarse a shape says nothing
        return BESIDE, misfit
    found, point = _point_near(surface, corner, at, math.hypot(_NEAR_VOXELS, _FITS_SIGMAS * noise.range_m / voxel_m))
    if not found:
        return BESIDE, misfit
    if coarseness < 1.5:
        return SHAPE if sigmas < _FITS_SIGMAS else UNSURE, misfit
    # The return missed at the finer scale. That counts only if the map has points enough around here.
    well_mapped = patch_near(fine, times(point, coarseness)).points > 0.6 * DENSE_POINTS
    return _SURELY_BESIDE if well_mapped else NEAR, misfit


@inline
def _was_seen(surface: Surface, scale: int, at_m: Vector, beam: Vector, upright: bool, down: Vector) -> bool:
    """Whether the mapper had this place in view, as a well-mapped surface beneath it shows. A roof above does not.

    A wall was seen if the floor in front of it was. A hole in the floor has nothing beneath it.
    """
    per_m = 1 / surface.voxels.voxel_m
    start = minus(times(at_m, per_m), times(unit(beam), 2.0 * upright / 3**scale))
    depth = first_filled(surface.voxels, start, down, 0.0, _FLOOR_DEPTH_M * per_m)[0]
    if depth == math.inf or (depth < 1 and not upright):
        return False
    beneath = patch_near(surface, plus(start, times(down, depth + 0.5)))
    return beneath.points > DENSE_POINTS and (
        scale == 0 or beneath.solid
    )  # a coarse patch reaches far past the map's edge


@kernel
def _judge_ends(
    fine: Surface, surface: Surface, scale: int, beams: Beams, poses: Floats, noise: Noise, verdicts: Verdicts
) -> None:
    """Goes over the verdicts that the finer scales left open. A level return may yet lie in a hole of a wider plane."""
    noisy = scale == 0 and 2 * noise.range_m > 0.4 * surface.voxels.voxel_m
    for k in range(len(poses)):
        down = times(row(poses[k].T, 2), -1.0)
        for i in range(len(beams.ends)):
            before = verdicts.kind[k, i]
            if before <= NEAR or (before >= BESIDE and beams.upright[i]):
                continue
            beam = rotated(poses[k], row(beams.ends, i))
            at = plus(beam, position(poses[k]))
            fit, misfit = fit_at(fine, surface, at, beam, noise)
            if scale == 0 or fit == PLANE:
                verdicts.misfit[k, i] = misfit
            for side in range(2 * (noisy and fit >= BESIDE)):  # noise may have carried it beyond every patch
                if (
                    fit_at(fine, surface, plus(at, times(unit(beam), (4 * side - 2) * noise.range_m)), beam, noise)[0]
                    < UNSURE
                ):
                    fit = UNSURE
            if fit == _SURELY_BESIDE:
                verdicts.kind[k, i] = max(before, BESIDE)
            elif (
                fit < UNSURE
                or (fit <= NEAR and before == UNMAPPED)
                or (before == UNMAPPED and _was_seen(surface, scale, at, beam, beams.upright[i], down))
            ):
                verdicts.kind[k, i] = fit


def rough_misses(verdicts: Verdicts) -> Floats:
    """For each pose. A return that cannot be judged is part of a miss."""
    misses: Floats = np.array([0, 0, 0.2, 0.2, 0.4, 1, 1, 1])[verdicts.kind].sum(axis=1)
    return misses


def shares_of(kind: Array) -> Floats:
    """Of one pose's beams: those on the map, in free space, unmapped, and through a surface."""
    counts = np.add.reduceat(np.bincount(kind, minlength=THROUGH + 1), [PLANE, UNMAPPED, BESIDE, THROUGH])
    shares: Floats = counts[[0, 2, 1, 3]] / len(kind)
    return shares
