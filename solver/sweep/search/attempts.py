"""The order in which the search widens: cheap and strict first, forgiving only while nothing fits."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from solver.arrays import Floats
from solver.scan import Scan
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.bystanders import without_bystanders
from solver.sweep.scans.levelled import LevelledScan, levellings, plumbed
from solver.sweep.search.breadth import Breadth

# The map is complete and up to date.
_STRICT = Breadth(
    most_misses=0.25,
    slack=0.055,
    first_tiles=8000,
    kept_tiles=1000,
    shortlist=16,
    most_ties=1000,
    most_overrun=math.inf,
)
# Things have moved, or the far returns are unmapped or thrown off by a small tilt.
_NEAR = Breadth(most_misses=0.7, slack=0.12, first_tiles=10_000, kept_tiles=400, shortlist=24, near_share=0.6)
# The scan reaches over the map's edge.
_OVER_EDGE = Breadth(
    most_misses=0.4, slack=0.15, first_tiles=10_000, kept_tiles=800, shortlist=48, forgive_unmapped=True
)
# The scan is tilted by a few degrees, which lifts far floor out of its cells but leaves upright things in theirs.
_UPRIGHT = Breadth(most_misses=0.6, slack=0.15, first_tiles=20_000, kept_tiles=400, shortlist=48, upright_only=True)
# Neither the ground nor the walls in the scan are what they seem. This one always proposes something.
_ANYTHING = Breadth(1.0, 0.15, first_tiles=30_000, kept_tiles=600, shortlist=48, near_share=0.4, trust_scan=False)
_FORGIVEN_FRAMES = 3


class Attempt(NamedTuple):
    scan: LevelledScan
    up: Floats  # in the map
    breadths: tuple[Breadth, ...]
    thorough: bool  # whether a fair fit may end the search after it; otherwise only a clean one does


def attempts(place: PreparedMap, scan: Scan) -> Iterator[Attempt]:
    frames, voxel_m = [], place.surface.voxels.voxel_m
    for levelled in levellings(scan, voxel_m):
        for up in place.verticals:
            frames.append((levelled, up))
            yield Attempt(levelled, up, (_STRICT,), thorough=False)
    for levelled, up in frames[:_FORGIVEN_FRAMES]:
        yield Attempt(levelled, up, (_NEAR, _OVER_EDGE), thorough=True)
    likeliest, likeliest_up = frames[0]
    if cleared := without_bystanders(likeliest, voxel_m):
        yield Attempt(cleared, likeliest_up, (_STRICT,), thorough=False)
    if likeliest.scan.gravity_in_base is None:
        plumb = plumbed(likeliest, voxel_m)
        yield from (Attempt(plumb, up, (_STRICT, _NEAR), thorough=True) for up in place.verticals)
    yield Attempt(likeliest, likeliest_up, (_UPRIGHT, _ANYTHING), thorough=True)
