"""Follows a robot through a sequence of sweeps."""

import math

from solver.arrays import Floats
from solver.errors import ScanError
from solver.localizer import Localizer, as_scan
from solver.loss import FINE, Tolerance, checked_tolerance
from solver.prior import Prior
from solver.result import Result
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.answer import tracked_answer
from solver.sweep.scans.levelled import checked
from solver.sweep.tracking.pursuit import Pursuit


class Tracker:
    """Takes one robot's sweeps in order. It needs no first pose; a `prior` holds for the first sweep."""

    def __init__(self, localizer: Localizer, prior: Prior | None = None, tolerance: Tolerance = FINE) -> None:
        self._place, self._tolerance = localizer.place, checked_tolerance(tolerance)
        self.reset(prior)

    @property
    def trusts_odometry(self) -> bool:
        """False while the odometry contradicts the LiDAR, and is set aside."""
        return self._pursuit is None or self._pursuit.predictor.trusts_odometry

    def reset(self, prior: Prior | None = None) -> None:
        """Forgets where the robot is, and the last stamp."""
        self._pursuit: Pursuit | None = None
        self._prior = prior

    def update(self, scan: Scan | Floats) -> Result:
        """The pose at the scan's stamp. A sweep that cannot be used raises `ScanError`, and changes nothing."""
        clock, scan = Stopwatch(None), checked(as_scan(scan))
        if not math.isfinite(scan.stamp_s or 0) or (self._pursuit and self._pursuit.predictor.elapsed_s(scan) < 0):
            raise ScanError(f"the sweeps must come in order, with finite stamps; this one has {scan.stamp_s}")
        if self._pursuit is None:
            self._pursuit = Pursuit(self._place, scan, self._prior, self._tolerance, clock, eager=False)
        else:
            self._pursuit.update(scan, clock)
        return tracked_answer(self._pursuit, scan, clock)
