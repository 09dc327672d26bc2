"""Tells the mapped building from its twin, by what hangs under the roof.

Furniture, people, cars and stock come and go, so they say nothing about which building this is. Above them, holes in
the map explain stray returns, and things taken away explain beams that pass through. Nothing usual explains both.
"""

import math
from dataclasses import replace

import numpy as np

from solver.sweep.evidence.beams import STRAY, THROUGH, judge_paths, judge_returns
from solver.sweep.evidence.contest import Standing
from solver.sweep.evidence.fit import is_overhead
from solver.sweep.kernels.cells import group
from solver.sweep.maps.prepared import PreparedMap

_BEAMS = 2500
_STOCK_SHARE = 0.7  # of the height in view: up to here, racks are restocked
_THING_VOXELS, _THING_RETURNS = 6, 3  # a cell of this size with fewer stray returns holds dust or rain
# The geometric mean of the two shares that is still usual: on an evenly dense map, and on one full of holes.
_USUAL_CHANGE = (0.003, 0.08)


def check_overhead(place: PreparedMap, standing: Standing) -> Standing:
    """The standing, marked if things overhead have both come and gone at its best pose."""
    scan, best = standing.scan, standing.T_local_level[:1]
    ends = scan.points[np.flatnonzero(is_overhead(scan))[:_BEAMS]]
    heights_m = ends[:, 2] + scan.heights_m[0]
    highest = ends[heights_m > _STOCK_SHARE * heights_m.max(initial=0.0)]
    strays = highest[judge_returns(place, scan, highest, best, standing.noise)[0] == STRAY]
    per_cell = np.bincount(group(strays, _THING_VOXELS * place.surface.voxels.voxel_m)[0])
    come = per_cell[per_cell >= _THING_RETURNS].sum()
    if come == 0:
        return standing
    verdicts = np.zeros((1, len(ends)), np.uint8)
    gone = np.count_nonzero(judge_paths(place, scan, ends, best, standing.noise, verdicts) == THROUGH)
    usual = np.interp(place.patchiness, (0, 1), _USUAL_CHANGE)
    return replace(standing, differs_overhead=bool(math.sqrt(come * gone) > usual * len(ends)))
