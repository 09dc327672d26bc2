"""Brings a map and a scan into level frames, which is all that a top-down correlation can compare."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from solver.arrays import Bools, Floats
from solver.errors import MapError, ScanError
from solver.geometry import UP, levelling, rigid
from solver.scan import Scan

MIN_POINTS = 32  # fewer cannot hold six degrees of freedom against noise
MAX_RANGE_M = 1000.0  # no LiDAR sees farther; NaN and infinite returns fail this test too
MAX_AREA_M2 = 5e6  # of the bounding box; at 0.25 m a cell, a scan of a larger one takes many minutes
MAX_SIDE_M = 2e4  # float32 still holds millimetres
BULK_SAMPLE = 100_000  # points; enough to find where the bulk of a map lies
STRAY_SHARE = 0.001  # of the points at each end of an axis, which may lie anywhere without stretching the grid


@dataclass(frozen=True)
class LevelMap:
    """A map in the grid frame: z up, and the origin at the low corner of its bounding box."""

    points: Floats  # (n, 3) float32
    size_m: Floats  # (3,)
    T_map_grid: Floats

    @classmethod
    def of(cls, pieces: Iterable[Floats], up: Floats | None) -> "LevelMap":
        axes = np.concatenate([np.empty((3, 0), np.float32), *(piece.T for piece in pieces)], axis=1)
        axes = _without_strays(np.ascontiguousarray(axes))
        R_grid_map: Floats = np.eye(3)
        if up is not None:
            R_grid_map = levelling(np.asarray(up, float))
            axes = R_grid_map @ axes
        corner = axes.min(axis=1)
        axes = (axes - corner[:, None]).astype(np.float32, copy=False)
        size_m = axes.max(axis=1).astype(float)
        if np.prod(size_m[:2]) > MAX_AREA_M2 or size_m.max() > MAX_SIDE_M:
            extent = " x ".join(f"{side:.0f}" for side in size_m)
            raise MapError(f"the map spans {extent} m, too much for a top-down grid; is it in metres?")
        return cls(axes.T, size_m, rigid(R_grid_map.T, R_grid_map.T @ corner))

    @property
    def bottom_m(self) -> float:
        """The height of the grid frame's origin along the map's up axis."""
        return float(self.T_map_grid[:3, 2] @ self.T_map_grid[:3, 3])

    def grid_shape(self, cell_m: float) -> tuple[int, int]:
        """Of a top-down image that covers the map."""
        return int(self.size_m[0] / cell_m) + 1, int(self.size_m[1] / cell_m) + 1


@dataclass(frozen=True)
class LevelScan:
    """A scan in the level frame: z up, and the origin at the LiDAR. Without gravity, the base is taken as level."""

    points: Floats  # (n, 3) float64
    T_level_base: Floats

    @classmethod
    def of(cls, scan: Scan) -> "LevelScan":
        points = np.asarray(scan.points, float)
        points = points[(np.abs(points) < MAX_RANGE_M).all(axis=1) & points.any(axis=1)]
        if len(points) < MIN_POINTS:
            raise ScanError(f"the scan has {len(points)} usable returns; at least {MIN_POINTS} are needed")
        gravity = np.zeros(3) if scan.gravity_in_base is None else np.nan_to_num(scan.gravity_in_base)
        R_level_base = levelling(-gravity if gravity.any() else UP)
        T_level_base = rigid(R_level_base, -R_level_base @ scan.T_base_lidar[:3, 3])
        return cls(points @ (R_level_base @ scan.T_base_lidar[:3, :3]).T, T_level_base)


def to_map(level_map: LevelMap, T_grid_level: Floats, scan: LevelScan) -> Floats:
    """`T_map_base`, for one pose or a stack."""
    return level_map.T_map_grid @ T_grid_level @ scan.T_level_base


def to_grid(level_map: LevelMap, T_map_base: Floats, scan: LevelScan) -> Floats:
    """`T_grid_level`: the inverse of `to_map`."""
    return np.asarray(np.linalg.inv(level_map.T_map_grid) @ T_map_base @ np.linalg.inv(scan.T_level_base))


def within(points: Floats, range_m: float) -> Floats:
    """The points no farther than this from the origin, seen from above."""
    near: Bools = np.hypot(points[:, 0], points[:, 1]) <= range_m
    return points[near]


def _without_strays(axes: Floats) -> Floats:
    """Drops points that are not finite or lie far outside the bulk. Takes and gives (3, n)."""
    finite = np.isfinite(axes).all(axis=0)
    axes = axes if finite.all() else axes.compress(finite, axis=1)
    if axes.shape[1] < MIN_POINTS:
        raise MapError(f"the map has {axes.shape[1]} finite points; at least {MIN_POINTS} are needed")
    sample = axes[:, :: max(1, axes.shape[1] // BULK_SAMPLE)]
    low, high = np.quantile(sample, [STRAY_SHARE, 1 - STRAY_SHARE], axis=1, keepdims=True)
    margin = (high - low).max() / 2
    near = ((axes >= low - margin) & (axes <= high + margin)).all(axis=0)
    return axes if near.all() else axes.compress(near, axis=1)
