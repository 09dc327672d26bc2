"""Follows a robot through a sequence of sweeps."""

import math

from solver.arrays import Floats
from solver.errors import ScanError
from solver.geometry import inverse
from solver.localizer import Localizer, as_scan
from solver.loss import FINE, Tolerance, checked_tolerance
from solver.prior import Prior
from solver.result import Hypothesis, Result, Status
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.evidence.beams import shares_of
from solver.sweep.evidence.decision import Odds, rank, status_of
from solver.sweep.scans.levelled import checked
from solver.sweep.tracking.pursuit import Pursuit


class Tracker:
    """Takes one robot's sweeps in order. It needs no first pose; a `prior` holds for the first sweep."""

    def __init__(self, localizer: Localizer, prior: Prior | None = None, tolerance: Tolerance = FINE) -> None:
        self._pursuit = Pursuit(localizer.place, prior, checked_tolerance(tolerance))

    @property
    def trusts_odometry(self) -> bool:
        """False while the odometry contradicts the LiDAR, and is set aside."""
        return self._pursuit.predictor.trusts_odometry

    def reset(self, prior: Prior | None = None) -> None:
        """Forgets where the robot is, and the last stamp."""
        self._pursuit = Pursuit(self._pursuit.place, prior, self._pursuit.tolerance)

    def update(self, scan: Scan | Floats) -> Result:
        """The pose at the scan's stamp. A sweep that cannot be used raises `ScanError`, and changes nothing."""
        clock, scan = Stopwatch(None), checked(as_scan(scan))
        if not math.isfinite(scan.stamp_s or 0) or self._pursuit.predictor.elapsed_s(scan) < 0:
            raise ScanError(f"the sweeps must come in order, with finite stamps; this one has {scan.stamp_s}")
        self._pursuit.update(scan, clock)
        return result_of(self._pursuit, scan, clock)


def result_of(pursuit: Pursuit, scan: Scan, clock: Stopwatch) -> Result:
    place, belief, found = pursuit.place, pursuit.belief, pursuit.fix
    assert belief is not None
    T_map_base, covariance = pursuit.track.of_base(place, scan.T_base_lidar)
    if found is None:
        reason = "The sweep fits nowhere on the map; the pose is carried on from the last that did."
        return Result(Status.NO_MATCH, (Hypothesis(T_map_base, 0.0),), reason, covariance, False, clock.seconds)
    poses = belief.T_rival_first @ (pursuit.track.T_local_lidar @ inverse(scan.T_base_lidar))
    poses[:, :3, 3] += place.origin
    shares = shares_of(found.assessment.verdicts.kind[0])
    twin = max(belief.twin, 0.0) if pursuit.is_doubtful else belief.twin
    odds = Odds(
        poses, belief.log_odds, belief.foreign, twin, belief.complete, shares, found.assessment.log_likelihood[0]
    )
    listed, probabilities, evidence = rank(odds)
    status, reason = status_of(odds, probabilities, evidence, covariance, pursuit.tolerance)
    hypotheses = tuple(map(Hypothesis, poses[listed], probabilities.tolist()))
    return Result(status, hypotheses, reason, covariance, clock.late, clock.seconds, evidence)
