"""Puts the page together from its template, its scripts and its packed data."""

import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from statistics import median

import jinja2
import numpy as np
import orjson

from io_schema.clouds import Cloud
from io_schema.predictions import Guess, Prediction
from io_schema.run_record import RunRecord
from solver.arrays import Floats
from solver.loss import COARSE, FINE
from solver.report.entries import WORST_FIRST, list_entries
from solver.report.pictures import backdrop
from solver.report.scene import MAX_RIVALS, close_ups, markers, pack, up_in_map
from solver.report.view import MapSample
from solver.scan import Scan
from solver.scoring.angles import roll_pitch_yaw_deg
from solver.scoring.grade import Grades, match_ids

MAX_PAGE_BYTES = 7_800_000  # the promise is 8 MB; the rest is for the sentences that the close-ups add
MAX_LISTED = 1000  # rows of the table; the map still shows every pose
MAX_MAP_POINTS = 4_000_000  # drawn and searched; spaces a warehouse's points about 0.15 m apart
MIN_MAP_POINTS = 200_000
BYTES_PER_MAP_POINT = 110  # the peak, while the sample is indexed and drawn
PAGE_WORK_BYTES = 50_000_000  # for the images and the copies of the page
OVERVIEW_PIXELS = 1_500_000


@dataclass(frozen=True)
class Sources:
    title: str
    answers: Mapping[str, Prediction | Sequence[Guess]]
    cloud: Cloud
    load_scan: Callable[[str], Scan]  # by scenario id; raises InputError
    run: RunRecord | None = None
    truth: Mapping[str, Floats] = field(default_factory=dict)
    grades: Grades | None = None


def render_report(sources: Sources, spare_memory_bytes: int) -> bytes:
    entries = list_entries(sources.answers, sources.truth, sources.grades)
    affordable = (spare_memory_bytes - PAGE_WORK_BYTES) // BYTES_PER_MAP_POINT
    map_points = min(max(affordable, MIN_MAP_POINTS), MAX_MAP_POINTS)
    sample = MapSample(sources.cloud, sources.cloud.count, up_in_map(entries, sources.load_scan), map_points)
    run, listed = sources.run, entries[:MAX_LISTED]
    scene = {
        "backdrop": backdrop(sample.within(*sample.box), sample.view, sample.spacing_m, OVERVIEW_PIXELS),
        "turned": not sample.view.keeps_axes,
        "scenarios": [markers(entry, sample.view) for entry in entries],
        "phases": run.phase_seconds if run else {},
        "stages": run.stage_seconds if run else {},
        "timed": len(run.scenario_seconds) if run else 0,
    }
    counts = Counter(entry.status for entry in entries)
    template = _template()
    context = {
        "title": sources.title,
        "run": run,
        "grades": sources.grades,
        "entries": listed,
        "total": len(entries),
        "statuses": {status: counts[status] for status in reversed(WORST_FIRST) if counts[status]},
        "seconds": match_ids(run.scenario_seconds, dict.fromkeys(entry.id for entry in listed)) if run else {},
        "median_scan_s": median(run.scenario_seconds.values()) if run and run.scenario_seconds else None,
        "plotly": pack((files("plotly") / "package_data" / "plotly.min.js").read_bytes()),
        "scene": pack(orjson.dumps(scene)),
        "nonce": secrets.token_hex(16),
    }
    room = MAX_PAGE_BYTES - len(template.render(context, close_ups=[]).encode())
    made = close_ups(listed, sample, sources.load_scan, room)
    return template.render(context, close_ups=made).encode()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("solver.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(FINE=FINE, COARSE=COARSE, MAX_RIVALS=MAX_RIVALS)
    environment.filters["yaw_deg"] = lambda pose: roll_pitch_yaw_deg(np.array(pose))[2]
    return environment.get_template("report.html")
