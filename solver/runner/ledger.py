"""Keeps a run's answers as they come in, and writes them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NamedTuple

from io_schema.files import write_atomically
from io_schema.layout import Scenario
from io_schema.outputs import OutputPaths
from io_schema.predictions import encode_prediction, write_encoded_predictions
from io_schema.submission import encode_guesses
from solver.runner.answers import failed
from solver.runner.schedule import Attempt

NOT_REACHED = "not reached: the run stopped before this scenario was solved"


class _Entry(NamedTuple):
    """An answer as the files hold it. It is encoded once, so that a save only joins bytes."""

    status: str
    prediction: bytes
    guesses: bytes
    hurried: bool


class Tally(NamedTuple):
    statuses: dict[str, int]
    hurried: int
    not_reached: int
    scenario_seconds: dict[str, float]
    stage_seconds: dict[str, float]


class Ledger:
    """Workers call `enter` while another thread calls `save`."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._lock = Lock()
        self._entries = [_encode(Attempt(failed(scenario.id, NOT_REACHED), 0.0)) for scenario in scenarios]
        self._scenario_seconds: dict[str, float] = defaultdict(float)
        self._stage_seconds: dict[str, float] = defaultdict(float)
        self._reached: set[int] = set()

    @property
    def reached(self) -> int:
        return len(self._reached)

    def enter(self, index: int, attempt: Attempt, stage_seconds: Mapping[str, float]) -> None:
        entry = _encode(attempt)
        with self._lock:
            if entry.guesses or index not in self._reached:  # a second try that fails leaves the first answer
                self._entries[index] = entry
            self._reached.add(index)
            self._scenario_seconds[attempt.prediction.scenario_id] += attempt.seconds
            for stage, seconds in stage_seconds.items():
                self._stage_seconds[stage] += seconds

    def save(self, paths: OutputPaths) -> Tally:
        with self._lock:
            entries = list(self._entries)
            tally = Tally(
                statuses=dict(Counter(entry.status for entry in entries)),
                hurried=sum(entry.hurried for entry in entries),
                not_reached=len(entries) - self.reached,
                scenario_seconds=dict(sorted(self._scenario_seconds.items())),
                stage_seconds=dict(self._stage_seconds),
            )
        write_atomically(paths.submission, b"".join(entry.guesses for entry in entries))
        write_encoded_predictions(paths.predictions, (entry.prediction for entry in entries))
        return tally


def _encode(attempt: Attempt) -> _Entry:
    prediction = attempt.prediction
    return _Entry(prediction.status, encode_prediction(prediction), encode_guesses(prediction), attempt.hurried)
