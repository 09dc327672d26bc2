"""small_gicp as the tracker's peer: GICP against the map on one thread, from a constant-velocity guess.

It cannot search, so it is handed the true pose at the start, off the map, and whenever it has lost the robot.
"""

import time

import numpy as np
import small_gicp

from io_schema.recordings import Sweep
from solver.arrays import Floats
from solver.geometry import orthonormalized, rigid
from solver.lab.bench.drive_truth import TruePose
from solver.scan import is_return

VOXEL_M = 0.25  # its own default
LOST_M = 4.0
LEAST_RETURNS = 20  # it takes ten neighbours for a covariance


class Gicp:
    def __init__(self, map_points: Floats) -> None:
        points = map_points[np.isfinite(map_points).all(axis=1)].astype(np.float64)
        centre = points.mean(axis=0).round()  # its voxel indices have too few bits for UTM
        self._T_local_map = rigid(np.eye(3), -centre)
        self._map, self._tree = small_gicp.preprocess_points(points - centre, VOXEL_M, num_threads=1)
        self._T_local_lidar: Floats | None = None
        self._motion: Floats = np.eye(4)
        self.cpu_seconds: list[float] = []  # of each sweep, without reading it or dropping its empty beams

    def update(self, sweep: Sweep, truth: TruePose | None) -> Floats | None:
        """`T_map_base`, unless the sweep is empty or no pose has been handed over yet."""
        points, last = sweep.points[is_return(sweep.points)].astype(np.float64), self._T_local_lidar
        guess = None if last is None else last @ self._motion
        if truth is not None:
            true = self._T_local_map @ truth.T_map_base @ sweep.T_base_lidar
            if last is None or not truth.is_mapped or not np.linalg.norm((true - last)[:3, 3]) < LOST_M:
                guess, last = true, None
        if guess is None or len(points) < LEAST_RETURNS:
            return None
        began_s = time.process_time()
        thinned, _ = small_gicp.preprocess_points(points, VOXEL_M, num_threads=1)
        aligned = small_gicp.align(self._map, thinned, self._tree, guess, num_threads=1).T_target_source
        self.cpu_seconds.append(time.process_time() - began_s)
        is_usable = np.isfinite(aligned).all() and (truth is None or truth.is_mapped)
        self._T_local_lidar = pose = orthonormalized(aligned) if is_usable else guess
        self._motion = np.eye(4) if last is None else np.linalg.inv(last) @ pose
        return np.asarray(np.linalg.inv(self._T_local_map) @ pose @ np.linalg.inv(sweep.T_base_lidar))
