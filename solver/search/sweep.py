"""Tries every place and heading on a coarse bit grid, then follows all that fit down to the finest one."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.bits import ROWS
from solver.geometry import about_z, levelling, rigid
from solver.maps.grids import ANY, ANY_OR_UNMAPPED, UPRIGHT, Grid
from solver.maps.prepared import PreparedMap
from solver.scans.levelled import LevelledScan
from solver.scans.structure import HEIGHT_RANGE_M, PLANE_CELL_VOXELS
from solver.search.headings import BINS, heading_merit
from solver.search.lanes import (
    BATCH,
    CHILDREN_PER_TILE,
    PEAKS_PER_TILE,
    Probes,
    Tiles,
    Work,
    count_chance_hits,
    find_peaks,
    split_tiles,
    sweep_tiles,
)

_PROBES = 248  # the most that eight-bit counters hold, in whole batches
_REACH_QUANTILE = 0.96  # a heading step moves this share of the probes by less than a cell
_CELLS_PER_REACH = 6  # on a coarser grid, the scan is a blob that fits anywhere
_STRICT_EVERY = 4  # where unmapped space is forgiven, these probes still ask for a surface, or the void would win
_TIE_SHARE = 0.02  # of the probes: poses this close to the best are never cut to save work
_TIED_TILES = 4  # times those otherwise kept; a featureless place ties everywhere, and past this the search reports that it is incomplete
_CHANCE_SAMPLES = 24
_TILES_PER_CALL = 20_000  # between two looks at the clock


@dataclass(frozen=True)
class Breadth:
    """How much a sweep forgives, and how much it may spend. Shares are of the probes."""

    most_misses: float
    slack: float  # a pose may miss this many more than the best
    first_tiles: int  # the sweep starts on the finest grid that needs no more tiles times views than this
    kept_tiles: int  # from each level, besides ties
    shortlist: int  # poses, besides ties
    most_ties: int = 150  # past this the place is featureless, and the answer says that rivals remain
    near_share: float = 1.0  # probes come from this nearest share of the returns
    forgive_unmapped: bool = False
    upright_only: bool = False
    trust_scan: bool = True  # to give the sensor's height, and to rule out headings


class Proposals(NamedTuple):
    T_local_level: Floats  # (n, 4, 4), fewest misses first
    ties: int  # how many of them are as good as the best
    complete: bool  # false if ties were cut or time ran out


class _Views(NamedTuple):
    R_grid_upright: Floats
    yaw_rad: Floats  # (n,)
    height_m: Floats  # (n,)

    def poses(self) -> Floats:
        """(n, 4, 4) from the level frame to the grid's axes, centred on the ground below the sensor."""
        return rigid(self.R_grid_upright @ about_z(self.yaw_rad), self.height_m[:, None] * self.R_grid_upright[:, 2])

    def in_cells(self, grid: Grid) -> Floats:
        return self.poses()[:, :3] / grid.cell_m


def propose(place: PreparedMap, scan: LevelledScan, up: Floats, breadth: Breadth, deadline: float) -> Proposals:
    grids = place.pyramid.grids
    probes, reach_m = _choose_probes(scan, breadth)
    level, views, step_rad = _first_views(place, scan, up, breadth, reach_m)
    grid = grids[level]
    runs = np.tile([0, len(grid.stands)], (len(views.yaw_rad), 1))
    work = Work(views.in_cells(grid), runs, grid.stands, grid.stand_masks)
    probes = _rarest_first(grid, probes, work)
    tiles, complete = _sweep_level(grid, probes, work, breadth, deadline)
    for grid in reversed(grids[:level]):
        step_rad /= 2
        views, work = _finer(grid, views, tiles, step_rad)
        tiles, all_kept = _sweep_level(grid, probes, work, breadth, deadline)
        complete &= all_kept
    T_grid_level, misses = _peaks(grids[0], probes, views, work, tiles)
    ties = int(np.count_nonzero(misses <= misses[:1] + _tie_slack(probes)))
    return Proposals(np.linalg.inv(place.pyramid.T_grid_local) @ T_grid_level, ties, complete)


def _choose_probes(scan: LevelledScan, breadth: Breadth) -> tuple[Probes, float]:
    pool = scan.points[: 16 * _PROBES]
    upright = scan.upright[: len(pool)]
    if breadth.upright_only and upright.any():
        pool, upright = pool[upright], upright[upright]
    ranges_m = np.hypot(pool[:, 0], pool[:, 1])
    near = np.flatnonzero(ranges_m <= _quantile(ranges_m, breadth.near_share))[:_PROBES]
    chosen = np.resize(near, -(-len(near) // BATCH) * BATCH)
    layers = np.where(upright[chosen], UPRIGHT, ANY)
    if breadth.forgive_unmapped:
        layers[np.arange(len(layers)) % _STRICT_EVERY != 0] = ANY_OR_UNMAPPED
    probes = Probes(pool[chosen], layers, np.ones(len(chosen) // BATCH))
    return probes, max(_quantile(ranges_m[chosen], _REACH_QUANTILE), 1.0)


def _quantile(values: Floats, share: float) -> float:
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


def _first_views(
    place: PreparedMap, scan: LevelledScan, up: Floats, breadth: Breadth, reach_m: float
) -> tuple[int, _Views, float]:
    """The level to start on, its views with the likeliest first, and their heading step."""
    least_m, most_m = scan.heights_m
    merit = np.ones(BINS)
    if breadth.trust_scan:
        area_m2 = (PLANE_CELL_VOXELS * place.surface.index.voxel_m) ** 2 * 0.7  # a flat cell is mostly filled
        merit = heading_merit(scan.normals, area_m2, place.wall_area_m2)
    else:
        least_m, most_m = min(least_m, HEIGHT_RANGE_M[0]), max(most_m, HEIGHT_RANGE_M[1])
    open_share = np.count_nonzero(merit) / BINS
    for level, grid in enumerate(place.pyramid.grids):  # noqa: B007
        headings = max(math.ceil(math.tau * reach_m / grid.cell_m), 8)
        heights = math.ceil((most_m - least_m) / grid.cell_m) + 1
        affordable = headings * open_share * heights * len(grid.stands) <= breadth.first_tiles
        if affordable or 2 * grid.cell_m * _CELLS_PER_REACH > reach_m:
            break
    yaw_deg = np.arange(headings) * (360 / headings)
    covered = np.rint(yaw_deg[:, None] + np.linspace(-180, 180, 360 // headings + 2) / headings).astype(int)
    merits = merit[covered % BINS].max(axis=1)
    yaw_rad = np.radians(yaw_deg[np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]])
    R_grid_upright = levelling(place.pyramid.T_grid_local[:3, :3] @ up).T
    heights_m = np.tile(np.linspace(least_m, most_m, heights), len(yaw_rad))
    return level, _Views(R_grid_upright, np.repeat(yaw_rad, heights), heights_m), math.tau / headings


def _scratch(probes: Probes) -> tuple[Ints, Ints]:
    return np.empty((len(probes.points), 3), np.int64), np.full(len(probes.miss_share), len(probes.points))


def _rarest_first(grid: Grid, probes: Probes, work: Work) -> Probes:
    """Orders the probes by how seldom they hit at arbitrary poses, so that wrong poses fall behind early."""
    draws = np.arange(_CHANCE_SAMPLES)
    tiles = draws * len(work.masks) // _CHANCE_SAMPLES
    sample = work._replace(views=work.views[draws * 7919 % len(work.views)], runs=tiles[:, None] + [0, 1])
    hits = np.zeros(len(probes.points), np.int64)
    count_chance_hits(grid.bits, probes, sample, hits, _scratch(probes)[0], np.empty(ROWS, np.uint32))
    chance = hits / max(int(np.bitwise_count(work.masks[tiles, ::4]).sum()), 1)
    order = np.argsort(np.floor(chance * 5), kind="stable")  # coarse classes keep neighbours in the order far apart
    misses = np.cumsum(1.05 - chance[order])
    return Probes(probes.points[order], probes.layers[order], misses[BATCH - 1 :: BATCH] / misses[-1])


def _tie_slack(probes: Probes) -> int:
    return math.ceil(_TIE_SHARE * len(probes.points))


def _empty_tiles(count: int) -> Tiles:
    view, misses = np.empty((2, count), np.int64)
    return Tiles(view, np.empty((count, 3), np.int64), np.empty((count, ROWS), np.uint32), misses)


def _sweep_level(grid: Grid, probes: Probes, work: Work, breadth: Breadth, deadline: float) -> tuple[Tiles, bool]:
    """The tiles worth following, best first, and whether all ties are among them."""
    count, views = len(probes.points), len(work.views)
    bounds = np.array([breadth.most_misses * count, max(breadth.slack * count, _tie_slack(probes))], np.int64)
    tiles, cursor, complete = _empty_tiles(2 * breadth.kept_tiles), np.zeros(4, np.int64), True
    views_per_call = _TILES_PER_CALL * views // max(int((work.runs[:, 1] - work.runs[:, 0]).sum()), 1) + 1
    while True:
        cursor[3] = min(cursor[0] + views_per_call, views)
        sweep_tiles(grid.bits, probes, work, bounds, cursor, tiles, *_scratch(probes))
        late = cursor[0] < views and time.perf_counter() > deadline
        if late or cursor[0] == views or cursor[2] == len(tiles.view_number):
            misses = tiles.misses[: cursor[2]]
            order = np.argsort(misses, kind="stable")
            if len(order) > breadth.kept_tiles:
                bounds[0] = min(
                    bounds[0], max(misses[order[breadth.kept_tiles]] - 1, misses.min() + _tie_slack(probes))
                )
            order = order[misses[order] <= bounds[0]]
            if len(order) > (most := _TIED_TILES * breadth.kept_tiles):
                order, bounds[0], complete = order[:most], misses[order[most]] - 1, False
            kept = Tiles(*(column[order] for column in tiles))
            if late or cursor[0] == views or bounds[0] < 0:
                return kept, complete and not late
            spare = _empty_tiles(max(len(order), breadth.kept_tiles))
            tiles, cursor[2] = Tiles(*map(np.concatenate, zip(kept, spare, strict=True))), len(order)


def _finer(grid: Grid, views: _Views, tiles: Tiles, step_rad: float) -> tuple[_Views, Work]:
    """Each tile's children, at two headings either side of its own."""
    runs, children = (
        np.empty((len(tiles.view_number), 2), np.int64),
        _empty_tiles(CHILDREN_PER_TILE * len(tiles.view_number) + 1),
    )
    count = split_tiles(tiles, runs, children.first_cell, children.masks)
    yaw_rad = (views.yaw_rad[tiles.view_number, None] + [-step_rad / 2, step_rad / 2]).ravel()
    views = views._replace(yaw_rad=yaw_rad, height_m=np.repeat(views.height_m[tiles.view_number], 2))
    return views, Work(views.in_cells(grid), np.repeat(runs, 2, axis=0), children.first_cell[:count], children.masks)


def _peaks(grid: Grid, probes: Probes, views: _Views, work: Work, tiles: Tiles) -> tuple[Floats, Floats]:
    peaks = np.empty((PEAKS_PER_TILE * len(tiles.view_number), 5))
    count = find_peaks(grid.bits, probes, work.views, tiles, peaks, *_scratch(probes), np.empty(ROWS, np.uint32))
    peaks = peaks[np.argsort(peaks[:count, 4], kind="stable")]
    view = peaks[:, 3].astype(int)
    T_grid_level = views._replace(yaw_rad=views.yaw_rad[view], height_m=views.height_m[view]).poses()
    T_grid_level[:, :3, 3] += peaks[:, :3] * grid.cell_m
    return T_grid_level, peaks[:, 4]
