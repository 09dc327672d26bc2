"""A hint of where the robot is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Bools, Floats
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

    def heading_error_deg(self, T_map_base: Floats) -> Floats:
        """Of one pose or rotation, or of a stack; 0 if the prior has no heading."""
        heading_deg = np.degrees(np.arctan2(T_map_base[..., 1, 0], T_map_base[..., 0, 0]))
        if self.heading_deg is None:
            return np.zeros_like(heading_deg)
        return np.asarray(np.abs((heading_deg - self.heading_deg + 180) % 360 - 180))

    def allows(self, T_map_base: Floats) -> Bools:
        distance_m = np.linalg.norm(T_map_base[..., : len(self.near), 3] - self.near, axis=-1)
        return np.asarray(
            (distance_m <= self.within_m) & (self.heading_error_deg(T_map_base) <= self.heading_within_deg)
        )

    def widened(self) -> "Prior":
        """The region that is searched. What lies just outside shows a wrong hint, and how well wrong poses fit."""
        return replace(self, within_m=self.within_m + 2.0, heading_within_deg=self.heading_within_deg + 10.0)
