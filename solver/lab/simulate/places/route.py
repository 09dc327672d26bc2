"""A winding centre line, and building along it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.arrays import Floats
from solver.lab.simulate.builder import PAINT_LIFT_M, WHITE, Builder, Colour, Xy
from solver.lab.simulate.world import Role

STEP_M = 2.0


@dataclass(frozen=True)
class Route:
    points: Floats  # (n, 3), STEP_M apart
    headings_rad: Floats  # (n,)

    @classmethod
    def winding(cls, b: Builder, length: float, tightest_radius: float, wavelength: float, grade: float = 0) -> Self:
        phases = 2 * np.pi * np.arange(0, length + STEP_M, STEP_M) / wavelength
        curvature = 0.7 * np.sin(phases + b.between(0, 6)) + 0.3 * np.sin(2.3 * phases + b.between(0, 6))
        headings = np.cumsum(curvature) * STEP_M / tightest_radius
        steps = np.column_stack([np.cos(headings), np.sin(headings), grade * np.sin(0.7 * phases + b.between(0, 6))])
        points = np.cumsum(steps * STEP_M, axis=0)
        return cls(points - points.mean(axis=0), headings)

    def swept(self, section: Sequence[Xy]) -> Floats:
        """The grid that a cross-section of (to the left, up) pairs leaves as it travels the route."""
        left, up = np.array(section).T
        headings = self.headings_rad[:, None]
        offsets = np.broadcast_arrays(-np.sin(headings) * left, np.cos(headings) * left, up)
        return np.asarray(self.points[:, None] + np.stack(offsets, axis=-1))

    def at(self, b: Builder, along: float, left: float = 0) -> AbstractContextManager[None]:
        """A frame with x along the route."""
        steps = np.arange(len(self.points)) * STEP_M
        x, y, z, heading = (float(np.interp(along, steps, values)) for values in (*self.points.T, self.headings_rad))
        return b.at(x - left * np.sin(heading), y + left * np.cos(heading), np.degrees(heading), z=z)

    def centre_line(self, b: Builder, colour: Colour = WHITE) -> None:
        line = self.swept([(-0.07, PAINT_LIFT_M), (0.07, PAINT_LIFT_M)])
        for start in range(0, len(line) - 2, 5):
            b.sheet(line[start : start + 3], colour, Role.PAINT)
