"""How the LiDAR has moved since the last sweep, by the odometry or by its last motion, and how sure that is."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import adjoint, inverse, is_rigid, step_of, stepped
from solver.scan import Scan

_LEARNING_RATE = 0.15
_FIRST_SIGMAS = np.array([1.0, 1.0, 0.3, 0.1, 0.1, 0.3])  # of a motion of which nothing is known
# Wheel odometry: its errors for each metre driven and each radian turned, and whatever happens.
_WHEEL_SIGMAS = np.array(
    [
        [0.05, 0.05, 0.05, 0.03, 0.03, 0.02],
        [0.02, 0.02, 0.02, 0.05, 0.05, 0.05],
        [0.002, 0.002, 0.01, 0.01, 0.01, 0.002],
    ]
)


class Motion(NamedTuple):
    T_before_now: Floats  # of the LiDAR
    covariance: Floats  # (6, 6) as a step of the LiDAR now

    def reversed(self) -> "Motion":
        turn = adjoint(self.T_before_now)
        return Motion(inverse(self.T_before_now), turn @ self.covariance @ turn.T)


def wheel_motion(T_odom_before: Floats, T_odom_now: Floats, T_base_lidar: Floats) -> Motion:
    step, T_lidar_base = step_of(inverse(T_odom_before) @ T_odom_now), inverse(T_base_lidar)
    spread = adjoint(T_lidar_base) * (np.array([math.hypot(*step[:3]), math.hypot(*step[3:]), 1.0]) @ _WHEEL_SIGMAS)
    return Motion(T_lidar_base @ stepped(np.eye(4), step) @ T_base_lidar, spread @ spread.T)


class Predictor:
    def __init__(self) -> None:
        self.trusts_odometry = True
        self.twist: Floats = np.zeros(6)  # of the LiDAR, for each second
        self._pace: Floats = np.zeros(6)  # likewise, from the last two poses
        self._stamp_s: float | None = None
        self._T_odom_base: Floats | None = None
        self._usual_s = math.nan  # between two sweeps
        self._variances = _FIRST_SIGMAS**2  # of how far the last motion has missed the next
        self._contradicted = 0.0  # how often the odometry has lately been far worse than the last motion

    def elapsed_s(self, scan: Scan) -> float:
        """Sweeps without stamps count as a second apart."""
        return 1.0 if scan.stamp_s is None or self._stamp_s is None else scan.stamp_s - self._stamp_s

    def by_odometry(self, scan: Scan) -> Motion | None:
        if scan.T_odom_base is None or self._T_odom_base is None or not is_rigid(np.asarray(scan.T_odom_base)):
            return None
        return wheel_motion(self._T_odom_base, scan.T_odom_base, scan.T_base_lidar)

    def by_habit(self, scan: Scan) -> Motion:
        elapsed_s = self.elapsed_s(scan)
        gaps = max(elapsed_s / self._usual_s, 1.0) if self._usual_s > 0 else 1.0
        floor = (_WHEEL_SIGMAS[2] * 3) ** 2
        return Motion(stepped(np.eye(4), self.twist * elapsed_s), np.diag(self._variances + floor) * gaps**3)

    def learn(self, scan: Scan, T_before_now: Floats, twist: Floats | None) -> None:
        """From a motion that the map has confirmed. `twist` is that within the sweep, if its points have times."""
        habit, wheels, elapsed_s = self.by_habit(scan), self.by_odometry(scan), self.elapsed_s(scan)
        missed = step_of(inverse(habit.T_before_now) @ T_before_now)
        self._variances = self._variances + 2 * _LEARNING_RATE * (missed**2 - self._variances)
        # The twist within a sweep can make up for a pose that the odometry has pulled ahead, so it cannot judge that.
        pace, before = step_of(T_before_now) / max(elapsed_s, 1e-3), self._pace
        self.twist, self._pace = pace if twist is None else twist, pace
        if wheels is not None:
            by_wheels = step_of(inverse(wheels.T_before_now) @ T_before_now)
            is_worse = _size_m(by_wheels) > 2 * _size_m(pace - before) * elapsed_s + 3 * _size_m(
                np.sqrt(wheels.covariance.diagonal())
            )
            self._contradicted += 2 * _LEARNING_RATE * (is_worse - self._contradicted)
            self.trusts_odometry = bool(self._contradicted < (0.6 if self.trusts_odometry else 0.01))

    def advance(self, scan: Scan) -> None:
        if scan.stamp_s is not None and self._stamp_s is not None:
            elapsed_s = self.elapsed_s(scan)
            self._usual_s = min(1.1 * self._usual_s, elapsed_s) if self._usual_s > 0 else elapsed_s
        usable = scan.T_odom_base is not None and is_rigid(np.asarray(scan.T_odom_base))
        self._stamp_s, self._T_odom_base = scan.stamp_s, np.array(scan.T_odom_base, float) if usable else None


def _size_m(step: Floats) -> float:
    """With a turn counted at a metre's range."""
    return math.hypot(*step[:2], step[5])
