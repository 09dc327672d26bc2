"""Chooses the returns to polish on.

Thinning by voxel favours the returns that noise carried into a voxel of their own. These choices are blind to noise.
"""

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.sweep.alignment.matching import Matches
from solver.sweep.kernels.cells import scramble
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import cross, dot, rotated, row

_NEIGHBOURS = 8  # on either side
_STRONG_JACOBIAN = 0.6


def scattered(returns: Floats, count: int) -> Ints:
    """Indices of about `count` returns, ascending, and far ones by preference."""
    if len(returns) <= 1.2 * count:
        return np.arange(len(returns))
    ranges_m = np.linalg.norm(returns[:: len(returns) // 256 + 1], axis=1)
    sure_m = ranges_m.mean() * len(returns) / count  # the range from which every return is kept
    for _ in range(2):
        sure_m *= np.minimum(ranges_m / sure_m, 1).mean() * len(returns) / count
    chosen = np.empty(len(returns), np.int64)
    return chosen[: _keep_by_range(returns, float(sure_m), chosen)]


def informative(returns: Floats, chosen: Ints, T: Floats, matches: Matches, step: Floats) -> Ints:
    """The chosen returns with a large Jacobian along `step`, and those recorded next to them."""
    taken = np.zeros(len(returns), bool)
    _take_informative(returns, chosen, T, matches, step.reshape(2, 3), taken)
    return np.flatnonzero(taken)


@kernel
def _keep_by_range(returns: Floats, sure_m: float, chosen: Ints) -> int:
    count = 0
    for i in range(len(returns)):
        point, chosen[count] = row(returns, i), i
        count += (scramble(i) * 2.0**-31 * sure_m) ** 2 < dot(point, point)
    return count


@kernel
def _take_informative(returns: Floats, chosen: Ints, T: Floats, matches: Matches, step: Floats, taken: Bools) -> None:
    for k, i in enumerate(chosen):
        normal = row(matches.normal, k)
        jacobian = dot(normal, row(step, 0)) + dot(cross(rotated(T, row(returns, i)), normal), row(step, 1))
        if abs(jacobian) > _STRONG_JACOBIAN and matches.thickness_m[k] < np.inf:
            for neighbour in range(max(i - _NEIGHBOURS, 0), min(i + _NEIGHBOURS + 1, len(returns))):
                taken[neighbour] = True
