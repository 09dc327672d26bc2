"""One robust point-to-plane step. A step is three translations, then three rotations about the sensor."""

import math

from solver.arrays import Floats
from solver.sweep.alignment.matching import FLAT_NOISES, Matches, Noise, residual_m, variance
from solver.sweep.kernels.jit import inline, kernel
from solver.sweep.kernels.vectors import Vector, cross, dot, length, minus, plus, position, put, rotated, row, times
from solver.sweep.maps.patches import Surface

_Row = tuple[float, float, float, float, float, float, float]
ROBUST_SIGMAS = 3.5  # a residual this large has a quarter of the weight
_TILT_SIGMAS = 3.5
_SHAPELESS_RAD = 0.1  # so rough a patch is a thing in its own right, not a tilted piece of floor
_SLIDE_M = 0.025  # a Jacobian is small if an error the size of the map's noise would slide the pose further than this


@inline
def _vote(
    normal: Vector, turn: Vector, beam: Vector, tilt_rad: float, lever: float, weak: Floats
) -> tuple[Vector, Vector]:
    """A plane's say in the step: its Jacobian, with small components along each weak direction played down.

    Otherwise a thousand floor patches, each a little tilted by noise, would outvote the one post that fixes a road's
    axis, and a millimetre of error in a tunnel's wall would slide the pose by centimetres. `weak` holds each direction
    as a step, followed by its dual.
    """
    for k in range(len(weak)):
        jacobian = dot(normal, row(weak[k], 0)) + dot(turn, row(weak[k], 1))
        moved = length(plus(row(weak[k], 0), cross(row(weak[k], 1), beam)))
        if abs(jacobian) > _TILT_SIGMAS * tilt_rad * moved or tilt_rad > _SHAPELESS_RAD:
            jacobian *= (lever * moved) ** 2 / ((lever * moved) ** 2 + jacobian**2)
        normal, turn = minus(normal, times(row(weak[k], 2), jacobian)), minus(turn, times(row(weak[k], 3), jacobian))
    return normal, turn


@inline
def weight_of(
    surface: Surface, noise: Noise, thickness_m: float, normal: Vector, beam: Vector, residual: float
) -> tuple[float, float]:
    """A return's weight in the step, and how well it fits, from 0 to 1."""
    spread = variance(noise, thickness_m, normal, beam)
    rough_m = max(thickness_m - FLAT_NOISES * surface.noise_m, 0.0) * noise.distrust
    weight = spread**2 / ((spread + (residual / ROBUST_SIGMAS) ** 2) ** 2 * (spread + rough_m**2))
    return weight, weight * spread


@inline
def _add(sums: _Row, factor: float, terms: _Row) -> _Row:
    left = plus(sums[:3], times(terms[:3], factor))
    return left + plus(sums[3:6], times(terms[3:6], factor)) + (sums[6] + terms[6] * factor,)


@kernel
def accumulate(
    surface: Surface, points: Floats, T: Floats, matches: Matches, noise: Noise, weak: Floats, system: Floats
) -> float:
    """Writes the normal equations as a 6 x 7 matrix, and returns the share of the points that fit."""
    zero = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    x = y = z = about_x = about_y = about_z = zero  # rows as tuples stay in registers
    fitting, lever = 0.0, min(surface.noise_m / _SLIDE_M, 0.5)
    for i in range(len(points)):
        if matches.thickness_m[i] == math.inf:
            continue
        beam, normal = rotated(T, row(points, i)), row(matches.normal, i)
        residual = residual_m(matches, i, plus(beam, position(T)))
        weight, fit = weight_of(surface, noise, matches.thickness_m[i], normal, beam, residual)
        turn = cross(beam, normal)
        push, twist = _vote(normal, turn, beam, matches.tilt_rad[i], lever, weak)
        push, twist, terms = times(push, weight), times(twist, weight), normal + turn + (-residual,)
        x, y, z = _add(x, push[0], terms), _add(y, push[1], terms), _add(z, push[2], terms)
        about_x, about_y = _add(about_x, twist[0], terms), _add(about_y, twist[1], terms)
        about_z = _add(about_z, twist[2], terms)
        fitting += fit
    for a, sums in enumerate((x, y, z, about_x, about_y, about_z)):
        for b in range(7):
            system[a, b] = sums[b]
    return fitting / len(points)


@kernel
def take_step(system: Floats, damping_m: float, reach_m: float, T: Floats) -> float:
    """Solves the system in place and moves the pose. Returns how far that moved a point at `reach_m`.

    A prior of `damping_m` keeps the pose still in directions that nothing constrains.
    """
    for a in range(6):
        system[a, a] += (1.0 if a < 3 else reach_m**2) / damping_m**2
    for a in range(6):
        for other in range(6):
            factor = system[other, a] / system[a, a] if other != a else 0.0
            for b in range(7):
                system[other, b] -= factor * system[a, b]
    shift = (system[0, 6] / system[0, 0], system[1, 6] / system[1, 1], system[2, 6] / system[2, 2])
    half = (system[3, 6] / system[3, 3] / 2, system[4, 6] / system[4, 4] / 2, system[5, 6] / system[5, 5] / 2)
    for axis in range(3):  # Cayley's map: an exact rotation without trigonometry
        column = row(T.T, axis)
        swing = cross(half, column)
        put(T.T, axis, plus(column, times(plus(swing, cross(half, swing)), 2 / (1 + dot(half, half)))))
        T[axis, 3] += shift[axis]
    return length(shift) + 2 * length(half) * reach_m
