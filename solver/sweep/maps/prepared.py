"""Prepares a map, within a memory budget, and reports what was measured from it."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from solver.errors import BudgetError, MapError
from solver.geometry import UP, angle_between, likely_verticals, squarest_first
from solver.result import MapPoints, Measured
from solver.sweep.maps.grids import Pyramid, build_pyramid
from solver.sweep.maps.indexing import build_index
from solver.sweep.maps.patches import SHAPELESS_VOXELS, Surface, fit_patches, sample_patches
from solver.sweep.maps.survey import FINEST_VOXEL_M, Survey, pieces, survey
from solver.sweep.maps.walls import wall_histogram

MOST_POINTS = 2_000_000_000  # points are counted in 32 bits
_SAME_VERTICAL_RAD = np.radians(0.5)  # the sweep's cells absorb a smaller tilt
_BYTES_PER_POINT = 6.0
_BYTES_PER_VOXEL = 50.0  # its two or so patches, and its share of the tiles
_POINTS_PER_VOXEL = 7.0  # on average: the voxels that a surface only clips hold fewer than a typical one
_GRID_SHARE = 0.2  # of the budget
_GRID_BYTES_WITHOUT_BUDGET = 2**30
_COARSEST_VOXEL_M = 1.0  # thinning a map further leaves too little of a doorway or a post
_ABSURD_VOXEL = 4.0  # no usable map in metres is this sparse
_ABSURD_HEIGHT = 1500.0  # nor this tall on every axis
_PLANE_THICKNESS_VOXELS = 0.14  # thicker patches are mostly edges, which face any way
_Y_UP_RATIO = 0.25  # of the surfaces that face z, at least so many face y
_SMALLEST_M = 0.5
_SPARSE_SHARES = (0.15, 0.27)  # of the patches: slivers make up the first even in a dense map, holes the rest


@dataclass(frozen=True)
class PreparedMap:
    """Everything that `locate` needs. The *local* frame is the map's, less `origin`."""

    origin: Floats  # (3,)
    surface: Surface
    pyramid: Pyramid
    verticals: list[Floats]  # unit vectors that may point up, likeliest first
    wall_area_m2: Floats  # by the direction that walls face in the grids' frame
    patchiness: float  # from 0 for an evenly dense map to 1 for a recorded one that is full of holes
    seems_y_up: bool
    constants: dict[str, Measured]


def prepare_map(points: MapPoints, up: Floats | None, memory_budget_bytes: int | None) -> PreparedMap:
    given = UP if up is None else _unit_up(up)
    surveyed = survey(points)
    _check_scale(surveyed)
    keep_every, voxel_m = _resolution(surveyed, memory_budget_bytes)
    surface = fit_patches(build_index(lambda: pieces(points, surveyed.origin, keep_every), voxel_m))

    normals, thickness, stride = sample_patches(surface.patches)
    flat = normals[thickness * voxel_m < 2 * surface.noise_m]
    verticals = squarest_first(flat, likely_verticals(flat, given, _SAME_VERTICAL_RAD))

    grid_bytes = _GRID_SHARE * memory_budget_bytes if memory_budget_bytes else _GRID_BYTES_WITHOUT_BUDGET
    pyramid = build_pyramid(surface, verticals[0], grid_bytes)
    planes = normals[thickness < _PLANE_THICKNESS_VOXELS] @ pyramid.T_grid_local[:3, :3].T
    wall_area_m2 = wall_histogram(planes) * stride * voxel_m**2 / 2  # a surface touches two layers of corners
    sparse_share = float(np.mean(np.abs(thickness - SHAPELESS_VOXELS) < 1e-4))
    patchiness = float(np.interp(sparse_share, _SPARSE_SHARES, (0, 1)))
    facing = (np.abs(flat) > 0.9).sum(axis=0)
    seems_y_up = up is None and bool(np.argmin(surveyed.size) == 1 and facing[1] > _Y_UP_RATIO * facing[2])

    constants = {
        "points": Measured(surveyed.point_count, "", "in the map"),
        "points_used": Measured(len(surface.voxels.points), "", "without strays, and thinned if memory is short"),
        "origin": Measured(tuple(surveyed.origin.tolist()), "m", "subtracted before any arithmetic"),
        "size": Measured(tuple(surveyed.size.tolist()), "m", "of the box that holds nearly all points"),
        "voxel": Measured(voxel_m, "m", "holds about eight points"),
        "surface_noise": Measured(surface.noise_m, "m", "thickness of a flat surface"),
        "patches": Measured(len(surface.patches), "", "small planes fitted to the points"),
        "sparse_share": Measured(sparse_share, "", "of the patches, which have too few points to define a plane"),
        "up": Measured(tuple(verticals[0].tolist()), "", "the vertical, from walls and floors"),
        "tilt": Measured(math.degrees(angle_between(verticals[0], given)), "deg", "of the vertical from the up axis"),
        "search_cells": Measured(tuple(grid.cell_m for grid in pyramid.grids), "m", "levels of the sweep"),
        "wall_area": Measured(float(wall_area_m2.sum()), "m2", "of flat upright surfaces"),
    }
    return PreparedMap(surveyed.origin, surface, pyramid, verticals, wall_area_m2, patchiness, seems_y_up, constants)


def _unit_up(up: Floats) -> Floats:
    if np.shape(up) != (3,) or not 0 < np.linalg.norm(up) < np.inf:
        raise MapError(f"the map's up direction must be three numbers that are not all zero, not {up!r}")
    unit: Floats = np.asarray(up, float) / np.linalg.norm(up)
    return unit


def _check_scale(surveyed: Survey) -> None:
    if max(surveyed.size) < _SMALLEST_M:
        raise MapError(f"the map is only {max(surveyed.size):.3g} across; give it in metres")
    if surveyed.point_count > MOST_POINTS:
        raise MapError(f"the map has {surveyed.point_count:,} points; the limit is {MOST_POINTS:,}")
    if surveyed.voxel_m > _ABSURD_VOXEL or (
        surveyed.voxel_m > _COARSEST_VOXEL_M and min(surveyed.size) > _ABSURD_HEIGHT
    ):
        size = " x ".join(f"{length:,.0f}" for length in surveyed.size)
        raise MapError(
            f"the map seems to be in millimetres or centimetres, or is far too sparse: it measures {size} and its "
            f"points lie about {surveyed.voxel_m / math.sqrt(_POINTS_PER_VOXEL):.1f} apart; give it in metres"
        )


def _resolution(surveyed: Survey, memory_budget_bytes: int | None) -> tuple[float, float]:
    """One point in how many to keep, and the voxel size, so that the index fits the budget."""
    voxels = surveyed.point_count / _POINTS_PER_VOXEL * (surveyed.voxel_m / max(surveyed.voxel_m, FINEST_VOXEL_M)) ** 2
    points_per_voxel = surveyed.point_count / voxels
    voxel_m = max(surveyed.voxel_m, FINEST_VOXEL_M)
    # Beyond a few dozen, more points in a voxel only slow the stages that read them.
    keep_every = max(points_per_voxel / (3 * _POINTS_PER_VOXEL), 1.0)
    needed = (surveyed.point_count / keep_every * _BYTES_PER_POINT + voxels * _BYTES_PER_VOXEL) / (1 - _GRID_SHARE)
    if memory_budget_bytes is None or needed <= memory_budget_bytes:
        return keep_every, voxel_m
    least = needed / max(_COARSEST_VOXEL_M / voxel_m, 1.0) ** 2
    if memory_budget_bytes < least:
        raise BudgetError(
            f"this map needs at least {math.ceil(least / 1e6)} MB, and the memory budget leaves it "
            f"{max(memory_budget_bytes, 0) // 10**6} MB",
            least,
        )
    shortfall = needed / memory_budget_bytes
    return keep_every * shortfall, voxel_m * math.sqrt(shortfall)
