"""Which way is up, in a map or a sweep, judged by its surfaces."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import angle_between

_WIDEST_TILT_RAD = np.radians(45)  # past this, a wall is as good a floor as the floor
_WALL_TOLERANCES_RAD = np.radians([10, 5, 2.5, 2.5])
_ALIKE_RAD = np.radians(5)  # normals this close belong to parallel surfaces
_FLOOR_VOTE = 0.02  # floors may slope, so they count only where walls leave the vertical open
_PLUMB_BY_CHANCE = 0.005  # of all surfaces
_EVEN_SHARE = 0.6  # of the roughly level surfaces; ground less even than this says nothing of the vertical
_SQUARE_RAD = np.radians(1.2)
SECOND_THOUGHT = 0.02  # the odds that what a file says of the vertical is wrong, though its surfaces allow it


class Vertical(NamedTuple):
    up: Floats  # (3,) a unit vector
    odds: float  # against the likeliest


def leaning_verticals(normals: Floats, given: Floats) -> list[Floats]:
    """The given vertical, the one along which walls stand, and the floor's normal: the squarest first."""
    floor = _commonest(normals[np.abs(normals @ given) > np.cos(_WIDEST_TILT_RAD)], given)
    verticals = [given]
    for candidate in (_along_walls(normals, floor), floor):
        if all(angle_between(candidate, known) > _SQUARE_RAD / 2 for known in verticals):
            verticals.append(candidate)
    lean = np.abs(normals @ np.transpose(verticals))
    plumb, level = (lean < _SQUARE_RAD).sum(axis=0), (lean > np.cos(_SQUARE_RAD)).sum(axis=0)
    if angle_between(floor, given) < _SQUARE_RAD / 2 or plumb[0] == plumb.max() > _PLUMB_BY_CHANCE * len(normals):
        return verticals  # the floor bears it out, or the walls do
    even = level > _EVEN_SHARE * (lean > np.cos(_WALL_TOLERANCES_RAD[0])).sum(axis=0)
    square = np.maximum(plumb + level * even - _PLUMB_BY_CHANCE * len(normals), 0)
    return [verticals[i] for i in np.argsort(-square, kind="stable")]


def any_verticals(points: Floats, normals: Floats, given: Floats) -> list[Vertical]:
    """Every direction that may be up, the likeliest first. `normals` are those of the flat surfaces at `points`.

    Places are wider than they are tall, their largest surfaces are level, and in the open, things stand above those.
    """
    near, *others = leaning_verticals(normals, given)
    axes = [near]
    for axis in _main_axes(normals):
        if all(abs(axis @ known) < np.cos(2 * _ALIKE_RAD) for known in axes):
            axes.append(_along_walls(normals, axis))
    candidates = []
    for axis in axes:
        lean, heights = np.abs(normals @ axis), points @ axis
        level, plumb = lean > np.cos(2 * _ALIKE_RAD), lean < 2 * _ALIKE_RAD
        odds = (level.sum() + 0.1 * plumb.sum() + 1) * (np.mean(level | plumb) + 0.01) ** 2 if len(lean) else 1.0
        above = 0.0
        if len(lean):
            odds /= np.subtract(*np.quantile(heights, [0.95, 0.05])) + 0.05 * points.std(axis=0).max() + 1e-9
        if level.any() and not level.all():
            above = (heights[~level].mean() - heights[level].mean()) / (heights[~level].std() + 1e-9)
        for sign in (1, -1):
            trust = np.interp(
                angle_between(sign * axis, given), np.radians([20, 21, 45, 60]), [1 / SECOND_THOUGHT, 3, 3, 1]
            )
            candidates.append(Vertical(sign * axis, odds**2 * trust / (1 + np.exp(-np.clip(2 * sign * above, -2, 2)))))
    candidates += [
        Vertical(up, candidates[0].odds * 2 * SECOND_THOUGHT)
        for up in others
        if angle_between(up, near) > _ALIKE_RAD / 2
    ]
    candidates.sort(key=lambda each: -each.odds)
    return [Vertical(up, odds / candidates[0].odds) for up, odds in candidates]


def _main_axes(normals: Floats) -> list[Floats]:
    """The two commonest normals, and the direction square to both."""
    first = _commonest(normals, np.array([0.0, 0.0, 1.0]))
    across = np.linalg.svd(first[None])[2][1]
    second = _commonest(normals[np.abs(normals @ first) < np.cos(_WIDEST_TILT_RAD)], across)
    third = np.cross(first, second)
    return [first, second, third / np.linalg.norm(third)]


def _commonest(normals: Floats, roughly: Floats) -> Floats:
    """The commonest of these normals, on the side of `roughly`, which stands in if there are none."""
    if len(normals) == 0:
        return roughly
    cosines = normals[:: len(normals) // 64 + 1] @ normals.T
    alike = np.abs(cosines) > np.cos(_ALIKE_RAD)
    best = alike.sum(axis=1).argmax()
    total: Floats = np.sign(cosines[best, alike[best]]) @ normals[alike[best]]
    return total / np.copysign(np.linalg.norm(total), total @ roughly)


def _along_walls(normals: Floats, floor: Floats) -> Floats:
    up = floor
    for tolerance_rad in _WALL_TOLERANCES_RAD:
        walls = normals[np.abs(normals @ up) < tolerance_rad]
        axis = np.linalg.eigh(walls.T @ walls - (_FLOOR_VOTE * len(walls) + 0.5) * np.outer(floor, floor))[1][:, 0]
        up = axis if axis @ up > 0 else -axis
    return up
