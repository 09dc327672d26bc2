"""How large a map this machine can prepare in the time that is left.

On a large map, preparing takes longer than all the scans, so hurrying them cannot save a short budget. Most of its time
grows with the index's size, so a smaller memory budget for the map, which thins it, is also a quicker one.
"""

import math
import time

import numpy as np

MAP_SHARE = 0.35  # of the time that is left; the rest is for reading the map, for the scans, and for a wrong estimate
AMPLE_S_PER_POINT = 1e-6  # ten times what preparing takes; with this much time the map is never thinned for it
YARDSTICK_S = 0.02  # several time slices, so that other load on the core shows
INDEX_BYTES_PER_ADDITION = 0.5  # measured: `sweep` builds 180 MB a second where `np.cumsum` takes 2.8 ns a number


def map_bytes_in_time(point_count: int, left_s: float) -> float:
    if left_s > AMPLE_S_PER_POINT * point_count:
        return math.inf
    return MAP_SHARE * left_s * INDEX_BYTES_PER_ADDITION * _additions_per_second()


def _additions_per_second() -> float:
    numbers, additions, began = np.ones(1 << 14), 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - began) < YARDSTICK_S or not additions:
        additions += len(np.cumsum(numbers))
    return additions / elapsed_s
