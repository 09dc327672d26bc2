"""Which headings are worth sweeping: those at which the map has as much wall, facing each way, as the scan saw."""

import numpy as np

from solver.arrays import Floats
from solver.sweep.maps.walls import BINS, wall_histogram

_FEWEST_WALLS = 12  # flat cells in a scan; fewer say nothing reliable
_SPREAD_BINS = 2  # error of a small plane's direction
_UNMATCHED_SHARE = 0.5  # of the scan's walls: new crates and parked cars face any way they like
_PEAK_SHARE = 0.3
_SHIFTS = (np.arange(BINS)[:, None] + np.arange(BINS)) % BINS
_WINDOWS = (np.arange(BINS)[:, None] + np.arange(-_SPREAD_BINS, _SPREAD_BINS + 1)) % BINS
_NEIGHBOURHOODS = (np.arange(BINS)[:, None] + np.arange(-6 * _SPREAD_BINS, 6 * _SPREAD_BINS + 1)) % BINS


def heading_merit(scan_normals: Floats, area_per_normal_m2: float, map_wall_area_m2: Floats) -> Floats:
    """For each whole degree of heading, modulo 180: how well the walls line up, or 0 where they rule it out."""
    seen = wall_histogram(scan_normals)
    if seen.sum() < _FEWEST_WALLS:
        return np.ones(BINS)
    seen_m2 = seen[_WINDOWS].sum(axis=1) * area_per_normal_m2
    mapped_m2 = map_wall_area_m2[_WINDOWS].sum(axis=1)[_SHIFTS]
    unmatched = np.maximum(seen_m2 - mapped_m2, 0).sum(axis=1) / seen_m2.sum()
    merit: Floats = mapped_m2 @ seen + 1e-9
    merit[unmatched > max(_UNMATCHED_SHARE, unmatched.min() + 0.2)] = 0.0
    # Beside a sharp peak, the same walls are merely being matched less well.
    return np.where(merit < _PEAK_SHARE * merit[_NEIGHBOURHOODS].max(axis=1), 0.0, merit)
