"""Chooses the returns that a sweep tests, and their order."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.bits import ROWS
from solver.sweep.maps.grids import ANY, ANY_OR_UNMAPPED, UPRIGHT, Grid
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.search.breadth import Breadth
from solver.sweep.search.lanes import BATCH, Probes, Work, count_chance_hits

_PROBES = 248  # the most that eight-bit counters hold, in whole batches
_REACH_QUANTILE = 0.96  # a heading step moves this share of the probes by less than a cell
_STRICT_EVERY = 4  # where unmapped space is forgiven, these probes still ask for a surface, or the void would win
_CHANCE_SAMPLES = 24


def choose_probes(scan: LevelledScan, breadth: Breadth) -> tuple[Probes, float]:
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


def scratch(probes: Probes) -> tuple[Ints, Ints]:
    return np.empty((len(probes.points), 3), np.int64), np.full(len(probes.miss_share), len(probes.points))


def rarest_first(grid: Grid, probes: Probes, work: Work) -> Probes:
    """Orders the probes by how seldom they hit at arbitrary poses, so that wrong poses fall behind early."""
    draws = np.arange(_CHANCE_SAMPLES)
    tiles = draws * len(work.masks) // _CHANCE_SAMPLES
    sample = work._replace(views=work.views[draws * 7919 % len(work.views)], runs=np.column_stack([tiles, tiles + 1]))
    hits = np.zeros(len(probes.points), np.int64)
    count_chance_hits(grid.bits, probes, sample, hits, scratch(probes)[0], np.empty(ROWS, np.uint32))
    chance = hits / max(int(np.bitwise_count(work.masks[tiles, ::4]).sum()), 1)
    order = np.argsort(np.floor(chance * 5), kind="stable")  # coarse classes keep neighbours in the order far apart
    misses = np.cumsum(1.05 - chance[order])
    return Probes(probes.points[order], probes.layers[order], misses[BATCH - 1 :: BATCH] / misses[-1])
