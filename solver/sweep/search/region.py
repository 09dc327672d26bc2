"""Where a sweep looks: the headings that it tries, and the tiles of positions at each."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Bools, Floats, Ints
from solver.geometry import about_z, levelling, moved, rigid
from solver.prior import Prior
from solver.sweep.kernels.bits import COLUMNS, ROWS
from solver.sweep.maps.grids import Grid, distinct_cells
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.walls import BINS
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.search.headings import heading_merit

_FIRST_TILES = 10_000  # the sweep starts on the finest grid that needs no more tiles times headings than this
_HEADINGS_PER_CELL = 1.3  # of the arc at the scan's reach; with one, a far wall can fall just outside its cells
_CELLS_PER_REACH = 6  # on a coarser grid, the scan is a blob that fits anywhere


class Region(NamedTuple):
    """One way to look for a sweep."""

    scan: LevelledScan
    up: Floats  # in the map
    prior: Prior | None = None
    any_height: bool = False  # or only at the height that the scan shows
    over_edge: bool = False  # whether returns may fall where nothing is mapped


class Views(NamedTuple):
    R_grid_upright: Floats
    height_m: float  # of the sensor over a tile
    yaw_rad: Floats  # (n,)

    def poses(self) -> Floats:
        """(n, 4, 4) from the level frame to the grid's axes, centred on the tile below the sensor."""
        return rigid(self.R_grid_upright @ about_z(self.yaw_rad), self.height_m * self.R_grid_upright[:, 2])

    def in_cells(self, grid: Grid) -> Floats:
        return self.poses()[:, :3] / grid.cell_m


class Start(NamedTuple):
    level: int
    views: Views  # the likeliest first
    step_rad: float
    first_cell: Ints  # (t, 3)
    masks: Array  # (t, 16) uint32


def is_level(place: PreparedMap, up: Floats) -> bool:
    """Whether the grids' z axis lies along this vertical, either way up."""
    return bool(abs(place.pyramid.T_grid_local[2, :3] @ up) > 0.95)


def start_of(place: PreparedMap, region: Region, reach_m: float) -> Start:
    scan, R_grid_upright = region.scan, levelling(place.pyramid.T_grid_local[:3, :3] @ region.up).T
    merit: Floats = np.ones(2 * BINS)
    if is_level(place, region.up):
        turned = np.arange(BINS) * round(np.sign(R_grid_upright[2, 2]))  # seen from below, the map is mirrored
        merit = np.tile(heading_merit(scan.normals, scan.plane_m2, place.wall_area_m2[turned]), 2)
    if region.prior is not None:
        allowed = _hinted_headings(place, region, region.prior, R_grid_upright)
        merit = merit * allowed if (merit * allowed).any() else 1.0 * allowed
    views = Views(R_grid_upright, scan.heights_m[0], np.empty(0))
    for level in reversed(range(len(place.pyramid.grids))):
        grid = place.pyramid.grids[level]
        headings = 4 * max(math.ceil(_HEADINGS_PER_CELL * math.tau * reach_m / grid.cell_m / 4), 2)
        if level and grid.cell_m * _CELLS_PER_REACH > 2 * reach_m:
            continue
        tiles = _tiles(place, region, grid, R_grid_upright[2, 2])
        work = len(tiles) * headings * np.count_nonzero(merit) / len(merit)
        blob = grid.cell_m * _CELLS_PER_REACH > reach_m
        if level == 0 or 8 * work > _FIRST_TILES * (30 if blob else 1):  # a finer level is eight times the work
            break
    yaw_deg = np.arange(headings) * (360 / headings)
    covered = np.rint(yaw_deg[:, None] + np.linspace(-180, 180, 360 // headings + 2) / headings).astype(int)
    merits = merit[covered % len(merit)].max(axis=1)
    views = views._replace(yaw_rad=np.radians(yaw_deg[np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]]))
    return Start(level, views, math.tau / headings, tiles, _live_lanes(place, region, grid, tiles, views))


def _tiles(place: PreparedMap, region: Region, grid: Grid, upward: float) -> Ints:
    """The first cell of each tile that may lie below the sensor by its least height."""
    (least_m, most_m), stands = region.scan.heights_m, grid.stands
    if region.prior is not None:
        middles_m = (stands + np.array([COLUMNS / 2, ROWS / 2, 0])) * grid.cell_m
        slack_m = _lever_m(region) + least_m + most_m + 0.6 * COLUMNS * grid.cell_m  # to a tile's corner
        stands = stands[_hint_distance_m(place, region.prior, middles_m) < region.prior.within_m + slack_m]
    if is_level(place, region.up) and not region.any_height:
        lifts = np.arange(math.ceil((most_m - least_m) / grid.cell_m) + 1) * round(upward)
        if len(lifts) == 1:
            return stands
        return distinct_cells((stands[:, None] + lifts[:, None] * (0, 0, 1)).reshape(-1, 3))
    # At any height, most of the returns must still lie between the map's bottom and its top.
    returns_m = np.sort(np.quantile(region.scan.points[:256, 2] + least_m, [0.3, 0.7]) * upward)
    bottom, top = (place.pyramid.bounds_m[:, 2] - returns_m) / grid.cell_m
    layers = np.arange(math.floor(min(bottom, top)) - 1, math.ceil(max(bottom, top)) + 1)
    columns = distinct_cells(stands * (1, 1, 0))
    return np.asarray(columns + layers[:, None, None] * (0, 0, 1), np.int64).reshape(-1, 3)


def _lever_m(region: Region) -> float:
    return float(np.linalg.norm(region.scan.T_level_base[:3, 3]))


def _hint_distance_m(place: PreparedMap, prior: Prior, in_grid_m: Floats) -> Floats:
    in_map = moved(np.linalg.inv(place.pyramid.T_grid_local), in_grid_m) + place.origin
    distance_m: Floats = np.linalg.norm(in_map[..., : len(prior.near)] - prior.near, axis=-1)
    return distance_m


def _hinted_headings(place: PreparedMap, region: Region, prior: Prior, R_grid_upright: Floats) -> Bools:
    """For each whole degree of yaw."""
    R_map_upright = place.pyramid.T_grid_local[:3, :3].T @ R_grid_upright
    R_map_base = R_map_upright @ about_z(np.radians(np.arange(2 * BINS))) @ region.scan.T_level_base[:3, :3]
    off_deg = prior.heading_error_deg(R_map_base)
    return np.asarray(off_deg <= max(prior.heading_within_deg, float(off_deg.min())) + 1)


def _live_lanes(place: PreparedMap, region: Region, grid: Grid, tiles: Ints, views: Views) -> Array:
    if region.prior is None:
        return np.full((len(tiles), ROWS), 2**COLUMNS - 1, np.uint32)
    masks = np.zeros((len(tiles), ROWS), np.uint32)
    T_map_cells = np.linalg.inv(place.pyramid.T_grid_local)[: len(region.prior.near)] * ([grid.cell_m] * 3 + [1])
    T_map_cells[:, 3] += place.origin[: len(T_map_cells)] - region.prior.near
    sensors = tiles + 0.5 + views.height_m / grid.cell_m * views.R_grid_upright[:, 2]
    # Along a row, the squared distance is a parabola, so the live lanes are one run between its roots.
    first_rows = sensors @ T_map_cells[:, :3].T + T_map_cells[:, 3]
    firsts = first_rows[:, None] + np.arange(ROWS)[:, None] * T_map_cells[:, 1]
    along, radius_m = T_map_cells[:, 0], region.prior.within_m + _lever_m(region) + grid.cell_m
    middle = -(firsts @ along) / (along @ along + 1e-12)
    half_squared = middle**2 + (radius_m**2 - np.square(firsts).sum(axis=-1)) / (along @ along + 1e-12)
    half = np.sqrt(np.maximum(half_squared, 0))
    low, high = (np.clip(np.ceil(middle + sign * half), 0, COLUMNS).astype(np.int64) for sign in (-1, 1))
    masks[:] = (1 << high) - (1 << low)
    return masks
