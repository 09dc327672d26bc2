"""The organizers' baseline: the single best peak of a fixed five-band correlation, then ICP."""

import numpy as np

from solver.arrays import Floats
from solver.geometry import rigid
from solver.reference.correlator import Correlator, band_images
from solver.reference.frames import MIN_POINTS, LevelMap, LevelScan, to_grid, to_map, within
from solver.reference.memory import affordable, spare_bytes
from solver.reference.registration import point_to_plane, thinned, use_one_thread
from solver.reference.verdict import verdict
from solver.result import MapPoints, Measured, Result, Trace
from solver.scan import Scan
from solver.stopwatch import Stopwatch

# The organizers' constants.
EDGES_OF_HEIGHT = np.array([0, 1, 3.5, 6.5, 9.5, 12]) / 12
WEIGHTS = np.array([1.0, 1.0, 1.0, 2.0, 2.0])
CELL_M = 0.25
MAX_WINDOW_M = 75.0
WINDOWS_PER_NARROW_SIDE = 2.5
SENSOR_HEIGHT_M = 1.0
ICP_RADIUS_M = 5.0

ICP_VOXEL_M = 0.05  # a few times the range noise: thinner points would add time and no information
ICP_REACH_M = 2 * CELL_M  # a peak is off by up to a cell, and half a heading step adds as much again
BYTES_PER_POINT = 64  # at the peak of preparation, with the caller's float64 copy


class Baseline:
    """A `Method`. `up` is the map's up vector, z by default."""

    def __init__(self, points: MapPoints, up: Floats | None = None, memory_budget_bytes: int | None = None) -> None:
        use_one_thread()
        self._map = LevelMap.of(affordable(points, BYTES_PER_POINT, memory_budget_bytes), up)
        self._edges_m = EDGES_OF_HEIGHT * (self._map.size_m[2] + 1e-3)  # the top band holds the highest point too
        self._window_m = min(MAX_WINDOW_M, float(self._map.size_m[:2].min()) / WINDOWS_PER_NARROW_SIDE)
        self._correlator = Correlator(band_images(self._map, self._edges_m, CELL_M), self._edges_m, WEIGHTS, CELL_M)
        self.bytes_per_worker = self._correlator.bytes_per_search
        spare_bytes(BYTES_PER_POINT * len(self._map.points) + self.bytes_per_worker, memory_budget_bytes)

    @property
    def constants(self) -> dict[str, Measured]:
        return {
            "floor_level": Measured(self._map.bottom_m, "m", "height of the map's lowest point along its up axis"),
            "band_edges": Measured(tuple(self._edges_m.tolist()), "m", "heights above the floor"),
            "band_weights": Measured(tuple(WEIGHTS.tolist()), "", "fixed, from the lowest band up"),
            "grid_cell": Measured(CELL_M, "m", "side of a cell of the top-down images; fixed"),
            "window": Measured(self._window_m, "m", "returns farther than this are not correlated"),
        }

    def locate(self, scan: Scan, *, time_limit_s: float | None = None, trace: Trace | None = None) -> Result:
        clock, level = Stopwatch(time_limit_s), LevelScan.of(scan)
        outline = self._correlator.outline(within(level.points, self._window_m), SENSOR_HEIGHT_M)
        proposed = self._correlator.peaks(outline, self._window_m, 1, clock.deadline).poses(SENSOR_HEIGHT_M)
        hurried = clock.late
        clock.lap("search")
        T_grid_level, fit = self._align(level, proposed[0])
        answer = to_map(self._map, T_grid_level[None], level)
        if trace is not None:
            trace.proposed, trace.shortlist = to_map(self._map, proposed, level), answer
        clock.lap("polish")
        return verdict(answer, fit, hurried, clock)

    def refine(self, scan: Scan, T_map_base: Floats) -> Floats:
        level = LevelScan.of(scan)
        return to_map(self._map, self._align(level, to_grid(self._map, T_map_base, level))[0], level)

    def _align(self, level: LevelScan, T_grid_level: Floats) -> tuple[Floats, float]:
        """ICP on the map around the pose. It works about the sensor, where a turn does not drag the position."""
        centre = T_grid_level[:3, 3]
        strip = np.abs(self._map.points[:, 0] - np.float32(centre[0])) <= ICP_RADIUS_M
        target = within(self._map.points[strip] - centre, ICP_RADIUS_M)
        source = within(level.points, ICP_RADIUS_M)
        if min(len(source), len(target)) < MIN_POINTS:
            return T_grid_level, 0.0
        start = rigid(T_grid_level[:3, :3])
        T_centre_level, fit = point_to_plane(
            thinned(source, ICP_VOXEL_M), thinned(target, ICP_VOXEL_M), start, ICP_REACH_M
        )
        return rigid(np.eye(3), centre) @ T_centre_level, fit
