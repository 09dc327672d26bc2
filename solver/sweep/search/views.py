"""The headings and sensor heights that a sweep tries, and the level on which it starts."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import about_z, levelling, rigid
from solver.sweep.maps.grids import Grid
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.walls import BINS
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.structure import HEIGHT_RANGE_M, PLANE_CELL_VOXELS
from solver.sweep.search.breadth import Breadth
from solver.sweep.search.headings import heading_merit

_CELLS_PER_REACH = 6  # on a coarser grid, the scan is a blob that fits anywhere


class Views(NamedTuple):
    R_grid_upright: Floats
    yaw_rad: Floats  # (n,)
    height_m: Floats  # (n,)

    def poses(self) -> Floats:
        """(n, 4, 4) from the level frame to the grid's axes, centred on the ground below the sensor."""
        return rigid(self.R_grid_upright @ about_z(self.yaw_rad), self.height_m[:, None] * self.R_grid_upright[:, 2])

    def in_cells(self, grid: Grid) -> Floats:
        return self.poses()[:, :3] / grid.cell_m


def first_views(
    place: PreparedMap, scan: LevelledScan, up: Floats, breadth: Breadth, reach_m: float
) -> tuple[int, Views, float]:
    """The level to start on, its views with the likeliest first, and their heading step."""
    least_m, most_m = scan.heights_m
    merit: Floats = np.ones(BINS)
    if breadth.trust_scan:
        area_m2 = (PLANE_CELL_VOXELS * place.surface.voxels.voxel_m) ** 2 * 0.7  # a flat cell is mostly filled
        merit = heading_merit(scan.normals, area_m2, place.wall_area_m2)
    else:
        least_m, most_m = min(least_m, HEIGHT_RANGE_M[0]), max(most_m, HEIGHT_RANGE_M[1])
    open_share = np.count_nonzero(merit) / BINS
    for level, grid in enumerate(place.pyramid.grids):  # noqa: B007
        headings = max(math.ceil(math.tau * reach_m / grid.cell_m), 8)
        heights = math.ceil((most_m - least_m) / grid.cell_m) + 1
        overrun = headings * open_share * heights * len(grid.stands) / breadth.first_tiles
        cells_per_reach = _CELLS_PER_REACH if overrun < breadth.most_overrun else _CELLS_PER_REACH / 2
        if overrun <= 1 or 2 * grid.cell_m * cells_per_reach > reach_m:
            break
    yaw_deg = np.arange(headings) * (360 / headings)
    covered = np.rint(yaw_deg[:, None] + np.linspace(-180, 180, 360 // headings + 2) / headings).astype(int)
    merits = merit[covered % BINS].max(axis=1)
    yaw_rad = np.radians(yaw_deg[np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]])
    R_grid_upright = levelling(place.pyramid.T_grid_local[:3, :3] @ up).T
    heights_m = np.tile(np.linspace(least_m, most_m, heights), len(yaw_rad))
    return level, Views(R_grid_upright, np.repeat(yaw_rad, heights), heights_m), math.tau / headings
