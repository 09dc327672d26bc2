"""Prepares a map, within a memory budget, and reports what was measured from it."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from solver.errors import BudgetError, MapError
from solver.geometry import UP, angle_between
from solver.result import MapPoints, Measured
from solver.sweep.maps.grids import Pyramid, build_pyramid
from solver.sweep.maps.indexing import MOST_IN_VOXEL, build_index
from solver.sweep.maps.openness import unmapped_share
from solver.sweep.maps.patches import Scales, coarser, fit_patches, is_rough, sample_planes
from solver.sweep.maps.survey import FINEST_VOXEL_M, POINTS_PER_VOXEL, Survey, pieces, survey
from solver.sweep.maps.verticals import Vertical, any_verticals, leaning_verticals
from solver.sweep.maps.voxels import VoxelIndex
from solver.sweep.maps.walls import squareness, wall_histogram

MOST_POINTS = 2_000_000_000  # points are counted in 32 bits
_BYTES_PER_POINT = 6.0
_BYTES_PER_VOXEL = 56.0  # its two or so patches, its share of the tiles, and the coarser scales
_GRID_SHARE = 0.2  # of the budget
_COARSEST_VOXEL_M = 1.0  # thinning a map further leaves too little of a doorway or a post
_PLANE_THICKNESS_VOXELS = 0.14  # thicker patches are mostly edges, which face any way


@dataclass(frozen=True)
class PreparedMap:
    """Everything that `locate` needs. The *local* frame is the map's, less `origin`."""

    origin: Floats  # (3,)
    scales: Scales
    pyramid: Pyramid
    verticals: list[Vertical]  # likeliest first; the grids are level for that one
    wall_area_m2: Floats  # by the direction that walls face in the grids' frame
    unmapped_share: float  # of the ground that a robot could reach
    squareness: float  # the share of the walls that stand square to one another, as in a building
    rounding_m: float  # to which the file's numbers were rounded
    constants: dict[str, Measured]

    @property
    def voxel_m(self) -> float:
        return self.scales[0].voxels.voxel_m

    @property
    def is_rough(self) -> bool:
        return is_rough(self.scales[0])


def prepare_map(points: MapPoints, up: Floats | None, memory_budget_bytes: int | None) -> PreparedMap:
    given = UP if up is None else _unit_up(up)
    surveyed = survey(points)
    _check_scale(surveyed)
    surface = fit_patches(_index_within(points, surveyed, memory_budget_bytes or math.inf))
    middle = coarser(surface)
    scales, voxel_m = (surface, middle, coarser(middle)), surface.voxels.voxel_m

    places, normals, thickness, stride = sample_planes(scales)
    flat = thickness * voxel_m < 2 * surface.noise_m
    if up is None:
        verticals = any_verticals(places[flat], normals[flat], given)
    else:
        verticals = [Vertical(each, 0.1**rank) for rank, each in enumerate(leaning_verticals(normals[flat], given))]
    pyramid = build_pyramid(scales, verticals[0].up, _GRID_SHARE * (memory_budget_bytes or 5 * 2**30))
    planes = normals[thickness < _PLANE_THICKNESS_VOXELS] @ pyramid.T_grid_local[:3, :3].T
    wall_area_m2 = wall_histogram(planes) * stride * voxel_m**2
    unmapped = unmapped_share(scales, pyramid.T_grid_local)
    square = squareness(wall_area_m2, len(surface.patches) * voxel_m**2 / 2)

    constants = {
        "points": Measured(surveyed.point_count, "", "in the map"),
        "points_used": Measured(len(surface.voxels.points), "", "without repeats, and thinned where they crowd"),
        "origin": Measured(tuple(surveyed.origin.tolist()), "m", "subtracted before any arithmetic"),
        "size": Measured(tuple(surveyed.size.tolist()), "m", "of the box that holds nearly all points"),
        "rounding": Measured(surveyed.rounding_m, "m", "of the coordinates, if they were saved as 32-bit floats"),
        "voxel": Measured(voxel_m, "m", "holds about eight points"),
        "surface_noise": Measured(surface.noise_m, "m", "thickness of a flat surface"),
        "patches": Measured(len(surface.patches), "", "small planes fitted to the points"),
        "unmapped_share": Measured(unmapped, "", "of the ground, where the floor runs on into nothing"),
        "squareness": Measured(square, "", "the share of the walls that stand square to one another"),
        "up": Measured(tuple(verticals[0].up.tolist()), "", "the likeliest vertical, from walls and floors"),
        "tilt": Measured(
            math.degrees(angle_between(verticals[0].up, given)), "deg", "of the vertical from the up axis"
        ),
        "search_cells": Measured(tuple(grid.cell_m for grid in pyramid.grids), "m", "levels of the sweep"),
        "wall_area": Measured(float(wall_area_m2.sum()), "m2", "of flat upright surfaces"),
    }
    return PreparedMap(
        surveyed.origin, scales, pyramid, verticals, wall_area_m2, unmapped, square, surveyed.rounding_m, constants
    )


def _unit_up(up: Floats) -> Floats:
    if np.shape(up) != (3,) or not 0 < np.linalg.norm(up) < np.inf:
        raise MapError(f"the map's up direction must be three numbers that are not all zero, not {up!r}")
    unit: Floats = np.asarray(up, float) / np.linalg.norm(up)
    return unit


def _check_scale(surveyed: Survey) -> None:
    """No place in metres is under half a metre across, this sparse, or 1.5 km across on every axis."""
    if max(surveyed.size) < 0.5:
        raise MapError(f"the map is only {max(surveyed.size):.3g} across; give it in metres")
    if surveyed.point_count > MOST_POINTS:
        raise MapError(f"the map has {surveyed.point_count:,} points; the limit is {MOST_POINTS:,}")
    if surveyed.voxel_m > (4 if min(surveyed.size) < 1500 else 1) * _COARSEST_VOXEL_M:
        size = " x ".join(f"{length:,.0f}" for length in surveyed.size)
        raise MapError(
            f"the map seems to be in millimetres or centimetres, or is far too sparse: it measures {size} and its "
            f"points lie about {surveyed.voxel_m / math.sqrt(POINTS_PER_VOXEL):.1f} apart; give it in metres"
        )


def _index_within(points: MapPoints, surveyed: Survey, budget_bytes: float) -> VoxelIndex:
    """The finest index that leaves the budget room for its patches and for the grids."""
    voxel_m = max(surveyed.voxel_m, FINEST_VOXEL_M, surveyed.rounding_m)
    distinct = surveyed.point_count / surveyed.repeats
    voxels = distinct / (POINTS_PER_VOXEL - 1) * (surveyed.voxel_m / voxel_m) ** 2
    kept = min(distinct, MOST_IN_VOXEL * voxels)
    needed = (kept * _BYTES_PER_POINT + voxels * _BYTES_PER_VOXEL) / (1 - _GRID_SHARE)
    least = needed / max(_COARSEST_VOXEL_M / voxel_m, 1.0) ** 2
    if budget_bytes < least:
        raise BudgetError(
            f"this map needs at least {math.ceil(least / 1e6)} MB, and the memory budget leaves it "
            f"{max(int(budget_bytes), 0) // 10**6} MB",
            least,
        )
    shortfall = max(needed / budget_bytes, 1.0)
    while True:  # the survey's plots may have missed a wide, thin fringe, which costs far more for each point
        room = max(budget_bytes * (1 - _GRID_SHARE) - voxels / shortfall * _BYTES_PER_VOXEL, 0) / _BYTES_PER_POINT
        index = build_index(
            lambda: pieces(points, surveyed.origin),
            voxel_m * math.sqrt(shortfall),
            min(room, 3 * kept * surveyed.repeats),
        )
        used = index.points.nbytes + 1.15 * (index.blocks.nbytes + 4 * index.first_point.nbytes)
        if used <= budget_bytes * (1 - _GRID_SHARE / 2) or index.voxel_m >= _COARSEST_VOXEL_M:
            return index
        shortfall *= 1.2 * used / (budget_bytes * (1 - _GRID_SHARE))
        del index
