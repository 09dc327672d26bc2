"""Gravity's direction from an accelerometer, while its readings are steady."""

import math
from collections import deque
from typing import Any

import numpy as np

from io_schema.recordings.messages import Floats

READING_EVERY_NS = 23_000_000  # faster readings are not decoded; no motor or mains hum falls in step with this
WINDOW_NS = 500_000_000
STEADY_DEG = 3.0  # between the window's halves; the robot is otherwise braking, swinging or tipping


class Gravity:
    """It goes by the times of recording, since an IMU often stamps by a clock of its own."""

    def __init__(self, R_base_imu: Floats) -> None:
        self._R_base_imu = R_base_imu
        self._readings = deque[tuple[int, float, float, float]](maxlen=WINDOW_NS // READING_EVERY_NS)

    def wants(self, recorded_ns: int) -> bool:
        return not self._readings or abs(recorded_ns - self._readings[-1][0]) >= READING_EVERY_NS

    def add(self, recorded_ns: int, message: Any) -> None:
        """Takes a sensor_msgs/Imu, in any unit: Livox's is g."""
        force = message.linear_acceleration
        self._readings.append((recorded_ns, force.x, force.y, force.z))

    def in_base(self, recorded_ns: int) -> Floats | None:
        forces = [force for when_ns, *force in self._readings if abs(recorded_ns - when_ns) < WINDOW_NS]
        if len(forces) < 2:
            return None
        half = len(forces) // 2
        early, late = ([sum(axis) for axis in zip(*part, strict=True)] for part in (forces[:half], forces[half:]))
        along = sum(a * b for a, b in zip(early, late, strict=True))
        if not along > math.cos(math.radians(STEADY_DEG)) * math.hypot(*early) * math.hypot(*late):
            return None
        return np.asarray(self._R_base_imu @ [-(a + b) / len(forces) for a, b in zip(early, late, strict=True)])
