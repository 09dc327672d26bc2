"""Drops poses that merely repeat a better one."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.sweep.kernels.jit import kernel
from solver.sweep.kernels.vectors import dot, minus, position, row


def distinct(T: Floats, radius_m: float, angle_rad: float, most: int, sure: int = 0, limit: int = 0) -> Ints:
    """Indices of the poses, given best first, that have no better one nearby.

    It stops at `most`, unless it is still among the first `sure` poses; then it goes on up to `limit`.
    """
    kept = np.empty(max(most, limit), np.int64)
    return kept[: _keep_distinct(np.ascontiguousarray(T), radius_m, 1 + 2 * np.cos(angle_rad), most, sure, kept)]


@kernel
def _keep_distinct(T: Floats, radius_m: float, least_trace: float, most: int, sure: int, kept: Ints) -> int:
    count = 0
    for i in range(len(T)):
        if count == len(kept) or (count >= most and i >= sure):
            break
        for j in kept[:count]:
            apart = minus(position(T[i]), position(T[j]))
            if dot(apart, apart) < radius_m**2:
                a, b = T[i], T[j]
                if dot(row(a, 0), row(b, 0)) + dot(row(a, 1), row(b, 1)) + dot(row(a, 2), row(b, 2)) > least_trace:
                    break
        else:
            kept[count] = i
            count += 1
    return count
