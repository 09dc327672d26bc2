"""Open3D's thinning, normals, ICP and GICP, on NumPy arrays."""

from typing import Any

import numpy as np
import open3d as o3d

from solver.arrays import Floats

NORMAL_NEIGHBOURS = 12  # about two rings of a thinned surface
ICP_STEPS = 30

_registration = o3d.pipelines.registration


def thinned(points: Floats, voxel_m: float) -> Floats:
    """The centroid of each occupied voxel."""
    return np.asarray(_cloud(points).voxel_down_sample(voxel_m).points)


def normals_of(points: Floats) -> Floats:
    cloud = _cloud(points)
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(NORMAL_NEIGHBOURS))
    return np.asarray(cloud.normals)


def point_to_plane(source: Floats, target: Floats, T_target_source: Floats, reach_m: float) -> tuple[Floats, float]:
    """The aligned pose, and the share of the source that has a target point within `reach_m`."""
    outcome = _registration.registration_icp(
        _cloud(source),
        _cloud(target, normals_of(target)),
        reach_m,
        T_target_source,
        _registration.TransformationEstimationPointToPlane(),
        _registration.ICPConvergenceCriteria(max_iteration=ICP_STEPS),
    )
    return np.array(outcome.transformation), float(outcome.fitness)


def _cloud(points: Floats, normals: Floats | None = None) -> Any:
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.ascontiguousarray(points, float)))
    if normals is not None:
        cloud.normals = o3d.utility.Vector3dVector(normals)
    return cloud
