"""Open3D's thinning, normals, ICP and GICP, on NumPy arrays."""

from typing import Any

import numpy as np
import open3d as o3d

from solver.arrays import Floats

NORMAL_NEIGHBOURS = 12  # about two rings of a thinned surface
ICP_STEPS = 30
GICP_FLATNESS = 1e-3  # a surface's variance along its normal, over that along itself; the method's usual value
GICP_TOLERANCE = 1e-5  # change in the share of pairs, and in their distance in metres, at which GICP stops

_registration = o3d.pipelines.registration


def use_one_thread() -> None:
    """Process-wide. Open3D ignores OMP_NUM_THREADS, and its threads would compete with workers and reorder sums."""
    o3d.utility.set_max_threads(1)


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


def gicp(source: Floats, target: Floats, target_normals: Floats, reach_m: float, robust_m: float) -> Floats:
    """The motion that lays the source on the target. Pairs much farther apart than `robust_m` count for little."""
    loss = _registration.CauchyLoss(robust_m / np.sqrt(2 * GICP_FLATNESS))  # Open3D's residuals are whitened
    outcome = _registration.registration_generalized_icp(
        _cloud(source, normals_of(source)),
        _cloud(target, target_normals),
        reach_m,
        np.eye(4),
        _registration.TransformationEstimationForGeneralizedICP(GICP_FLATNESS, loss),
        _registration.ICPConvergenceCriteria(GICP_TOLERANCE, GICP_TOLERANCE, ICP_STEPS),
    )
    return np.array(outcome.transformation)


def _cloud(points: Floats, normals: Floats | None = None) -> Any:
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.ascontiguousarray(points, float)))
    if normals is not None:
        cloud.normals = o3d.utility.Vector3dVector(normals)
    return cloud
