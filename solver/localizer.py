"""The `sweep` method: try every place and heading, keep all that fit, and let precise evidence choose."""

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.loss import FINE, Tolerance
from solver.prior import Prior
from solver.result import Hypothesis, MapPoints, Measured, Result, Status, Trace
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.polish import polish
from solver.sweep.evidence.camera import consult_camera
from solver.sweep.evidence.contest import Standing
from solver.sweep.evidence.decision import Odds, rank, status_of
from solver.sweep.evidence.likelihood import log_likelihood
from solver.sweep.inquiry import Inquiry, in_map
from solver.sweep.maps.prepared import PreparedMap, prepare_map
from solver.sweep.scans.levelled import checked, level


class Localizer:
    """Finds where on one map a LiDAR sweep was taken. `locate` may be called from several threads at once.

    `points` is an (n, 3) array in metres, or pieces of one that can be iterated over more than once. `up` is the
    map's vertical, which is otherwise measured. The map is thinned as far as needed to fit `memory_budget_bytes`.
    """

    bytes_per_worker = 48 * 2**20

    def __init__(self, points: MapPoints, up: Floats | None = None, memory_budget_bytes: int | None = None) -> None:
        self.place = prepare_map(points, up, memory_budget_bytes)

    @property
    def constants(self) -> dict[str, Measured]:
        return self.place.constants

    def locate(
        self,
        scan: Scan | Floats,
        prior: Prior | None = None,
        *,
        tolerance: Tolerance = FINE,
        time_limit_s: float | None = None,
        trace: Trace | None = None,
    ) -> Result:
        """A bare (n, 3) array stands for a sweep without calibration, so the LiDAR's own pose is the answer.

        `confident` means that the pose is within `tolerance` of the truth. With a `prior`, only its region is searched.
        """
        place, clock = self.place, Stopwatch(time_limit_s)
        standing = Inquiry(place, prior, tolerance, clock, trace).run(level(checked(as_scan(scan)), place.voxel_m))
        if trace is not None:
            trace.shortlist = in_map(place, standing.scan, standing.T_local_level)
        if not clock.late:
            standing = consult_camera(place, standing)
            clock.lap("camera")
        return answer(place, standing, prior, tolerance, clock)

    def refine(self, scan: Scan | Floats, T_map_base: Floats) -> Floats:
        """Aligns a pose that is nearly right, and raises `ScanError` if it is not. `locate` with `Prior.at` says more."""
        result = self.locate(scan, Prior.at(T_map_base))
        if result.status == Status.NO_MATCH:
            raise ScanError(f"the scan does not fit at the given pose. {result.reason}")
        return result.T_map_base


def answer(
    place: PreparedMap, standing: Standing, prior: Prior | None, tolerance: Tolerance, clock: Stopwatch
) -> Result:
    hurried = clock.late
    likelihood = log_likelihood(standing.tallies[:1])[0]
    odds = Odds(
        standing.T_local_level, standing.log_odds, standing.elsewhere, standing.complete, standing.shares, likelihood
    )
    listed, probabilities, evidence = rank(odds)
    poses = standing.T_local_level[listed]
    poses[0], covariance = polish(place.scales, standing.scan, poses[0], standing.noise)
    covariance[:3, :3] += np.eye(3) * place.rounding_m**2 / 36
    clock.lap("polish")
    T_map_base = in_map(place, standing.scan, poses)
    status, reason = status_of(odds, probabilities, evidence, covariance, tolerance)
    if status == Status.CONFIDENT and standing.by_camera:
        reason += " The camera frame ruled out the poses that the LiDAR could not."
    if prior is not None and not prior.allows(T_map_base[0]):
        status, reason = Status.NO_MATCH, "The scan does not fit where the hint says: this better pose lies outside."
    if status != Status.CONFIDENT and place.rounding_m > place.voxel_m / 8:
        reason += (
            f" The map was saved in 32-bit floats, which this far from zero round it to {place.rounding_m:g} m: save it "
            "in 64-bit floats, or subtract an origin first."
        )
    hypotheses = tuple(map(Hypothesis, T_map_base, probabilities.tolist()))
    return Result(status, hypotheses, reason, covariance, hurried, clock.seconds, evidence)


def as_scan(scan: Scan | Floats) -> Scan:
    return scan if isinstance(scan, Scan) else Scan(np.asarray(scan))
