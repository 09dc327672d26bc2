"""When each point of a sweep was taken, whatever its driver's convention.

| driver | field | value |
|---|---|---|
| Ouster | `t` | nanoseconds after the stamp |
| Velodyne | `time` | seconds after the stamp; negative if the stamp is the sweep's end |
| Hesai, RoboSense | `timestamp` | seconds since 1970 |
| Livox | `timestamp`, `offset_time` | nanoseconds since 1970, or after the stamp |

Forks of the drivers mix these up, so the name only finds the field. Its values tell the unit and the clock.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "timestamps", "offset_time", "time_offset")
UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
SHORTEST_SWEEP_S, LONGEST_SWEEP_S = 0.005, 0.6  # less than a factor of 1,000 apart, so at most one unit fits
LEAST_STEPS = 20  # of the field's type within a sweep; float32 seconds since 1970 have none
SAMPLES = 24
_SPREAD = np.arange(SAMPLES) * (1 + 5**0.5) / 2 % 1  # in step with no number of beams or columns


def time_field(names: Iterable[str]) -> str | None:
    """The one of a cloud's fields that holds the points' times."""
    return next((name for name in names if name.lower() in TIME_FIELDS), None)


def point_times_s(values: NDArray[Any], stamp_s: float | None = None) -> NDArray[np.float32] | None:
    """The values of that field as seconds after the stamp or, without a stamp, after the middle of the sweep.

    Times on another clock than the stamp's are taken to begin at the stamp. None if they are not those of one sweep.
    """
    sample = values[(_SPREAD * len(values)).astype(np.intp)].tolist() if len(values) else []
    stated = [value for value in sample if value and math.isfinite(value)]  # a beam with no return may have time 0
    if not stated:
        return None
    first, last = min(stated), max(stated)
    unit_s = next((unit for unit in UNITS_S if SHORTEST_SWEEP_S < (last - first) * unit < LONGEST_SWEEP_S), None)
    if unit_s is None or (
        values.dtype.kind == "f" and last - first < LEAST_STEPS * np.spacing(values.dtype.type(last))
    ):
        return None
    is_relative = max(-first, last) * unit_s < LONGEST_SWEEP_S
    if stamp_s is not None and is_relative:
        return values if values.dtype == np.float32 and unit_s == 1 else np.multiply(values, unit_s, dtype=np.float32)
    if stamp_s is not None and abs(first * unit_s - stamp_s) < LONGEST_SWEEP_S:
        origin = stamp_s / unit_s
    else:
        in_sweep = values[np.abs(values - float(first)) * unit_s < LONGEST_SWEEP_S]
        origin = float(in_sweep.min()) + (float(np.ptp(in_sweep)) / 2 if stamp_s is None else 0)
    times_s = np.empty(len(values), np.float32)
    np.subtract(values, origin, out=times_s, dtype=np.float64, casting="same_kind")
    times_s *= unit_s
    times_s[times_s < -2 * LONGEST_SWEEP_S] = 0
    return times_s
