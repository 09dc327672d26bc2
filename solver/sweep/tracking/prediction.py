"""How the LiDAR has moved since the last sweep, by the odometry or by its last motion, and how sure that is."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import adjoint, inverse, is_rigid, step_of, stepped
from solver.scan import Scan

ADRIFT_M = 1.0  # with a prediction less sure than this, a good fit may be that of the next bay
FIRST_TWIST_SIGMAS = np.array([1.5, 1.5, 0.3, 0.3, 0.3, 1.0])  # how far speed and turn may change between sweeps
_LEARNING_RATE = 0.3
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
    is_blind: bool = False  # it spans so long a gap in the sweeps that the robot may have gone anywhere near
    is_measured: bool = False  # by the odometry

    @property
    def sigma_m(self) -> float:
        return math.sqrt(self.covariance[:3, :3].trace())

    def reversed(self) -> "Motion":
        turn = adjoint(self.T_before_now)
        return Motion(inverse(self.T_before_now), turn @ self.covariance @ turn.T)


class Twist(NamedTuple):
    """The LiDAR's velocity and rate of turn during a sweep, for each second, as they are expected."""

    mean: Floats  # (6,)
    sigmas: Floats  # (6,)


def wheel_motion(T_odom_before: Floats, T_odom_now: Floats, T_base_lidar: Floats) -> Motion:
    step, T_lidar_base = step_of(inverse(T_odom_before) @ T_odom_now), inverse(T_base_lidar)
    spread = adjoint(T_lidar_base) * (np.array([math.hypot(*step[:3]), math.hypot(*step[3:]), 1.0]) @ _WHEEL_SIGMAS)
    return Motion(T_lidar_base @ stepped(np.eye(4), step) @ T_base_lidar, spread @ spread.T, is_measured=True)


class Predictor:
    def __init__(self, first: Scan) -> None:
        self.trusts_odometry = True
        self.twist = Twist(np.zeros(6), FIRST_TWIST_SIGMAS)
        self._pace: Floats = np.zeros(6)  # like the twist, but from the last two poses
        self._velocity: Floats = np.zeros(6)  # the better of the two
        self._bias: Floats = np.zeros(6)  # how the odometry has lately missed, in units of what it may
        self._usual_s = math.nan  # between two sweeps
        self._variances = _FIRST_SIGMAS**2  # of how far the last motion has missed the next
        self._contradicted = 0.0  # how often the odometry has lately been far worse than the last motion
        self._stamp_s, self._T_odom_base = first.stamp_s, _odometry_of(first)

    def elapsed_s(self, scan: Scan) -> float:
        """Sweeps without stamps count as a second apart."""
        return 1.0 if scan.stamp_s is None or self._stamp_s is None else scan.stamp_s - self._stamp_s

    def motions(self, scan: Scan) -> list[Motion]:
        """The more credible first. That is the odometry's, unless it leaps."""
        wheels, habit = self._by_odometry(scan), self._by_habit(scan)
        motions = [habit]
        if wheels is not None and self.trusts_odometry:
            leaps = math.dist(wheels.T_before_now[:3, 3], habit.T_before_now[:3, 3]) > ADRIFT_M + 5 * habit.sigma_m
            motions.insert(leaps, wheels)
        is_gap = self.elapsed_s(scan) > 3 * self._usual_s
        return [motion._replace(is_blind=is_gap and motion.sigma_m > ADRIFT_M) for motion in motions]

    def expected_twist(self, scan: Scan, motion: Motion) -> Twist:
        """The odometry holds the speed. Left free, that would drift to make up for an error in the position."""
        elapsed_s = self.elapsed_s(scan)
        is_credible = motion.is_measured and self._contradicted < _LEARNING_RATE / 2
        if not is_credible or scan.stamp_s is None or not 0 < elapsed_s < 3 * self._usual_s:
            return self.twist
        velocity, sigmas = step_of(motion.T_before_now)[:3] / elapsed_s, self.twist.sigmas * np.repeat([0.2, 1.0], 3)
        return Twist(np.append(velocity, self.twist.mean[3:]), np.append(np.maximum(sigmas[:3], 0.1), sigmas[3:]))

    def _by_odometry(self, scan: Scan) -> Motion | None:
        T_odom_base = _odometry_of(scan)
        if T_odom_base is None or self._T_odom_base is None:
            return None
        return wheel_motion(self._T_odom_base, T_odom_base, scan.T_base_lidar)

    def _by_habit(self, scan: Scan) -> Motion:
        elapsed_s = self.elapsed_s(scan)
        gaps = max(elapsed_s / self._usual_s, 1.0) if self._usual_s > 0 else 1.0
        variances = (self._variances + (3 * _WHEEL_SIGMAS[2]) ** 2) * gaps**3
        return Motion(stepped(np.eye(4), self._velocity * elapsed_s), np.diag(variances))

    def learn(self, scan: Scan, T_before_now: Floats, twist: Floats | None) -> None:
        """From a motion that the map has confirmed. `twist` is that within the sweep, if its points have times."""
        missed = step_of(inverse(self._by_habit(scan).T_before_now) @ T_before_now)
        self._variances = self._variances + _LEARNING_RATE * (missed**2 - self._variances)
        pace = step_of(T_before_now) / max(self.elapsed_s(scan), 1e-3)
        if (wheels := self._by_odometry(scan)) is not None:
            self._judge_odometry(wheels, T_before_now, (pace - self._pace) * self.elapsed_s(scan))
        self._pace, self._velocity = pace, pace if twist is None or scan.stamp_s is None else twist
        if twist is not None:
            self.twist = Twist(twist, self._learned_sigmas(twist - self.twist.mean))

    def _learned_sigmas(self, change: Floats) -> Floats:
        """On a floor, a robot hardly climbs or rolls. It may brake or turn at any time."""
        variances = self.twist.sigmas**2 + _LEARNING_RATE * ((3 * change) ** 2 - self.twist.sigmas**2)
        return np.clip(np.sqrt(variances), FIRST_TWIST_SIGMAS * [1, 1, 0.1, 0.05, 0.05, 1], FIRST_TWIST_SIGMAS)

    def _judge_odometry(self, wheels: Motion, T_before_now: Floats, missed_by_pace: Floats) -> None:
        """Not by the twist, which can make up for a pose that the odometry has pulled ahead."""
        missed = step_of(inverse(wheels.T_before_now) @ T_before_now)
        allowed_m = 3 * _size_m(np.sqrt(wheels.covariance.diagonal()))
        # An error that keeps its direction shows even while the pose is pulled to and fro.
        bounded = missed / max(allowed_m, _size_m(missed) / 3)
        self._bias = self._bias + _LEARNING_RATE * (bounded - self._bias)
        is_worse = _size_m(missed) > 2 * _size_m(missed_by_pace) + allowed_m or _size_m(self._bias) > 2
        self._contradicted += _LEARNING_RATE * (is_worse - self._contradicted)
        # Three bad sweeps in a row set it aside, and a dozen good ones bring it back.
        self.trusts_odometry = bool(self._contradicted < (0.6 if self.trusts_odometry else 0.01))

    def restart_at(self, twist: Floats) -> None:
        self.twist = Twist(twist, FIRST_TWIST_SIGMAS)
        if self._stamp_s is not None:
            self._velocity = twist

    def advance(self, scan: Scan) -> None:
        if scan.stamp_s is not None and self._stamp_s is not None:
            elapsed_s = self.elapsed_s(scan)
            self._usual_s = min(1.1 * self._usual_s, elapsed_s) if self._usual_s > 0 else elapsed_s
        self._stamp_s, self._T_odom_base = scan.stamp_s, _odometry_of(scan)


def _odometry_of(scan: Scan) -> Floats | None:
    if scan.T_odom_base is None:
        return None
    T_odom_base = np.array(scan.T_odom_base, float)
    return T_odom_base if is_rigid(T_odom_base) else None


def _size_m(step: Floats) -> float:
    """With a turn counted at a metre's range."""
    return math.hypot(*step[:2], step[5])
