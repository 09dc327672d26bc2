"""A robot's motion over time, and what its wheels and its IMU make of it."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import convolve1d
from scipy.spatial.transform import Rotation, RotationSpline

from solver.arrays import Floats, Ints
from solver.geometry import UP, about_z, rigid
from solver.lab.simulate.standing import Ground, standing_on
from solver.lab.simulate.wander import Waypoint, wander
from solver.lab.simulate.world import unit

GRAVITY = -9.81 * UP
KNOT_S = 0.05  # between the poses that a spline joins
EASING_KNOTS = 12  # a change of speed is spread over this many knots to either side
TURN_RAD_S = np.radians(40)  # at most

# Standard deviations. The first two hold for a whole journey, and the others grow with the root of the way.
WHEEL_SCALE = 0.01  # of distances and of turns
WHEEL_PULL_RAD_PER_M = np.radians(0.2)
WHEEL_SLIP_M = 0.01  # after one metre
WHEEL_SLIP_RAD = np.radians(0.3)  # after one metre or one radian
IMU_NOISE = np.repeat([0.03, 0.002], 3)  # m/s2 and rad/s
IMU_BIAS = np.repeat([0.02, 0.001], 3)


class Trajectory:
    """A smooth motion through (n, 4, 4) poses that are `KNOT_S` apart."""

    def __init__(self, poses: Floats) -> None:
        times_s = KNOT_S * np.arange(len(poses))
        self._position = CubicSpline(times_s, poses[:, :3, 3])
        self._rotation = RotationSpline(times_s, Rotation.from_matrix(poses[:, :3, :3]))

    def at(self, times_s: Floats) -> Floats:
        return rigid(self._rotation(times_s).as_matrix(), self._position(times_s))

    def felt(self, times_s: Floats) -> Floats:
        """(n, 6): specific force and angular rate, along the body's axes."""
        force = self._rotation(times_s).inv().apply(self._position(times_s, 2) - GRAVITY)
        return np.hstack([force, self._rotation(times_s, 1)])


class Journey:
    """Legs of a chassis's poses, as `roll` gives them. The robot is carried from one to the next in no time."""

    def __init__(self, legs: Sequence[Floats], T_chassis_base: Floats, rng: np.random.Generator) -> None:
        self._starts_s = KNOT_S * np.cumsum([0, *(len(leg) - 1 for leg in legs[:-1])])
        self._legs = [Trajectory(leg @ T_chassis_base) for leg in legs]
        moves = np.concatenate([np.linalg.inv(leg[:-1]) @ leg[1:] for leg in legs])
        self._odometry = Trajectory(np.linalg.inv(T_chassis_base) @ _by_wheels(moves, rng) @ T_chassis_base)
        self._imu_bias, self._rng = rng.normal(0, IMU_BIAS), rng

    def T_world_base(self, times_s: Floats) -> Floats:
        """(n, 4, 4). The times lie on one leg."""
        leg = int(self._leg_at(times_s[:1])[0])
        return self._legs[leg].at(times_s - self._starts_s[leg])

    def T_odom_base(self, times_s: Floats) -> Floats:
        """(n, 4, 4), and the identity at time 0."""
        return self._odometry.at(times_s)

    def imu(self, times_s: Floats) -> Floats:
        """(n, 6) readings at the base: specific force in m/s2, then angular rate in rad/s."""
        legs, readings = self._leg_at(times_s), np.empty((len(times_s), 6))
        for leg in np.unique(legs):
            readings[legs == leg] = self._legs[leg].felt(times_s[legs == leg] - self._starts_s[leg])
        return np.asarray(self._rng.normal(readings + self._imu_bias, IMU_NOISE))

    def _leg_at(self, times_s: Floats) -> Ints:
        return np.asarray(self._starts_s.searchsorted(times_s + 1e-9) - 1)


def roll(
    ground: Ground, T_world_start: Floats, seconds: float, parked_s: float, speed_m_s: float, rng: np.random.Generator
) -> Floats:
    """The poses, `KNOT_S` apart, of a chassis on the ground that waits and then wanders."""
    start = Waypoint(T_world_start[:3, 3], float(np.arctan2(T_world_start[1, 0], T_world_start[0, 0])))
    knots = round(seconds / KNOT_S) + 1
    times_s = KNOT_S * np.arange(-EASING_KNOTS, knots + EASING_KNOTS)
    way, arrivals_s = [start], [parked_s + EASING_KNOTS * KNOT_S if parked_s else times_s[0]]
    for waypoint in wander(ground, start, rng):
        if arrivals_s[-1] > times_s[-1]:
            break
        way_m, turn_rad = np.linalg.norm(waypoint.foot - way[-1].foot), abs(waypoint.yaw_rad - way[-1].yaw_rad)
        arrivals_s.append(arrivals_s[-1] + max(float(way_m) / speed_m_s, turn_rad / TURN_RAD_S))
        way.append(waypoint)
    feet = np.array([waypoint.foot for waypoint in way])
    states = np.column_stack([feet, ground.beneath(feet)[1], [waypoint.yaw_rad for waypoint in way]])
    abrupt = np.column_stack([np.interp(times_s, arrivals_s, values) for values in states.T])
    window = np.hanning(2 * EASING_KNOTS + 1)
    eased = convolve1d(abrupt, window / window.sum(), axis=0)[EASING_KNOTS:-EASING_KNOTS]
    return np.array([standing_on(state[:3], unit(state[3:6]), 0, state[6]) for state in eased])


def steady(times_s: Floats, speed_m_s: float, turn_rad_s: float) -> Floats:
    """The poses of a body that goes along its x axis and turns about its z axis, relative to that at time 0."""
    turned_rad = turn_rad_s * times_s
    chords_m = speed_m_s * times_s * np.sinc(turned_rad / (2 * np.pi))
    return rigid(about_z(turned_rad), chords_m[:, None] * about_z(turned_rad / 2)[..., 0])


def _by_wheels(moves: Floats, rng: np.random.Generator) -> Floats:
    """Adds up (n, 4, 4) moves as wheels do: in a plane, with steady errors and slip. Standing adds no error."""
    shifts_m, turns_rad = moves[:, :3, 3] * (1, 1, 0), np.arctan2(moves[:, 1, 0], moves[:, 0, 0])
    ways_m = np.linalg.norm(shifts_m, axis=1)
    shifts_m *= rng.normal(1, WHEEL_SCALE)
    shifts_m[:, :2] += rng.normal(0, WHEEL_SLIP_M, (len(moves), 2)) * np.sqrt(ways_m)[:, None]
    slips_rad = rng.normal(0, WHEEL_SLIP_RAD, len(moves)) * np.sqrt(ways_m + np.abs(turns_rad))
    turns_rad = turns_rad * rng.normal(1, WHEEL_SCALE) + ways_m * rng.normal(0, WHEEL_PULL_RAD_PER_M) + slips_rad
    rotations = about_z(np.append(0, turns_rad.cumsum()))
    positions = np.einsum("nij,nj->ni", rotations[:-1], shifts_m).cumsum(axis=0)
    return rigid(rotations, np.vstack([np.zeros(3), positions]))
