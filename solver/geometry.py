"""Rigid transforms."""

import math

import numpy as np

from solver.arrays import Floats

UP = np.array([0.0, 0.0, 1.0])
_RIGID_TOLERANCE = 0.05


def rigid(rotation: Floats, translation: Floats | float = 0.0) -> Floats:
    """(..., 4, 4) transforms from (..., 3, 3) rotations."""
    T = np.zeros((*rotation.shape[:-2], 4, 4))
    T[..., :3, :3], T[..., :3, 3], T[..., 3, 3] = rotation, translation, 1.0
    return T


def moved(T: Floats, points: Floats) -> Floats:
    """The (n, 3) points under one transform, or (k, n, 3) under a stack of k."""
    return np.asarray(points @ T[..., :3, :3].swapaxes(-1, -2) + T[..., None, :3, 3])


def about_z(yaw_rad: Floats) -> Floats:
    R = np.zeros((*np.shape(yaw_rad), 3, 3))
    R[..., 0, 0] = R[..., 1, 1] = np.cos(yaw_rad)
    R[..., 1, 0] = np.sin(yaw_rad)
    R[..., 0, 1], R[..., 2, 2] = -R[..., 1, 0], 1.0
    return R


def skew(vector: Floats) -> Floats:
    x, y, z = vector
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def levelling(up: Floats) -> Floats:
    """The smallest rotation that turns `up` onto the z axis."""
    x, y, z = up / np.linalg.norm(up)
    if z < -0.5:  # near the antipode the axis is ill-defined, so turn over first
        over = np.diag([1.0, -1.0, -1.0])
        return levelling(over @ up) @ over
    K = skew(np.array([y, -x, 0.0]))
    R: Floats = np.eye(3) + K + K @ K / (1.0 + z)
    return R


def is_rigid(T: Floats) -> bool:
    """Whether this is a 4 x 4 rotation and translation, to the few digits that calibrations are typed with."""
    if np.shape(T) != (4, 4) or not np.isfinite(T).all():
        return False
    R = T[:3, :3]
    error = max(np.abs(R @ R.T - np.eye(3)).max(), np.abs(T[3] - [0, 0, 0, 1]).max())
    return bool(error < _RIGID_TOLERANCE and np.linalg.det(R) > 0)


def orthonormalized(T: Floats) -> Floats:
    left, _, right = np.linalg.svd(T[..., :3, :3])
    return rigid(left @ right, T[..., :3, 3])


def angle_between(a: Floats, b: Floats) -> float:
    """Of two unit vectors, in radians."""
    return float(np.arccos(np.clip(a @ b, -1.0, 1.0)))


def separations(T_a: Floats, T_b: Floats) -> tuple[Floats, Floats]:
    """Distances in metres and angles in radians between every pose of one stack and every pose of another."""
    metres = np.linalg.norm(T_a[:, None, :3, 3] - T_b[None, :, :3, 3], axis=-1)
    traces = T_a[:, :3, :3].reshape(-1, 9) @ T_b[:, :3, :3].reshape(-1, 9).T
    return metres, np.arccos(np.clip((traces - 1) / 2, -1, 1))


def stepped(T: Floats, step: Floats) -> Floats:
    """The pose after a shift and a turn, in metres and as a rotation vector, both in its own frame."""
    x, y, z, *turn = step.tolist()
    angle = math.hypot(*turn) + 1e-300
    w, (i, j, k) = math.cos(angle / 2), (each * math.sin(angle / 2) / angle for each in turn)
    motion = [
        [1 - 2 * (j * j + k * k), 2 * (i * j - k * w), 2 * (i * k + j * w), x],
        [2 * (i * j + k * w), 1 - 2 * (i * i + k * k), 2 * (j * k - i * w), y],
        [2 * (i * k - j * w), 2 * (j * k + i * w), 1 - 2 * (i * i + j * j), z],
        [0.0, 0.0, 0.0, 1.0],
    ]
    product: Floats = T @ np.array(motion)
    return product


def step_of(T: Floats) -> Floats:
    """The step that `stepped` takes from the identity to this pose, if it turns less than half a circle."""
    axis = np.array([T[2, 1] - T[1, 2], T[0, 2] - T[2, 0], T[1, 0] - T[0, 1]]) / 2
    sine = math.hypot(*axis) + 1e-300
    return np.concatenate([T[:3, 3], axis * (math.atan2(sine, (T[0, 0] + T[1, 1] + T[2, 2] - 1) / 2) / sine)])


def inverse(T: Floats) -> Floats:
    """Of one rigid transform."""
    back = np.eye(4)
    back[:3, :3], back[:3, 3] = T[:3, :3].T, -T[:3, 3] @ T[:3, :3]
    return back


def adjoint(T_a_b: Floats) -> Floats:
    """(6, 6): turns a step in frame b into the same motion as a step in frame a."""
    matrix, R = np.zeros((6, 6)), T_a_b[:3, :3]
    matrix[:3, :3] = matrix[3:, 3:] = R
    matrix[:3, 3:] = skew(T_a_b[:3, 3]) @ R
    return matrix
