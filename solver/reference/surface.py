"""The thinned map with its normals, on which `bands` aligns and ranks its candidates."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from solver.arrays import Bools, Floats
from solver.geometry import moved, rigid
from solver.reference.frames import MIN_POINTS, within
from solver.reference.registration import gicp, normals_of, thinned

NUDGE_REACHES = (4.0, 3.0, 2.0, 1.5, 1.0)  # of the voxel: how far each ICP step looks for a partner
DAMPING = 1e-3  # keeps a step finite along a direction that the scan does not fix
INLIER_DEPTH = 0.4  # of the voxel: how far off the surface an inlier may lie
MIN_INLIER_DEPTH_M = 0.08  # four times a usual range noise
INLIER_REACH = 1.5  # of the voxel: how much farther from the nearest map point
GICP_RADIUS_M = 40.0
GICP_PASSES = ((2.0, 4.0, 1.0), (0.5, 1.5, 0.1))  # of the voxel: the scan's thinning, the reach, the robust scale
GICP_NEIGHBOURS = 6  # map points handed to GICP for each return: those that it can pair with as it moves


class Surface:
    def __init__(self, points: Floats, voxel_m: float) -> None:
        self.voxel_m = voxel_m
        self._points = thinned(points, voxel_m)
        self._normals = normals_of(self._points)
        self._tree = KDTree(self._points, balanced_tree=False, compact_nodes=False)

    def nudge(self, points: Floats, poses: Floats) -> Floats:
        """A few point-to-plane ICP steps on a stack of poses at once, with one tree for them all."""
        for reach in NUDGE_REACHES:
            placed = moved(poses, points)
            depths, normals, paired = self._pair(placed, reach * self.voxel_m)
            weights = paired / (1 + (4 * depths / (reach * self.voxel_m)) ** 2)
            jacobians = np.concatenate([np.cross(placed - poses[:, None, :3, 3], normals), normals], axis=2)
            weighted = (jacobians * weights[..., None]).swapaxes(1, 2)
            stiffness = weighted @ jacobians + DAMPING * len(points) * np.eye(6)
            steps = -np.linalg.solve(stiffness, weighted @ depths[..., None])[..., 0]
            poses = rigid(
                Rotation.from_rotvec(steps[:, :3]).as_matrix() @ poses[:, :3, :3], poses[:, :3, 3] + steps[:, 3:]
            )
        return poses

    def inlier_ratios(self, points: Floats, poses: Floats) -> Floats:
        depth_m = max(MIN_INLIER_DEPTH_M, INLIER_DEPTH * self.voxel_m)
        depths, _, paired = self._pair(moved(poses, points), depth_m + INLIER_REACH * self.voxel_m)
        return np.asarray(np.mean(paired & (np.abs(depths) < depth_m), axis=1))

    def polish(self, points: Floats, pose: Floats) -> Floats:
        """GICP, coarse then fine. It works about the sensor, where a turn does not drag the position."""
        points = within(points, GICP_RADIUS_M)
        for thinning_m, reach_m, robust_m in np.multiply(GICP_PASSES, self.voxel_m):
            source, centre = thinned(points, thinning_m) @ pose[:3, :3].T, pose[:3, 3]
            near = np.unique(self._tree.query(source + centre, GICP_NEIGHBOURS, distance_upper_bound=reach_m)[1])
            near = near[near < len(self._points)]
            if len(near) >= MIN_POINTS:
                motion = gicp(source, self._points[near] - centre, self._normals[near], reach_m, robust_m)
                pose = rigid(motion[:3, :3] @ pose[:3, :3], centre + motion[:3, 3])
        return pose

    def _pair(self, placed: Floats, reach_m: float) -> tuple[Floats, Floats, Bools]:
        """For each point: its depth along the nearest map point's normal, that normal, and whether it is in reach."""
        distances, nearest = self._tree.query(placed, distance_upper_bound=reach_m)
        normals = self._normals.take(nearest, axis=0, mode="clip")
        offsets = placed - self._points.take(nearest, axis=0, mode="clip")
        return np.einsum("...i,...i", offsets, normals), normals, np.isfinite(distances)
