"""A hint of where the robot is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from solver.errors import SolverError
from solver.geometry import is_rigid

HEADING_WITHIN_DEG = 30.0  # as good as a compass, or an arrow drawn by hand


@dataclass(frozen=True)
class Prior:
    """The base is within `within_m` of `near`, and faces within `heading_within_deg` of `heading_deg`."""

    near: Sequence[float] | Floats  # x, y and optionally z, in the map; without z, at any height
    within_m: float
    heading_deg: float | None = None  # of the base's x axis, from the map's x axis towards its y axis
    heading_within_deg: float = HEADING_WITHIN_DEG

    def __post_init__(self) -> None:
        if np.shape(self.near) not in ((2,), (3,)) or not np.isfinite(self.near).all():
            raise SolverError(f"a prior's position must be two or three finite numbers, not {self.near!r}")
        if not (0 < self.within_m < np.inf and 0 < self.heading_within_deg < np.inf):
            raise SolverError("a prior's within_m and heading_within_deg must be positive and finite")
        if self.heading_deg is not None and not np.isfinite(self.heading_deg):
            raise SolverError(f"a prior's heading must be a finite number of degrees, not {self.heading_deg!r}")

    @classmethod
    def at(cls, T_map_base: Floats, within_m: float = 0.5, heading_within_deg: float = 5.0) -> "Prior":
        """Around a pose. With these tight defaults, `locate` checks that pose."""
        T = np.asarray(T_map_base, float)
        if not is_rigid(T):
            raise SolverError("the pose must be a 4 x 4 rigid transform of finite numbers")
        return cls(T[:3, 3], within_m, float(np.degrees(np.arctan2(T[1, 0], T[0, 0]))), heading_within_deg)
