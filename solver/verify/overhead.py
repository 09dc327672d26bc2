"""Tells the mapped building from its twin, by what hangs overhead.

Furniture, people and cars come and go, so they say nothing about which building this is. Above them, holes in the map
explain stray returns, and stock taken from a rack explains beams that pass through. Nothing usual explains both.
"""

import math
from dataclasses import replace

import numpy as np

from solver.maps.prepared import PreparedMap
from solver.verify.beams import STRAY, THROUGH, judge_paths, judge_returns
from solver.verify.contest import Standing
from solver.verify.fit import is_overhead

_BEAMS, _FEWEST_STRAYS = 2500, 4
# The geometric mean of the two shares that is still usual: on an evenly dense map, and on one full of holes.
_USUAL_CHANGE = (0.003, 0.08)


def check_overhead(place: PreparedMap, standing: Standing) -> Standing:
    """The standing, marked if things overhead have both come and gone at its best pose."""
    scan, best = standing.scan, standing.T_local_level[:1]
    ends = scan.points[np.flatnonzero(is_overhead(scan))[:_BEAMS]]
    verdicts = judge_returns(place, ends, best, standing.noise)
    come = np.count_nonzero(verdicts == STRAY)
    if come < _FEWEST_STRAYS:
        return standing
    gone = np.count_nonzero(judge_paths(place, scan, ends, best, standing.noise, verdicts) == THROUGH)
    usual = np.interp(place.patchiness, (0, 1), _USUAL_CHANGE)
    return replace(standing, differs_overhead=bool(math.sqrt(come * gone) > usual * len(ends)))
