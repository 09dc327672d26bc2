"""A wheeled robot's way across free ground: it follows the arc with the most room, and turns round at a dead end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.lab.simulate.standing import STEP_M, Ground

STRIDE_M = 0.4  # less than the clearance, so no wall fits between two strides
STRIDES_AHEAD = 10
BENDS_RAD = np.radians([0, 2, -2, 5, -5, 9, -9, 15, -15, 24, -24])  # in one stride
WHIM_RAD = np.radians(5)  # the standard deviation of the bend that the robot would take on open ground
STRIDES_A_WHIM = 12
PIVOTS_RAD = np.radians(np.arange(-165, 180, 30))


class Waypoint(NamedTuple):
    foot: Floats  # (3,), on the ground
    yaw_rad: float  # not wrapped


def wander(ground: Ground, start: Waypoint, rng: np.random.Generator) -> Iterator[Waypoint]:
    """Without end. Each waypoint is one stride, or one turn on the spot, from the last."""
    foot, yaw_rad = start
    strides, whim_rad = np.arange(STRIDES_AHEAD) + 0.5, 0.0
    while True:
        if rng.random() < 1 / STRIDES_A_WHIM:
            whim_rad = rng.normal(0, WHIM_RAD)
        feet, room = _look_ahead(ground, foot, yaw_rad + BENDS_RAD[:, None] * strides)
        if room.any():
            best = np.argmax(np.where(room > 0, room - np.abs(BENDS_RAD - whim_rad) / WHIM_RAD, -np.inf))
            foot, yaw_rad = feet[best, 0], yaw_rad + BENDS_RAD[best]
        else:
            _, room = _look_ahead(ground, foot, yaw_rad + PIVOTS_RAD[:, None] * np.ones(STRIDES_AHEAD))
            yaw_rad += PIVOTS_RAD[np.argmax(room + rng.random(len(room)))]
        yield Waypoint(foot, yaw_rad)


def _look_ahead(ground: Ground, foot: Floats, headings_rad: Floats) -> tuple[Floats, Ints]:
    """For (ways, strides) headings: the feet along each way, and for how many strides it is free."""
    strides = STRIDE_M * np.stack([np.cos(headings_rad), np.sin(headings_rad), 0 * headings_rad], axis=-1)
    feet, _ = ground.beneath(foot + strides.cumsum(axis=1))
    even = np.abs(np.diff(feet[..., 2], prepend=foot[2])) < STEP_M
    free = even & ground.is_free(np.nan_to_num(feet).reshape(-1, 3)).reshape(even.shape)
    return feet, free.cumprod(axis=1).sum(axis=1)
