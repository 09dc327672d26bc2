"""How much of the place the map leaves out, judged by where its floor runs on into nothing."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.geometry import moved
from solver.sweep.kernels.cells import CellTable, empty_table, insert, key_of
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import cell_of, row
from solver.sweep.maps.indexing import filled_voxels
from solver.sweep.maps.patches import Scales

_COLUMN_VOXELS = 5
_RING_GAP_M = 1.5  # this near to mapped floor, a place lies between a scanner's rings and is not unmapped
_BEYOND_M = 10.0  # how far a place is taken to go on past the mapped floor


def unmapped_share(scales: Scales, T_grid_local: Floats) -> float:
    """Of the ground that a robot could reach: 0 for a closed building, and about a half for a route through a town."""
    fine, column_m = scales[0].voxels, _COLUMN_VOXELS * scales[0].voxels.voxel_m
    columns = empty_table(len(scales[1].voxels.first_point))
    heights, filled = np.zeros(len(columns.keys), np.uint64), np.zeros(len(columns.keys), np.int64)
    for piece in filled_voxels(fine):
        _stack(moved(T_grid_local, piece.points) / (column_m, column_m, fine.voxel_m), columns, heights, filled)
    mapped, heights = columns.keys[: columns.used[0]], heights[: columns.used[0]]
    walled = heights & (heights >> 1) & (heights >> 2) & (heights >> 3) & (heights >> 4) != 0
    walled |= np.bitwise_count(heights) > 2 * _COLUMN_VOXELS  # a wall's edge fills heights here and there
    sides = np.array([1, -1, 1 << 21, -(1 << 21)])
    around = (np.arange(-1, 2)[:, None] + (np.arange(-1, 2) << 21)).ravel()
    slight = filled[: len(mapped)] < _COLUMN_VOXELS**2 / 2
    clipped = slight & np.isin(mapped[:, None] + sides, mapped[walled]).any(axis=1)  # a sliver of the wall beside it
    is_stray = slight & (np.isin(mapped[:, None] + around, mapped).sum(axis=1) < 5)
    front, reached = mapped[~walled & ~clipped & ~is_stray], mapped[walled | ~clipped]
    unmapped = 0
    for step in range(int(_BEYOND_M / column_m) + 2):
        front = np.setdiff1d(front[:, None] + sides, reached)
        if step == 0:  # a gap of one column is a chink in a wall
            front = front[np.isin(front[:, None] + around, front).sum(axis=1) > 1]
        reached = np.concatenate([reached, front])
        unmapped += len(front) * (step * column_m > _RING_GAP_M)
    glimpsed = np.count_nonzero(slight & ~walled & ~clipped)  # too little is mapped there to find a robot by
    return float((unmapped + glimpsed) / (unmapped + len(mapped)))


@kernel
def _stack(cells: Floats, columns: CellTable, heights: Ints, filled: Ints) -> None:
    """Sets a bit of its column for each point's height, and counts the column's points."""
    for i in range(len(cells)):
        x, y, z = cell_of(row(cells, i))
        if columns.used[0] < len(heights):
            column = insert(columns, key_of((x, y, 0)))
            heights[column] |= np.uint64(1) << np.uint64(z & 63)
            filled[column] += 1
