"""Tries every place and heading on a coarse bit grid, then follows all that fit down to the finest one."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.sweep.kernels.bits import ROWS
from solver.sweep.maps.grids import Grid
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.search.breadth import Breadth
from solver.sweep.search.lanes import END_VIEW, KEPT, MOST_MISSES, VIEW, Probes, Tiles, Work, sweep_tiles
from solver.sweep.search.probes import choose_probes, rarest_first, scratch
from solver.sweep.search.survivors import CHILDREN_PER_TILE, PEAKS_PER_TILE, find_peaks, split_tiles
from solver.sweep.search.views import Views, first_views

_TIE_SHARE = 0.02  # of the probes: poses this close to the best are never cut to save work
_TIED_TILES = 4  # times those otherwise kept: a featureless place ties everywhere
_ROOMY_STANDS = 6000  # a map with more ground than so many tiles has more ties too, and keeps more in proportion
# A pose on a cell's border can miss a whole far wall that its twin hits. A small map can afford the slack for that.
_SLACK_BY_STANDS = (1000, 4000), (0.08, 0.04)
_ALIKE_MISSES = 4  # tiles that differ by fewer are followed in any order
_TILES_PER_CALL = 20_000  # between two looks at the clock


class Proposals(NamedTuple):
    T_local_level: Floats  # (n, 4, 4), fewest misses first
    ties: int  # how many of them are as good as the best
    complete: bool  # false if ties were cut or time ran out


def propose(place: PreparedMap, scan: LevelledScan, up: Floats, breadth: Breadth, deadline: float) -> Proposals:
    grids = place.pyramid.grids
    room = max(len(grids[0].stands) / _ROOMY_STANDS, 1.0)
    slack = max(breadth.slack, float(np.interp(len(grids[0].stands), *_SLACK_BY_STANDS)))
    breadth = replace(breadth, kept_tiles=round(breadth.kept_tiles * room), slack=slack)
    probes, reach_m = choose_probes(scan, breadth)
    level, views, step_rad = first_views(place, scan, up, breadth, reach_m)
    grid = grids[level]
    runs = np.tile([0, len(grid.stands)], (len(views.yaw_rad), 1))
    work = Work(views.in_cells(grid), runs, grid.stands, grid.stand_masks)
    probes = rarest_first(grid, probes, work)
    tiles, complete = _sweep_level(grid, probes, work, breadth, deadline)
    for grid in reversed(grids[:level]):
        step_rad /= 2
        views, work = _finer(grid, views, tiles, step_rad)
        tiles, all_kept = _sweep_level(grid, probes, work, breadth, deadline)
        complete &= all_kept
    T_grid_level, misses = _peaks(grids[0], probes, views, work, tiles)
    ties = int(np.count_nonzero(misses <= misses[:1] + _tie_slack(probes)))
    return Proposals(np.linalg.inv(place.pyramid.T_grid_local) @ T_grid_level, ties, complete)


def _tie_slack(probes: Probes) -> int:
    return math.ceil(_TIE_SHARE * len(probes.points))


def _empty_tiles(count: int) -> Tiles:
    view, misses = np.empty((2, count), np.int64)
    return Tiles(view, np.empty((count, 3), np.int64), np.empty((count, ROWS), np.uint32), misses)


def _sweep_level(grid: Grid, probes: Probes, work: Work, breadth: Breadth, deadline: float) -> tuple[Tiles, bool]:
    """The tiles worth following, best first, and whether all ties are among them."""
    count, views, tie_slack = len(probes.points), len(work.views), _tie_slack(probes)
    bounds = np.array([breadth.most_misses * count, max(breadth.slack * count, tie_slack)], np.int64)
    tiles, cursor = _empty_tiles(2 * breadth.kept_tiles), np.zeros(4, np.int64)
    views_per_call = _TILES_PER_CALL * views // max(int((work.runs[:, 1] - work.runs[:, 0]).sum()), 1) + 1
    crowded_from = math.inf  # tiles with this many misses had to go, ties or not
    while True:
        cursor[END_VIEW] = min(cursor[VIEW] + views_per_call, views)
        sweep_tiles(grid.bits, probes, work, bounds, cursor, tiles, *scratch(probes))
        done, late = cursor[VIEW] == views, time.perf_counter() > deadline
        if not (done or late or cursor[KEPT] == len(tiles.misses)):
            continue
        order = np.argsort(tiles.misses[: cursor[KEPT]], kind="stable")
        misses, most = tiles.misses[order], _TIED_TILES * breadth.kept_tiles
        if len(misses) > breadth.kept_tiles:
            bounds[MOST_MISSES] = min(bounds[MOST_MISSES], max(misses[breadth.kept_tiles] - 1, misses[0] + tie_slack))
        order = order[misses <= np.maximum(bounds[MOST_MISSES], misses[:1])]  # crowding never costs the best
        if len(order) > most:
            order, bounds[MOST_MISSES], crowded_from = order[:most], misses[most] - 1, misses[most]
        kept = Tiles(*(column[order] for column in tiles))
        if done or late or bounds[MOST_MISSES] < 0:
            return kept, bool(done and np.all(misses[:1] + tie_slack / 2 < crowded_from))
        spare = _empty_tiles(max(len(order), breadth.kept_tiles))
        tiles, cursor[KEPT] = Tiles(*map(np.concatenate, zip(kept, spare, strict=True))), len(order)


def _finer(grid: Grid, views: Views, tiles: Tiles, step_rad: float) -> tuple[Views, Work]:
    """Each tile's children, at two headings either side of its own."""
    order = np.lexsort((tiles.view_number, tiles.misses // _ALIKE_MISSES))
    tiles, runs = Tiles(*(column[order] for column in tiles)), np.empty((len(order), 2), np.int64)
    children = _empty_tiles(CHILDREN_PER_TILE * len(runs) + 1)
    count = split_tiles(tiles, runs, children.first_cell, children.masks)
    # Aiming the probes costs as much as several tiles, so neighbours with the same view share one run.
    firsts = np.flatnonzero(np.diff(tiles.view_number, prepend=-1))
    runs, view = np.column_stack([runs[firsts, 0], np.maximum.reduceat(runs[:, 1], firsts)]), tiles.view_number[firsts]
    yaw_rad = (views.yaw_rad[view, None] + [-step_rad / 2, step_rad / 2]).ravel()
    views = views._replace(yaw_rad=yaw_rad, height_m=np.repeat(views.height_m[view], 2))
    return views, Work(views.in_cells(grid), np.repeat(runs, 2, axis=0), children.first_cell[:count], children.masks)


def _peaks(grid: Grid, probes: Probes, views: Views, work: Work, tiles: Tiles) -> tuple[Floats, Floats]:
    peaks = np.empty((PEAKS_PER_TILE * len(tiles.view_number), 5))
    count = find_peaks(grid.bits, probes, work.views, tiles, peaks, *scratch(probes), np.empty(ROWS, np.uint32))
    peaks = peaks[np.argsort(peaks[:count, 4], kind="stable")]
    view = peaks[:, 3].astype(int)
    T_grid_level = views._replace(yaw_rad=views.yaw_rad[view], height_m=views.height_m[view]).poses()
    T_grid_level[:, :3, 3] += peaks[:, :3] * grid.cell_m
    return T_grid_level, peaks[:, 4]
