"""Follows a robot through a sequence of sweeps."""

from collections.abc import Iterable

import numpy as np

from solver.errors import ScanError
from solver.localizer import Localizer
from solver.loss import FINE, Tolerance
from solver.prior import Prior
from solver.result import Hypothesis, Result, Status
from solver.scan import Scan


class Tracker:
    """So far, each sweep is located alone."""

    def __init__(self, localizer: Localizer, prior: Prior | None = None, tolerance: Tolerance = FINE) -> None:
        self._localizer = localizer
        self.trusts_odometry = True  # false while the odometry contradicts the LiDAR

    def reset(self, prior: Prior | None = None) -> None:
        """Forgets where the robot is."""

    def update(self, scan: Scan) -> Result:
        """The pose at the scan's stamp. A sweep that cannot be used raises `ScanError`, and changes nothing."""
        return self._localizer.locate(scan)


def locate_start(localizer: Localizer, steps: Iterable[Scan], time_limit_s: float | None = None) -> tuple[Result, int]:
    """The pose of a drive's first step, and the index of the last step that was drawn from `steps`."""
    for index, scan in enumerate(steps):
        try:
            result = localizer.locate(scan, time_limit_s=time_limit_s)
        except ScanError:
            continue
        back = np.eye(4) if scan.T_odom_base is None else np.linalg.inv(scan.T_odom_base)
        poses = tuple(Hypothesis(each.T_map_base @ back, each.probability) for each in result.hypotheses)
        return Result(Status.AMBIGUOUS if index else result.status, poses, result.reason, result.covariance), index
    raise ScanError("no step of the drive can be used")
