"""The tracker, fed with a robot's own sweeps: the same for a recording and for the ROS node."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from io_schema.recordings import Sweep
from solver.arrays import Floats
from solver.errors import ScanError
from solver.localizer import Localizer
from solver.loss import Tolerance
from solver.prior import Prior
from solver.scan import Scan
from solver.tracker import Tracker

CLOCK_JUMP_NS = 10**9  # a stamp that goes back by less is one late sweep; by more, a new clock
CONTRADICTED = "the odometry contradicts the LiDAR, and is set aside until the two agree"
SET_BACK = "the stamps jump back, so the search starts afresh there"


class Answer(NamedTuple):
    status: str  # a `Status`, or "failed"
    reason: str
    T_map_base: Floats | None = None
    covariance: Floats | None = None


class Follower:
    def __init__(
        self,
        localizer: Localizer,
        prior: Prior | None,
        tolerance: Tolerance,
        warn: Callable[[str], object],
    ) -> None:
        self.tracker = Tracker(localizer, prior, tolerance)
        self._warn = warn
        self._last_ns: int | None = None

    def follow(self, sweep: Sweep) -> Answer | None:
        """None for a sweep with the stamp of the last, which has its answer already."""
        behind_ns = -1 if self._last_ns is None else self._last_ns - sweep.stamp_ns
        if behind_ns == 0:
            return None
        if sweep.fault:
            return Answer("failed", sweep.fault)
        if behind_ns > CLOCK_JUMP_NS:
            self._warn(SET_BACK)
            self.tracker.reset()
        elif behind_ns > 0:
            return Answer("failed", f"its stamp is {behind_ns / 1e9:.3f} s before that of the sweep before it")
        trusted = self.tracker.trusts_odometry
        try:
            result = self.tracker.update(scan_of(sweep))
        except ScanError as error:
            return Answer("failed", str(error))
        self._last_ns = sweep.stamp_ns
        if trusted and not self.tracker.trusts_odometry:
            self._warn(CONTRADICTED)
        is_known = result.covariance is not None and np.isfinite(result.covariance).all()
        return Answer(result.status.value, result.reason, result.T_map_base, result.covariance if is_known else None)


def scan_of(sweep: Sweep) -> Scan:
    return Scan(
        sweep.points,
        sweep.T_base_lidar,
        sweep.gravity_in_base,
        times_s=sweep.times_s,
        stamp_s=sweep.stamp_s,
        T_odom_base=sweep.T_odom_base,
    )
