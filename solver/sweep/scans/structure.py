"""What a sweep shows of its own surroundings: the normals of its flat parts, and the sensor's height."""

import math
from functools import cache

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.sweep.kernels.cells import group
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import MOMENTS, add_moments, fit_plane, put, row

PLANE_CELL_VOXELS = 4
_PLANE_POINTS = 7
_PLANE_THICKNESS, _PLANE_WIDTH = 0.04, 0.16  # standard deviations, as shares of the cell
HEIGHT_RANGE_M = (0.1, 2.6)  # of a LiDAR on a robot, a person or a car
_SECTORS, _RINGS = 16, 3
_GROUND_TOLERANCE_M = 0.08
_GROUND_SLOPE = 0.35
_GROUND_SUPPORT = 7  # of the sectors and rings
_GROUND_TRIALS = 96
_TABLE_REACH_M = 4.0  # a level surface seen only this close may be furniture, with the ground below it


def flat_parts(points: Floats, voxel_m: float) -> tuple[Floats, Floats]:
    """Their centres and normals."""
    cell_m = PLANE_CELL_VOXELS * voxel_m
    labels, cells = group(points, cell_m)
    centres, normals = np.empty((2, cells.used[0], 3))
    count = _fit_flat_cells(points, labels, cell_m, np.zeros((len(normals), MOMENTS)), centres, normals)
    return centres[:count], normals[:count]


@kernel
def _fit_flat_cells(
    points: Floats, labels: Ints, cell_m: float, moments: Floats, centres: Floats, normals: Floats
) -> int:
    for i in range(len(points)):
        add_moments(moments, labels[i], row(points, i))
    count = 0
    for cell in range(len(moments)):
        if moments[cell, 0] >= _PLANE_POINTS:
            centre, normal, thickness, width = fit_plane(moments, cell)
            put(centres, count, centre)
            put(normals, count, normal)
            count += thickness < _PLANE_THICKNESS * cell_m + 0.01 and width > max(_PLANE_WIDTH * cell_m, 3 * thickness)
    return count


def sensor_heights(points: Floats, upright: Bools) -> tuple[float, float]:
    """The least and greatest height of the sensor over the ground. They are equal where the ground is in view."""
    lowest = np.full((_SECTORS * _RINGS, 4), np.inf)
    _lowest_by_sector(points, upright, lowest)
    lowest = lowest[np.isfinite(lowest[:, 2])]
    if len(lowest) == 0:
        return HEIGHT_RANGE_M
    flat = lowest[lowest[:, 3] == 0]
    if len(flat) >= _GROUND_SUPPORT:
        basis = np.column_stack([flat[:, :2], np.ones(len(flat))])
        trios = _trios(len(flat))
        trios = trios[np.abs(np.linalg.det(basis[trios])) > 0.1]
        planes = np.linalg.solve(basis[trios], flat[trios, 2:3])[..., 0]
        planes = planes[np.hypot(planes[:, 0], planes[:, 1]) < _GROUND_SLOPE]
        over = lowest[:, 2] - planes[:, :2] @ lowest[:, :2].T - planes[:, 2:]
        on = (np.abs(over) < _GROUND_TOLERANCE_M) & (lowest[:, 3] == 0)
        support = on.sum(axis=1) - (over < -2 * _GROUND_TOLERANCE_M).sum(axis=1)  # nothing lies under the ground
        if len(support) and support.max() >= _GROUND_SUPPORT:
            height_m = float(-planes[support.argmax(), 2])
            beyond = np.hypot(*lowest[on[support.argmax()], :2].T) > _TABLE_REACH_M
            if height_m > 0:
                return height_m, height_m if beyond.sum() >= _GROUND_SUPPORT else max(height_m, HEIGHT_RANGE_M[1])
    least_m = float(np.clip(-np.median(lowest[:, 2]) - _GROUND_TOLERANCE_M, HEIGHT_RANGE_M[0], 1.0))
    return least_m, HEIGHT_RANGE_M[1]


@cache
def _trios(count: int) -> Ints:
    return np.random.default_rng(0).integers(count, size=(_GROUND_TRIALS, 3))


@kernel
def _lowest_by_sector(points: Floats, upright: Bools, lowest: Floats) -> None:
    """In each sector and ring near the sensor: x, y, z of the lowest return, and 1 if it is upright."""
    steepest, depth_m, below = 0.0, 0.0, 0
    for i in range(len(points)):
        x, y, z = row(points, i)
        steepest = max(steepest, -z * abs(z) / (x * x + y * y + 1e-9))
        if z < 0 and not upright[i]:
            depth_m, below = depth_m - z, below + 1
    nearest_m = max(depth_m / max(below, 1), 1.0) / math.sqrt(steepest + 1e-4)  # where the lowest beam meets the ground
    ring_m = max(1.5 * nearest_m, _TABLE_REACH_M)
    for i in range(len(points)):
        x, y, z = row(points, i)
        if z < 0 and x * x + y * y < (_RINGS * ring_m) ** 2:
            sector = int((math.atan2(y, x) / math.tau + 0.5) * _SECTORS) % _SECTORS
            place = sector * _RINGS + min(int(math.sqrt(x * x + y * y) / ring_m), _RINGS - 1)
            if z < lowest[place, 2]:
                put(lowest, place, (x, y, z))
                lowest[place, 3] = upright[i]
