"""Writes the four files of each of a run's tracks."""

import os
import platform
import sys
import time

import numpy as np

from io_schema.files import encode_json
from io_schema.outputs import OutputPaths
from io_schema.run_record import Constant, RunRecord
from io_schema.scenario import Track
from io_schema.submission import SubmissionMeta
from io_schema.writing import write_together
from solver.runner.machine import MEGABYTE, describe_machine, peak_resident_bytes
from solver.runner.run import Run
from solver.version import __version__

LIBRARIES = ("numpy", "numba", "llvmlite", "scipy", "open3d", "pydantic", "orjson", "pypcd4", "laspy", "trimesh", "PIL")


def save_track(run: Run, track: Track, paths: OutputPaths, ending: str) -> RunRecord:
    """Returns what went into `run.json`."""
    tally = run.ledgers[track].tally()
    record = RunRecord(
        method=run.settings.method,
        track=track,
        map=os.fsencode(run.dataset.map).decode(errors="backslashreplace"),
        map_points=run.map_points,
        map_up=run.settings.map_up,
        workers=run.workers,
        time_budget_s=run.settings.time_budget_s,
        memory_budget_mb=run.memory_budget_bytes / MEGABYTE,
        ending=ending,
        statuses=tally.statuses,
        hurried=tally.hurried,
        constants={
            name: Constant(value=np.asarray(value, float).tolist(), unit=unit, meaning=meaning)
            for name, (value, unit, meaning) in run.constants.items()
        },
        total_seconds=time.monotonic() - run.started,
        phase_seconds=run.phase_seconds,
        stage_seconds=tally.stage_seconds,
        scenario_seconds=tally.scenario_seconds,
        peak_rss_mb=peak_resident_bytes() / MEGABYTE,
        machine=describe_machine(),
        versions=_versions(),
    )
    meta = SubmissionMeta(
        method_name=f"solver-{record.method}",
        runtime_sec_total=record.total_seconds,
        runtime_sec_per_scenario=record.total_seconds / len(run.ledgers[track]),
        peak_rss_mb=record.peak_rss_mb,
        machine=record.machine,
    )
    write_together(
        {
            paths.submission: tally.submission,
            paths.predictions: tally.predictions,
            paths.submission_meta: encode_json(meta.model_dump()),
            paths.run: encode_json(record.model_dump()),
        }
    )
    return record


def _versions() -> dict[str, str]:
    """Of the libraries that this run loaded."""
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in LIBRARIES}
    return {"solver": __version__, "python": platform.python_version()} | {k: v for k, v in loaded.items() if v}
