"""Time by stage, and the deadline of one scan."""

import math
import time

_WORK_SHARE = 0.8  # of a time limit; the rest is for turning what has been found into an answer


class Stopwatch:
    def __init__(self, time_limit_s: float | None) -> None:
        self._began = self._last = time.perf_counter()
        self.deadline = math.inf if time_limit_s is None else self._began + _WORK_SHARE * time_limit_s
        self.seconds: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        """Charges the time since the last lap to this stage."""
        now = time.perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._last
        self._last = now

    @property
    def late(self) -> bool:
        return time.perf_counter() > self.deadline

    def has_time_for(self, share: float) -> bool:
        """For a step that takes this share of the time so far. If not, it is late from now on."""
        now = time.perf_counter()
        if now + share * (now - self._began) > self.deadline:
            self.deadline = -math.inf
        return not self.late
