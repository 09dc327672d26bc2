"""Shares the time budget among the scenarios.

Every scenario first gets an equal share of part of the budget. When that share is ample, as it is by default, no
answer is hurried and the work is done. Otherwise the rest goes to the hurried answers, the most doubtful first.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

from io_schema.predictions import Prediction

FIRST_PASS_SHARE = 0.8  # of the time that is left after start-up; the rest covers overruns and second tries
RETRY_GROWTH = 3.0  # a second try starts over, so it gets this many times what the first took, or it is wasted
MIN_RETRY_GROWTH = 1.5  # with less than this left, a second try would end as the first did


class Attempt(NamedTuple):
    prediction: Prediction
    seconds: float
    hurried: bool = False


class Schedule:
    """Calls `attempt(index, time_limit_s)` from a pool of threads until all is done, or until `deadline`."""

    def __init__(self, attempt: Callable[[int, float], Attempt], workers: int, deadline: float, stop: Event) -> None:
        self._attempt = attempt
        self._workers = workers
        self._deadline = deadline  # on the clock of `time.monotonic`
        self._stop = stop
        self._hurried: dict[int, Attempt] = {}

    def run(self, count: int) -> None:
        now = time.monotonic()
        self._run_pass(range(count), now + FIRST_PASS_SHARE * (self._deadline - now))
        while self._hurried and not self._stop.is_set():
            doubtful = [index for index, last in self._hurried.items() if last.prediction.status != "confident"]
            self._run_pass(sorted(doubtful or self._hurried, key=self._trust), self._deadline)

    def _trust(self, index: int) -> float:
        return self._hurried[index].prediction.hypotheses[0].probability

    def _run_pass(self, indices: Iterable[int], end: float) -> None:
        queue = deque(indices)
        with ThreadPoolExecutor(self._workers) as pool:
            for worker in [pool.submit(self._work, queue, end) for _ in range(self._workers)]:
                worker.result()

    def _work(self, queue: deque[int], end: float) -> None:
        while not self._stop.is_set():
            try:
                index = queue.popleft()
            except IndexError:
                return
            now = time.monotonic()
            left_s = self._deadline - now
            limit_s = max(end - now, 0.0) * min(self._workers / (len(queue) + 1), 1.0)
            if last := self._hurried.pop(index, None):
                if left_s < MIN_RETRY_GROWTH * last.seconds:
                    continue
                limit_s = min(max(limit_s, RETRY_GROWTH * last.seconds), left_s)
            attempt = self._attempt(index, limit_s)
            if attempt.hurried:
                self._hurried[index] = attempt
