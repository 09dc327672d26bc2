"""One attempt's poses: swept, rid of repeats, and pulled onto the map."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.sweep.alignment.align import align
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.search.attempts import Attempt
from solver.sweep.search.suppression import distinct
from solver.sweep.search.sweep import propose

_REPEAT_CELLS = 2.5  # poses closer than this align to the same place
_REPEAT_RAD = 0.03
_ALIGN_POINTS = 250


class Shortlist(NamedTuple):
    proposed: Floats  # (m, 4, 4) before suppression
    T_local_level: Floats  # (n, 4, 4)
    fits: Floats  # (n,) the share of the returns that fit
    complete: bool  # false if ties were cut or time ran out


def shortlist(place: PreparedMap, attempt: Attempt, carried: Floats, deadline: float) -> Shortlist:
    """`carried` poses, left over from earlier attempts, join the new ones."""
    proposed, kept, complete = [], [carried], True
    radius_m, scan = _REPEAT_CELLS * place.pyramid.grids[0].cell_m, attempt.scan
    for breadth in attempt.breadths:
        poses, ties, all_swept = propose(place, scan, attempt.up, breadth, deadline)
        chosen = distinct(
            poses, radius_m, max(radius_m / scan.reach_m, _REPEAT_RAD), breadth.shortlist, ties, breadth.most_ties
        )
        proposed.append(poses)
        kept.append(poses[chosen])
        complete &= all_swept and len(chosen) < breadth.most_ties
    poses = np.concatenate(kept)
    fits = align(place.surface, scan.points[:_ALIGN_POINTS], poses, scan.reach_m, rough=True)
    return Shortlist(np.concatenate(proposed), poses, fits, complete)
