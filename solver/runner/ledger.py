"""Keeps one track's answers as they come in, ready to be written."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NamedTuple

from io_schema.layout import Scenario
from io_schema.predictions import encode_prediction, join_predictions
from io_schema.submission import encode_guesses
from io_schema.tables import format_ids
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
    """The ledger at one moment."""

    submission: bytes
    predictions: bytes
    statuses: dict[str, int]
    hurried: int
    scenario_seconds: dict[str, float]
    stage_seconds: dict[str, float]


class Ledger:
    """Workers call `enter` while another thread calls `tally`."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._lock = Lock()
        self._track = scenarios[0].track
        self._fields = format_ids([scenario.id for scenario in scenarios])
        self._entries = {name: self._encode(Attempt(failed(name, NOT_REACHED), 0.0)) for name in self._fields}
        self._scenario_seconds: dict[str, float] = {}
        self._stage_seconds: dict[str, float] = defaultdict(float)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def reached(self) -> int:
        return len(self._scenario_seconds)

    def enter(self, attempt: Attempt, stage_seconds: Mapping[str, float]) -> None:
        name, entry = attempt.prediction.scenario_id, self._encode(attempt)
        with self._lock:
            if entry.guesses or name not in self._scenario_seconds:  # a second try that fails leaves the first answer
                self._entries[name] = entry
            self._scenario_seconds[name] = self._scenario_seconds.get(name, 0.0) + attempt.seconds
            for stage, seconds in stage_seconds.items():
                self._stage_seconds[stage] += seconds

    def tally(self) -> Tally:
        with self._lock:
            entries = list(self._entries.values())
            scenario_seconds, stage_seconds = dict(sorted(self._scenario_seconds.items())), dict(self._stage_seconds)
        return Tally(
            submission=b"".join(entry.guesses for entry in entries),
            predictions=join_predictions((entry.prediction for entry in entries), self._track),
            statuses=dict(Counter(entry.status for entry in entries)),
            hurried=sum(entry.hurried for entry in entries),
            scenario_seconds=scenario_seconds,
            stage_seconds=stage_seconds,
        )

    def _encode(self, attempt: Attempt) -> _Entry:
        prediction = attempt.prediction
        guesses = encode_guesses(prediction, self._fields[prediction.scenario_id])
        return _Entry(prediction.status, encode_prediction(prediction), guesses, attempt.hurried)
