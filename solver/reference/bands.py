"""The post's map-adaptive method: many peaks of a measured height-band correlation, ranked after ICP."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from solver.reference.correlator import BYTES_PER_CELL_AND_BAND, HEADING_STEP_DEG, Correlator, Peaks, band_images
from solver.reference.floor import sensor_height_m
from solver.reference.frames import LevelMap, LevelScan, to_grid, to_map
from solver.reference.measure import EDGES_ABOVE_FLOOR_M, plan_bands
from solver.reference.memory import affordable, spare_bytes
from solver.reference.registration import thinned, use_one_thread
from solver.reference.surface import Surface
from solver.reference.verdict import verdict
from solver.result import MapPoints, Measured, Result, Trace
from solver.scan import Scan
from solver.stopwatch import Stopwatch

PEAKS_PER_CANDIDATE = 8  # proposed for each one kept, since a peak shows at several neighbouring headings
NUDGE_POINTS = 400  # enough to settle a pose within the inlier depth
RANKING_POINTS = 3000  # enough that a small object moves the ratio
MIN_FAR_RETURNS = 32  # with fewer, all returns decide
TIE = 0.01  # of the inlier ratio: about its sampling error
MAX_HYPOTHESES = 3
VOXEL_OF_CELL = 0.8  # so that ICP reaches as far as a peak can be off
VOXEL_RANGE_M = (0.06, 0.4)  # a finer voxel has normals of noise; a coarser one loses posts and trunks
WINDOW_STEP_M = 10.0  # the window is rounded up to this, so that scans share the map's spectra
BYTES_PER_POINT = 110  # at the peak of preparation, with the caller's float64 copy
MIN_GRID_CELLS = 10_000  # a budget that leaves room for fewer is refused


@dataclass(frozen=True)
class Variant:
    """Choices that the lab can measure. The defaults are the method."""

    candidates: int = 128
    far_returns: bool = True  # rank on the outer half of the window alone
    coarse_to_fine: bool = False  # search at half the resolution, then climb each peak at the full one
    tune_heading: bool = False  # climb each peak in sixths of the heading step
    floor_band: bool = False  # correlate the floor too


class Bands:
    """A `Method`. `up` is the map's up vector, z by default."""

    def __init__(
        self,
        points: MapPoints,
        up: Floats | None = None,
        memory_budget_bytes: int | None = None,
        *,
        variant: Variant = Variant(),
    ) -> None:
        use_one_thread()
        self._variant = variant
        self._map = LevelMap.of(affordable(points, BYTES_PER_POINT, memory_budget_bytes), up)
        cell_bytes = BYTES_PER_CELL_AND_BAND * len(EDGES_ABOVE_FLOOR_M)
        spare = spare_bytes(BYTES_PER_POINT * len(self._map.points) + MIN_GRID_CELLS * cell_bytes, memory_budget_bytes)
        self._plan = plan = plan_bands(self._map, MIN_GRID_CELLS + spare / cell_bytes)
        weights = np.r_[1.0, plan.weights[1:]] if variant.floor_band else plan.weights
        self._fine = self._first = Correlator(plan.images, plan.edges_m, weights, plan.cell_m)
        if variant.coarse_to_fine:
            coarse_images = band_images(self._map, plan.edges_m, 2 * plan.cell_m)
            self._first = Correlator(coarse_images, plan.edges_m, weights, 2 * plan.cell_m)
        self._surface = Surface(self._map.points, float(np.clip(VOXEL_OF_CELL * plan.cell_m, *VOXEL_RANGE_M)))
        self.bytes_per_worker = self._fine.bytes_per_search

    @property
    def constants(self) -> dict[str, Measured]:
        plan = self._plan
        floor_level_m = self._map.bottom_m + plan.floor.level_m
        return {
            "floor_level": Measured(floor_level_m, "m", "height of the floor along the map's up axis"),
            "band_edges": Measured(tuple((plan.edges_m - plan.floor.level_m).tolist()), "m", "heights above the floor"),
            "band_weights": Measured(tuple(plan.weights.tolist()), "", "from the floor up; low if a band repeats"),
            "grid_cell": Measured(plan.cell_m, "m", "side of a cell of the top-down images"),
            "suppression_radius": Measured(plan.suppression_radius_m, "m", "width of the correlation peak"),
            "voxel": Measured(self._surface.voxel_m, "m", "spacing of the map points that ICP uses"),
        }

    def locate(self, scan: Scan, *, time_limit_s: float | None = None, trace: Trace | None = None) -> Result:
        clock, level = Stopwatch(time_limit_s), LevelScan.of(scan)
        sensor_z_m = self._plan.floor.level_m + sensor_height_m(level.points)
        window_m = WINDOW_STEP_M * math.ceil(np.hypot(*level.points[:, :2].T).max() / WINDOW_STEP_M)
        proposed, kept = self._search(level.points, sensor_z_m, window_m, clock.deadline)
        hurried = clock.late
        clock.lap("search")
        range_m = window_m if scan.pattern is None else scan.pattern.range_max_m
        shortlist, ratios = self._rank(level.points, self._plan.floor.with_reseated(kept.poses(sensor_z_m)), range_m)
        clock.lap("verify")
        tied = self._distinct(shortlist[ratios >= ratios[0] - TIE])
        tied[0] = self._surface.polish(level.points, tied[0])
        if trace is not None:
            trace.proposed = to_map(self._map, proposed.poses(sensor_z_m), level)
            trace.shortlist = to_map(self._map, shortlist, level)
        clock.lap("polish")
        return verdict(to_map(self._map, tied, level), float(ratios[0]), hurried, clock)

    def refine(self, scan: Scan, T_map_base: Floats) -> Floats:
        level = LevelScan.of(scan)
        return to_map(self._map, self._surface.polish(level.points, to_grid(self._map, T_map_base, level)), level)

    def _search(self, points: Floats, sensor_z_m: float, window_m: float, deadline: float) -> tuple[Peaks, Peaks]:
        """The peaks proposed, and those that suppression keeps."""
        count = PEAKS_PER_CANDIDATE * self._variant.candidates
        step_deg = HEADING_STEP_DEG * self._first.cell_m / self._fine.cell_m
        proposed = self._first.peaks(self._first.outline(points, sensor_z_m), window_m, count, deadline, step_deg)
        kept = proposed.take(
            proposed.distinct(self._plan.suppression_radius_m, 1.5 * step_deg, self._variant.candidates)
        )
        if self._variant.coarse_to_fine:
            kept = self._fine.climb(self._fine.outline(points, sensor_z_m), kept, np.linspace(-0.5, 0.5, 3) * step_deg)
        if self._variant.tune_heading:
            turns_deg = np.linspace(-0.5, 0.5, 7) * HEADING_STEP_DEG
            kept = self._fine.climb(self._fine.outline(points, sensor_z_m), kept, turns_deg)
        return proposed, kept

    def _rank(self, points: Floats, poses: Floats, range_m: float) -> tuple[Floats, Floats]:
        """The poses after a few ICP steps, and their inlier ratios, best first."""
        sparse = thinned(points, self._surface.voxel_m)
        poses = self._surface.nudge(_some(sparse, NUDGE_POINTS), poses)
        far = sparse[np.hypot(sparse[:, 0], sparse[:, 1]) > range_m / 2]
        deciding = far if self._variant.far_returns and len(far) >= MIN_FAR_RETURNS else sparse
        ratios = self._surface.inlier_ratios(_some(deciding, RANKING_POINTS), poses)
        order = np.argsort(-ratios, kind="stable")
        return poses[order], ratios[order]

    def _distinct(self, poses: Floats) -> Floats:
        """The first few, without those that ICP has drawn onto an earlier one."""
        peaks = Peaks(poses[:, :2, 3], np.arctan2(poses[:, 1, 0], poses[:, 0, 0]), np.zeros(len(poses)))
        return poses[peaks.distinct(2 * self._plan.suppression_radius_m, HEADING_STEP_DEG, MAX_HYPOTHESES)]


def _some(points: Floats, count: int) -> Floats:
    """At most `count` of the points, the same ones on every run."""
    return points[np.sort(np.random.default_rng(0).permutation(len(points))[:count])]
