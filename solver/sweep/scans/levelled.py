"""A sweep made ready for the search: in the *level* frame, which is centred on the LiDAR and has z up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from solver.arrays import Bools, Floats
from solver.errors import ScanError
from solver.geometry import UP, is_rigid, levelling, likely_verticals, orthonormalized, rigid, squarest_first
from solver.scan import Scan
from solver.sweep.scans.plumb import stacking_direction
from solver.sweep.scans.structure import plane_normals, sensor_heights
from solver.sweep.scans.thinning import SeenVoxels, thin, usable_returns

FEWEST_RETURNS = 30
MOVABLE_HEIGHT_M = 3.0  # people, furniture and cars are no taller
_NEAREST_RETURN_M = 45.0  # a sensor on the ground always sees something closer
_TILT_WORTH_TRYING_RAD = np.radians(0.7)


@dataclass(frozen=True)
class LevelledScan:
    scan: Scan
    R_level_lidar: Floats
    returns: Floats  # (n, 3) all usable ones
    points: Floats  # (m, 3) one a voxel; every prefix is well spread
    upright: Bools  # (m,)
    voxels: SeenVoxels
    reach_m: float  # a typical far range, at which angles are weighed against distances
    normals: Floats  # (k, 3) of the flat parts
    heights_m: tuple[float, float]  # least and greatest height over the ground
    whole: bool = True  # false once what stands close by has been left out

    @cached_property
    def T_level_base(self) -> Floats:
        return rigid(self.R_level_lidar) @ np.linalg.inv(self.scan.T_base_lidar)

    def spread(self, count: int) -> Floats:
        """At most this many returns: the thinned ones first, then an even share of the rest."""
        more = min(count, len(self.returns)) - len(self.points)
        if more <= 0:
            return self.points[:count]
        return np.concatenate([self.points, self.returns[:: -(-len(self.returns) // more)]])


def levellings(scan: Scan, voxel_m: float) -> Iterator[LevelledScan]:
    """The sweep levelled by gravity, if that is known, then by its own walls and its floor where they disagree."""
    scan = _checked(scan)
    has_gravity = scan.gravity_in_base is not None
    up_in_lidar = scan.T_base_lidar[:3, :3].T @ (UP if scan.gravity_in_base is None else -scan.gravity_in_base)
    given = _level(scan, levelling(up_in_lidar), voxel_m)
    if has_gravity:
        yield given
    verticals = likely_verticals(given.normals, UP, _TILT_WORTH_TRYING_RAD)
    for up in verticals[1:] if has_gravity else squarest_first(given.normals, verticals):
        yield given if up is UP else _level(scan, levelling(up) @ given.R_level_lidar, voxel_m)


def plumbed(levelled: LevelledScan, voxel_m: float) -> LevelledScan:
    """The same sweep, levelled by the direction in which thin things stand."""
    up = stacking_direction(levelled.points, voxel_m)
    return _level(levelled.scan, levelling(up) @ levelled.R_level_lidar, voxel_m)


def _checked(scan: Scan) -> Scan:
    """With an exact rotation in its calibration, and without a gravity that points nowhere."""
    if np.ndim(scan.points) != 2 or np.shape(scan.points)[1] != 3:
        raise ScanError(f"the scan must be an (n, 3) array of points, not one of shape {np.shape(scan.points)}")
    T_base_lidar = np.asarray(scan.T_base_lidar, float)
    if not is_rigid(T_base_lidar):
        raise ScanError("T_base_lidar must be a 4 x 4 rigid transform: a rotation, a translation and the row 0 0 0 1")
    gravity = np.zeros(3) if scan.gravity_in_base is None else np.asarray(scan.gravity_in_base, float)
    if gravity.shape != (3,):
        raise ScanError(f"gravity_in_base must be three numbers, not an array of shape {gravity.shape}")
    known = 0 < gravity @ gravity < np.inf
    return replace(scan, T_base_lidar=orthonormalized(T_base_lidar), gravity_in_base=gravity if known else None)


def _level(scan: Scan, R_level_lidar: Floats, voxel_m: float) -> LevelledScan:
    returns = usable_returns(scan.points, R_level_lidar)
    if len(returns) < FEWEST_RETURNS:
        raise ScanError(
            f"the scan has {len(returns)} usable returns among {len(scan.points)} points, and {FEWEST_RETURNS} are "
            "needed; it must be in metres, in the LiDAR's frame"
        )
    nearest_m = np.linalg.norm(returns[:: len(returns) // 256 + 1], axis=1).min()
    if nearest_m > _NEAREST_RETURN_M:
        raise ScanError(
            f"the scan's nearest returns are {nearest_m:,.0f} away: it seems to be in millimetres or centimetres, "
            "or not in the LiDAR's frame"
        )
    points, upright, voxels = thin(returns, voxel_m)
    normals, heights_m = plane_normals(points, voxel_m), sensor_heights(points, upright)
    reach_m = max(float(np.sqrt(np.square(points[:256]).sum(axis=1).mean())), 1.0)
    return LevelledScan(scan, R_level_lidar, returns, points, upright, voxels, reach_m, normals, heights_m)
