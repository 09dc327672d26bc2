"""A sweep made ready for the search: in the *level* frame, which is centred on the LiDAR and has z up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.errors import ScanError
from solver.geometry import UP, is_rigid, levelling, orthonormalized, rigid
from solver.scan import Scan
from solver.sweep.kernels.cells import CellTable
from solver.sweep.scans.structure import PLANE_CELL_VOXELS, flat_parts, sensor_heights
from solver.sweep.scans.thinning import thin, usable_returns

FEWEST_RETURNS = 30
_MOST_RETURNS = 300_000  # a sweep of 128 beams; more add time and memory, and no accuracy
_LONGEST_SWEEP_S = 10.0
_TYPICAL_RANGE_M = 150.0  # most returns are nearer, even from a drone


@dataclass(frozen=True)
class LevelledScan:
    scan: Scan
    R_level_lidar: Floats
    voxel_m: float
    returns: Floats  # (n, 3) the usable ones, as if the sensor had stood still
    times_s: Floats | None  # (n,)
    twist: Floats  # (6,) the sensor's velocity and rate of turn, for each unit of `times_s`
    rows: Ints  # (m,) of one return a voxel; every prefix is well spread
    points: Floats  # (m, 3) those returns
    upright: Bools  # (m,)
    voxels: CellTable  # those that hold a return
    reach_m: float  # a typical far range, at which angles are weighed against distances

    @cached_property
    def T_level_base(self) -> Floats:
        return rigid(self.R_level_lidar) @ np.linalg.inv(self.scan.T_base_lidar)

    @cached_property
    def starts(self) -> Floats:
        """(m, 3) where the beam of each of the points began."""
        return np.zeros_like(self.points) if self.times_s is None else self.times_s[self.rows, None] * self.twist[:3]

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        """The centres and normals of the flat parts."""
        return flat_parts(self.points, self.voxel_m)

    @property
    def normals(self) -> Floats:
        return self.planes[1]

    @property
    def plane_m2(self) -> float:
        """The area of one flat part, which mostly fills its cell."""
        return 0.7 * (PLANE_CELL_VOXELS * self.voxel_m) ** 2

    @cached_property
    def heights_m(self) -> tuple[float, float]:
        """The least and greatest height over the ground."""
        return sensor_heights(self.points, self.upright)

    def turned(self, up: Floats) -> "LevelledScan":
        """The same sweep, levelled so that this direction of the present level frame points up."""
        R = levelling(up)
        return thinned(
            self.scan,
            R @ self.R_level_lidar,
            self.voxel_m,
            self.returns @ R.T,
            self.times_s,
            (self.twist.reshape(2, 3) @ R.T).ravel(),
        )


def level(
    scan: Scan, voxel_m: float, most_returns: int = _MOST_RETURNS, up_in_lidar: Floats | None = None
) -> LevelledScan:
    """A `checked` sweep, levelled by the given vertical, else by its gravity, else by its base's z axis."""
    if up_in_lidar is None:
        up_in_lidar = scan.T_base_lidar[:3, :3].T @ (UP if scan.gravity_in_base is None else -scan.gravity_in_base)
    else:
        scan = replace(scan, gravity_in_base=-scan.T_base_lidar[:3, :3] @ up_in_lidar)
    R_level_lidar = levelling(up_in_lidar)
    returns, times_s = usable_returns(scan.points, scan.times_s, R_level_lidar, most_returns)
    if len(returns) < FEWEST_RETURNS:
        raise ScanError(
            f"the scan has {len(returns)} usable returns among {len(scan.points)} points, and {FEWEST_RETURNS} are "
            "needed; it must be in metres, in the LiDAR's frame"
        )
    levelled = thinned(scan, R_level_lidar, voxel_m, returns, times_s, np.zeros(6))
    if (
        levelled.reach_m > _TYPICAL_RANGE_M
        and (nearest_m := np.linalg.norm(returns, axis=1).min()) > _TYPICAL_RANGE_M / 4
    ):
        raise ScanError(
            f"the scan's nearest returns are {nearest_m:,.0f} away: it seems to be in millimetres or centimetres, "
            "or not in the LiDAR's frame"
        )
    return levelled


def checked(scan: Scan) -> Scan:
    """With an exact rotation in its calibration, and without a gravity that points nowhere."""
    if np.ndim(scan.points) != 2 or np.shape(scan.points)[1] != 3:
        raise ScanError(f"the scan must be an (n, 3) array of points, not one of shape {np.shape(scan.points)}")
    if scan.times_s is not None and np.shape(scan.times_s) != (len(scan.points),):
        raise ScanError(f"times_s must hold one time for each point, not an array of shape {np.shape(scan.times_s)}")
    if scan.times_s is not None and (np.abs(scan.times_s[:: len(scan.points) // 16 + 1]) > _LONGEST_SWEEP_S).sum() > 8:
        raise ScanError("times_s must be in seconds, and count from the moment that the pose is for")
    T_base_lidar = np.asarray(scan.T_base_lidar, float)
    if not is_rigid(T_base_lidar):
        raise ScanError("T_base_lidar must be a 4 x 4 rigid transform: a rotation, a translation and the row 0 0 0 1")
    gravity = np.zeros(3) if scan.gravity_in_base is None else np.asarray(scan.gravity_in_base, float)
    if gravity.shape != (3,):
        raise ScanError(f"gravity_in_base must be three numbers, not an array of shape {gravity.shape}")
    known = 0 < gravity @ gravity < np.inf
    return replace(scan, T_base_lidar=orthonormalized(T_base_lidar), gravity_in_base=gravity if known else None)


def thinned(
    scan: Scan, R_level_lidar: Floats, voxel_m: float, returns: Floats, times_s: Floats | None, twist: Floats
) -> LevelledScan:
    rows, upright, voxels = thin(returns, voxel_m)
    points = np.take(returns, rows, axis=0)
    reach_m = max(float(np.sqrt(np.square(points[:256]).sum() / len(points[:256]))), 1.0)
    return LevelledScan(scan, R_level_lidar, voxel_m, returns, times_s, twist, rows, points, upright, voxels, reach_m)
