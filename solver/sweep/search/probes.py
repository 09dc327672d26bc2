"""Chooses the returns that a sweep tests, and their order."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.bits import ROWS
from solver.sweep.maps.grids import ANY, ANY_OR_UNMAPPED, UPRIGHT, Grid
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.search.lanes import BATCH, Probes, Work, count_chance_hits
from solver.sweep.search.region import Region, is_level

_PROBES = 248  # the most that eight-bit counters hold, in whole batches


def choose_probes(place: PreparedMap, region: Region) -> tuple[Probes, float]:
    """The probes, and the range within which nearly all of them lie."""
    scan, level = region.scan, is_level(place, region.up)
    chosen = np.arange(min(len(scan.points), 2 * _PROBES))
    if place.is_rough:  # a recorded map is least complete far from its route
        ranges_m = np.hypot(*scan.points[chosen, :2].T)
        chosen = chosen[ranges_m <= np.quantile(ranges_m, 0.75)]
    chosen = np.resize(chosen, min(-(-len(chosen) // BATCH) * BATCH, _PROBES))
    layers = np.where(scan.upright[chosen] & level, UPRIGHT, ANY)
    points = scan.points[chosen]
    ranges_m = np.hypot(points[:, 0], points[:, 1])
    ordered_m = np.sort(ranges_m)
    if region.over_edge:  # the nearest still ask for a surface, or the void would win
        layers[ranges_m > ordered_m[len(chosen) // 3]] = ANY_OR_UNMAPPED
    return Probes(points, layers, np.ones(len(chosen) // BATCH)), max(float(ordered_m[len(chosen) * 24 // 25]), 1.0)


def scratch(probes: Probes) -> tuple[Ints, Ints]:
    return np.empty((3, len(probes.points)), np.int32), np.full(len(probes.miss_share), len(probes.points))


def rarest_first(grid: Grid, probes: Probes, work: Work) -> Probes:
    """Orders the probes by how seldom they hit at arbitrary poses, so that wrong poses fall behind early."""
    draws = np.arange(24)
    tiles = draws * len(work.masks) // len(draws)
    sample = work._replace(views=work.views[draws * 7919 % len(work.views)], runs=np.column_stack([tiles, tiles + 1]))
    hits = np.zeros(len(probes.points), np.int64)
    count_chance_hits(grid, probes, sample, hits, scratch(probes)[0], np.empty(ROWS, np.uint32))
    chance: Floats = hits / max(int(np.bitwise_count(work.masks[tiles, ::4]).sum()), 1)
    order = np.argsort(np.floor(chance * 5), kind="stable")  # coarse classes keep neighbours in the order far apart
    misses = np.cumsum(1.05 - chance[order])
    return Probes(probes.points[order], probes.layers[order], misses[BATCH - 1 :: BATCH] / misses[-1])
