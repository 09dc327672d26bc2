"""The challenge's error of one pose, and its loss."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Bools, Floats
from solver.errors import SolverError


class Tolerance(NamedTuple):
    translation_m: float
    rotation_deg: float


FINE = Tolerance(0.5, 5.0)
COARSE = Tolerance(2.0, 10.0)
FULL_LOSS = Tolerance(2.0, 20.0)  # errors beyond these cost no more
TRANSLATION_SHARE = 0.7
ROTATION_SHARE = 0.3


def checked_tolerance(given: tuple[float, float]) -> Tolerance:
    if np.shape(given) != (2,) or not all(0 < each < np.inf for each in given):
        raise SolverError(f"a tolerance must be a positive distance in metres and an angle in degrees, not {given!r}")
    return Tolerance(*given)


class PoseError(NamedTuple):
    """The errors of one pose, or of a stack of poses."""

    translation_m: Floats
    rotation_deg: Floats

    @property
    def loss(self) -> Floats:
        translation = np.minimum(self.translation_m / FULL_LOSS.translation_m, 1)
        rotation = np.minimum(self.rotation_deg / FULL_LOSS.rotation_deg, 1)
        loss: Floats = TRANSLATION_SHARE * translation + ROTATION_SHARE * rotation
        return loss

    def within(self, tolerance: Tolerance) -> Bools:
        return (self.translation_m <= tolerance.translation_m) & (self.rotation_deg <= tolerance.rotation_deg)


def pose_error(T_map_guess: ArrayLike, T_map_true: ArrayLike) -> PoseError:
    """Distance and geodesic angle between (..., 4, 4) poses, which broadcast."""
    guess, true = np.asarray(T_map_guess, float), np.asarray(T_map_true, float)
    distance_m = np.linalg.norm(guess[..., :3, 3] - true[..., :3, 3], axis=-1)
    trace = np.sum(guess[..., :3, :3] * true[..., :3, :3], axis=(-2, -1))
    return PoseError(distance_m, np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))
