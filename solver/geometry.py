"""Rigid transforms, and the vertical that a set of surface normals implies."""

import numpy as np

from solver.arrays import Floats

UP = np.array([0.0, 0.0, 1.0])
_WIDEST_TILT_RAD = np.radians(45)  # past this, a wall is as good a floor as the floor
_WALL_TOLERANCES_RAD = np.radians([10, 5, 2.5, 2.5])
_FLOOR_TOLERANCE_RAD = np.radians(5)
_FLOOR_VOTE = 0.02  # floors may slope, so they count only where walls leave the vertical open
_FLOOR_TRIALS = 64
_RIGID_TOLERANCE = 0.05
_PLUMB_BY_CHANCE = 0.005  # of all surfaces
_EVEN_SHARE = 0.6  # of the roughly level surfaces; ground less even than this says nothing of the vertical
_SQUARE_RAD = np.radians(1.2)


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


def squarest_first(normals: Floats, verticals: list[Floats]) -> list[Floats]:
    """Sorted by the surfaces that each makes plumb or level. If walls bear out the first, a slope cannot unseat it."""
    lean = np.abs(normals @ np.transpose(verticals))
    plumb, level = (lean < _SQUARE_RAD).sum(axis=0), (lean > np.cos(_SQUARE_RAD)).sum(axis=0)
    if plumb[0] == plumb.max() > _PLUMB_BY_CHANCE * len(normals):
        return verticals
    even = level > _EVEN_SHARE * (lean > np.cos(_WALL_TOLERANCES_RAD[0])).sum(axis=0)
    square = np.maximum(plumb + level * even - _PLUMB_BY_CHANCE * len(normals), 0)
    return [verticals[i] for i in np.argsort(-square, kind="stable")]


def likely_verticals(normals: Floats, given: Floats, apart_rad: float) -> list[Floats]:
    """The given vertical, the one along which walls stand, and the floor's normal, where each is new."""
    floor = _floor_normal(normals, given)
    verticals = [given]
    for candidate in (_along_walls(normals, floor), floor):
        if all(angle_between(candidate, known) > apart_rad for known in verticals):
            verticals.append(candidate)
    return verticals


def _floor_normal(normals: Floats, roughly: Floats) -> Floats:
    """The commonest normal within 45 degrees of `roughly`."""
    lean = normals @ roughly
    floors = (normals * np.sign(lean)[:, None])[np.abs(lean) > np.cos(_WIDEST_TILT_RAD)]
    if len(floors) == 0:
        return roughly
    alike = floors[:: len(floors) // _FLOOR_TRIALS + 1] @ floors.T > np.cos(_FLOOR_TOLERANCE_RAD)
    total: Floats = floors[alike[alike.sum(axis=1).argmax()]].sum(axis=0)
    return total / np.linalg.norm(total)


def _along_walls(normals: Floats, floor: Floats) -> Floats:
    up = floor
    for tolerance_rad in _WALL_TOLERANCES_RAD:
        walls = normals[np.abs(normals @ up) < tolerance_rad]
        axis = np.linalg.eigh(walls.T @ walls - (_FLOOR_VOTE * len(walls) + 0.5) * np.outer(floor, floor))[1][:, 0]
        up = axis if axis @ up > 0 else -axis
    return up
