"""`run.json`: how a run went, as opposed to what it answered."""

from pathlib import Path

from pydantic import ConfigDict

from io_schema.files import Model, read_json
from io_schema.scenario import Track

RUN_FILE = "run.json"


class Constant(Model):
    """A constant that was measured from the map."""

    model_config = ConfigDict(allow_inf_nan=True)

    value: float | tuple[float | None, ...] | None  # null where it is not finite
    unit: str
    meaning: str


class RunRecord(Model):
    method: str
    track: Track = "A"
    map: str
    map_points: int
    map_up: tuple[float, float, float] | None
    workers: int
    time_budget_s: float
    memory_budget_mb: float
    ending: str  # "running", "complete", "out of time" or "interrupted"
    statuses: dict[str, int]
    hurried: int  # answers that the time budget cut short
    constants: dict[str, Constant]
    total_seconds: float  # since the process started
    phase_seconds: dict[str, float]  # wall clock: start-up, compilation, map, scans
    stage_seconds: dict[str, float]  # within the scans, summed over scans and workers
    scenario_seconds: dict[str, float]  # by id, reading its files included
    peak_rss_mb: float
    machine: str
    versions: dict[str, str]


def read_run_record(path: Path) -> RunRecord:
    return read_json(path, RunRecord)
