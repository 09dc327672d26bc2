"""Tries every place and heading on a coarse bit grid, then follows all that fit down to the finest one."""

import math
import time
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.sweep.kernels.bits import ROWS
from solver.sweep.maps.grids import Grid
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.search.lanes import END_VIEW, KEPT, MOST_MISSES, VIEW, Probes, Tiles, Work, sweep_tiles
from solver.sweep.search.probes import choose_probes, rarest_first, scratch
from solver.sweep.search.region import Region, Views, start_of
from solver.sweep.search.survivors import CHILDREN_PER_TILE, PEAKS_PER_TILE, find_peaks, split_tiles

_TIE_SHARE = 0.02  # of the probes: poses this close to the best are never cut to save work
_SLACK = 0.06  # of the probes: a pose on a cell's border can miss a whole far wall that its twin hits
_KEPT_TILES = 400  # from each level; ten times as many if they tie


class Proposals(NamedTuple):
    T_local_level: Floats  # (n, 4, 4), fewest misses first
    ties: int  # how many of them are as good as the best
    complete: bool  # false if ties were cut or time ran out
    fewest_misses: float  # as a share of the probes


class _Limits(NamedTuple):
    deadline: float
    rival_misses: float
    tiles: int
    tied_tiles: int
    finest_m: float


def propose(place: PreparedMap, region: Region, deadline: float, rival_misses: float, effort: float) -> Proposals:
    """Poses that miss far more than `rival_misses` of the probes are of no interest. `effort` is at most 1."""
    grids = place.pyramid.grids
    probes, reach_m = choose_probes(place, region)
    level, views, step_rad, first_cell, masks = start_of(place, region, reach_m)
    if len(first_cell) == 0:
        return Proposals(np.empty((0, 4, 4)), 0, True, 1.0)
    runs = np.tile([0, len(first_cell)], (len(views.yaw_rad), 1))
    work = Work(views.in_cells(grids[level]), runs, first_cell, masks)
    limits = _Limits(
        deadline,
        rival_misses,
        round(_KEPT_TILES * effort),
        round(_KEPT_TILES * effort) * (12 if region.over_edge else 6),
        grids[0].cell_m,
    )
    probes = rarest_first(grids[level], probes, work)
    tiles, complete = _sweep_level(grids[level], probes, work, limits)
    for grid in reversed(grids[:level]):
        if len(tiles.misses) == 0:
            return Proposals(np.empty((0, 4, 4)), 0, complete, 1.0)
        step_rad /= 2
        views, work = _finer(grid, views, tiles, step_rad)
        tiles, all_kept = _sweep_level(grid, probes, work, limits)
        complete &= all_kept
    T_grid_level, misses = _peaks(grids[0], probes, views, work, tiles)
    ties = int(np.count_nonzero(misses <= misses[:1] + _tie_slack(probes)))
    return Proposals(
        np.linalg.inv(place.pyramid.T_grid_local) @ T_grid_level,
        ties,
        complete,
        float(misses.min(initial=len(probes.points))) / len(probes.points),
    )


def _tie_slack(probes: Probes) -> int:
    return math.ceil(_TIE_SHARE * len(probes.points))


def _empty_tiles(count: int) -> Tiles:
    view, misses = np.empty((2, count), np.int64)
    return Tiles(view, np.empty((count, 3), np.int64), np.empty((count, ROWS), np.uint32), misses)


def _sweep_level(grid: Grid, probes: Probes, work: Work, limits: _Limits) -> tuple[Tiles, bool]:
    """The tiles worth following, best first, and whether all ties are among them."""
    count, views, tie_slack = len(probes.points), len(work.views), _tie_slack(probes)
    tie_slack //= 1 if grid.cell_m == limits.finest_m else 3  # coarse cells forgive the true pose nearly everything
    total = max(int((work.runs[:, 1] - work.runs[:, 0]).sum()), 1)
    slack = _SLACK * np.clip(6000 / total, 1, 2)  # where there is little to do, more is affordable
    bounds = np.array(
        [min((1.25 * limits.rival_misses + slack) * count, count - 1), max(slack * count, tie_slack)], np.int64
    )
    tiles, cursor = _empty_tiles(2 * limits.tiles), np.zeros(4, np.int64)
    views_per_call = 4000 * views // total + 1
    crowded_from = math.inf  # tiles with this many misses had to go, ties or not
    while True:
        cursor[END_VIEW] = min(cursor[VIEW] + views_per_call, views)
        sweep_tiles(grid, probes, work, bounds, cursor, tiles, *scratch(probes))
        done, late = cursor[VIEW] == views, time.perf_counter() > limits.deadline
        if not (done or late or cursor[KEPT] == len(tiles.misses)):
            continue
        order = np.argsort(tiles.misses[: cursor[KEPT]], kind="stable")
        misses, most = tiles.misses[order], limits.tied_tiles
        if len(misses) > limits.tiles:
            bounds[MOST_MISSES] = min(bounds[MOST_MISSES], max(misses[limits.tiles] - 1, misses[0] + tie_slack))
        order = order[misses <= np.maximum(bounds[MOST_MISSES], misses[:1])]  # crowding never costs the best
        if len(order) > most:
            order, bounds[MOST_MISSES], crowded_from = order[:most], misses[most] - 1, misses[most]
        kept = Tiles(*(column[order] for column in tiles))
        if late:  # the finer levels must be quick too
            return Tiles(*(column[:24] for column in kept)), False
        if done or bounds[MOST_MISSES] < 0:
            return kept, bool(done and np.all(misses[:1] + tie_slack / 2 < crowded_from))
        spare = _empty_tiles(max(len(order), limits.tiles))
        tiles, cursor[KEPT] = Tiles(*map(np.concatenate, zip(kept, spare, strict=True))), len(order)


def _finer(grid: Grid, views: Views, tiles: Tiles, step_rad: float) -> tuple[Views, Work]:
    """Each tile's children, at two headings either side of its own."""
    order = np.lexsort((tiles.view_number, tiles.misses // 4))
    tiles, runs = Tiles(*(column[order] for column in tiles)), np.empty((len(order), 2), np.int64)
    children = _empty_tiles(CHILDREN_PER_TILE * len(runs) + 1)
    count = split_tiles(tiles, runs, children.first_cell, children.masks)
    # Aiming the probes costs as much as several tiles, so neighbours with the same view share one run.
    firsts = np.flatnonzero(np.diff(tiles.view_number, prepend=-1))
    runs, view = np.column_stack([runs[firsts, 0], np.maximum.reduceat(runs[:, 1], firsts)]), tiles.view_number[firsts]
    yaw_rad = (views.yaw_rad[view, None] + [-step_rad / 2, step_rad / 2]).ravel()
    views = views._replace(yaw_rad=yaw_rad)
    return views, Work(views.in_cells(grid), np.repeat(runs, 2, axis=0), children.first_cell[:count], children.masks)


def _peaks(grid: Grid, probes: Probes, views: Views, work: Work, tiles: Tiles) -> tuple[Floats, Floats]:
    peaks = np.empty((PEAKS_PER_TILE * len(tiles.view_number), 5))
    count = find_peaks(grid, probes, work.views, tiles, peaks, *scratch(probes), np.empty(ROWS, np.uint32))
    peaks = peaks[np.argsort(peaks[:count, 4], kind="stable")]
    view = peaks[:, 3].astype(int)
    T_grid_level = views._replace(yaw_rad=views.yaw_rad[view]).poses()
    T_grid_level[:, :3, 3] += peaks[:, :3] * grid.cell_m
    return T_grid_level, peaks[:, 4]
