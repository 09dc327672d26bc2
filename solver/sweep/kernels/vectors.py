"""3-vectors as tuples, which live in registers, and the plane through a handful of points."""

import math

from solver.arrays import Array
from solver.sweep.kernels.jit import inline

Vector = tuple[float, float, float]
Cell = tuple[int, int, int]
Symmetric = tuple[Vector, Vector, Vector]

MOMENTS = 10  # count; sums of x, y, z; sums of xx, xy, xz, yy, yz, zz


@inline
def row(array: Array, i: int) -> Vector:
    return array[i, 0] * 1.0, array[i, 1] * 1.0, array[i, 2] * 1.0


@inline
def put(array: Array, i: int, a: Vector) -> None:
    array[i, 0], array[i, 1], array[i, 2] = a


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    return times(a, 1.0 / max(length(a), 1e-150))


@inline
def rotated(T: Array, a: Vector) -> Vector:
    return dot(row(T, 0), a), dot(row(T, 1), a), dot(row(T, 2), a)


@inline
def position(T: Array) -> Vector:
    return T[0, 3], T[1, 3], T[2, 3]


@inline
def cell_of(a: Vector) -> Cell:
    return math.floor(a[0]), math.floor(a[1]), math.floor(a[2])


@inline
def corner_of(cell: Cell) -> Vector:
    return cell[0] * 1.0, cell[1] * 1.0, cell[2] * 1.0


@inline
def add_moments(moments: Array, i: int, a: Vector) -> None:
    x, y, z = a
    terms = (1.0, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z)
    for k in range(MOMENTS):
        moments[i, k] += terms[k]


@inline
def _apply(m: Symmetric, a: Vector) -> Vector:
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inline
def fit_plane(moments: Array, i: int) -> tuple[Vector, Vector, float, float]:
    """Centroid, unit normal, and standard deviations along the normal and along the plane's narrow side."""
    share = 1.0 / moments[i, 0]
    x, y, z = moments[i, 1] * share, moments[i, 2] * share, moments[i, 3] * share
    xy, xz, yz = moments[i, 5] * share - x * y, moments[i, 6] * share - x * z, moments[i, 8] * share - y * z
    scatter = (
        (moments[i, 4] * share - x * x, xy, xz),
        (xy, moments[i, 7] * share - y * y, yz),
        (xz, yz, moments[i, 9] * share - z * z),
    )
    # The adjugate's largest eigenvector is the scatter's smallest, so a few powers of it find the normal.
    adjugate = (cross(scatter[1], scatter[2]), cross(scatter[2], scatter[0]), cross(scatter[0], scatter[1]))
    start = adjugate[0] if adjugate[0][0] > adjugate[1][1] else adjugate[1]
    start = adjugate[2] if adjugate[2][2] > max(adjugate[0][0], adjugate[1][1]) else start
    normal = unit(_apply(adjugate, _apply(adjugate, _apply(adjugate, start))))
    thin = max(dot(normal, _apply(scatter, normal)), 0.0)
    wide_sum = scatter[0][0] + scatter[1][1] + scatter[2][2] - thin
    wide_product = adjugate[0][0] + adjugate[1][1] + adjugate[2][2] - thin * wide_sum
    narrow = 0.5 * (wide_sum - math.sqrt(max(wide_sum * wide_sum - 4.0 * wide_product, 0.0)))
    return (x, y, z), normal, math.sqrt(thin), math.sqrt(max(narrow, 0.0))
