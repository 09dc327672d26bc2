"""Time by stage, and the deadline of one scan."""

import math
import time


class Stopwatch:
    def __init__(self, time_limit_s: float | None) -> None:
        self._last = time.perf_counter()
        self.deadline = math.inf if time_limit_s is None else self._last + time_limit_s
        self.seconds: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Charges the time since the last lap to this stage."""
        now = time.perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._last
        self._last = now

    @property
    def late(self) -> bool:
        return time.perf_counter() > self.deadline
