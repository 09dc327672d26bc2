"""Leaves out what stands around the robot. In the open, a few people give more returns than all the far landmarks."""

from dataclasses import replace

import numpy as np

from solver.sweep.kernels.cells import group
from solver.sweep.scans.levelled import FEWEST_RETURNS, MOVABLE_HEIGHT_M, LevelledScan
from solver.sweep.scans.thinning import thin

_REACH_M = 8.5  # further off, a person gives few returns
_COLUMN_M, _GROUND_M = 0.5, 0.15  # a column goes whole, feet included, if anything in it is off the ground


def without_bystanders(scan: LevelledScan, voxel_m: float) -> LevelledScan | None:
    """None if nothing upright would be left."""
    returns, heights_m = scan.returns, scan.returns[:, 2] + scan.heights_m[0]
    near = np.flatnonzero((np.hypot(returns[:, 0], returns[:, 1]) < _REACH_M) & (heights_m < MOVABLE_HEIGHT_M))
    columns, _ = group(returns[near] * (1, 1, 0), _COLUMN_M)
    taken = np.bincount(columns, heights_m[near] > _GROUND_M) > 0
    rest = np.delete(returns, near[taken[columns]], axis=0)
    if len(rest) < FEWEST_RETURNS:
        return None
    points, upright, _ = thin(rest, voxel_m)
    return replace(scan, returns=rest, points=points, upright=upright, whole=False) if upright.any() else None
