"""The page of a run of scenarios."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from io_schema.clouds import Cloud
from io_schema.predictions import Guess, Prediction
from io_schema.run_record import RunRecord
from solver.arrays import Floats
from solver.loss import COARSE, FINE, FULL_LOSS, ROTATION_SHARE, TRANSLATION_SHARE
from solver.report.entries import MISLEADING, WORST_FIRST, coordinates, list_entries
from solver.report.frame import MAX_PAGE_BYTES, page_of, sample_map
from solver.report.scene import close_ups, details, markers, up_in_map
from solver.scan import Scan
from solver.scoring.grade import FULL_DRIVE_STEPS, STEPS_SHARE, Grades, match_ids

MAX_LISTED = 1000  # rows of the table; the map still shows every pose
SCORING = {
    "fine": FINE,
    "coarse": COARSE,
    "full": FULL_LOSS,
    "shares": (TRANSLATION_SHARE, ROTATION_SHARE),
    "steps_share": STEPS_SHARE,
    "steps": FULL_DRIVE_STEPS,
}


@dataclass(frozen=True)
class Sources:
    title: str
    answers: Mapping[str, Prediction | Sequence[Guess]]
    cloud: Cloud
    load_scan: Callable[[str], Scan]  # by scenario id; raises InputError
    load_route: Callable[[str], Floats]  # by id, a drive's (steps, 4, 4) odometry; NaN where it is not known
    relative: Callable[[str, str], str]  # by id, a message with its paths cut down to the data folder
    run: RunRecord | None = None
    truth: Mapping[str, Floats] = field(default_factory=dict)
    grades: Grades | None = None


def render_report(sources: Sources, spare_memory_bytes: int) -> bytes:
    entries = list_entries(sources.answers, sources.truth, sources.grades)
    sample = sample_map(sources.cloud, up_in_map(entries, sources.load_scan), spare_memory_bytes)
    run, listed = sources.run, entries[:MAX_LISTED]
    verdicts = Counter(verdict for entry in entries for verdict in {entry.status, entry.verdict})
    scene = {
        "scenarios": [markers(entry, sample.view) for entry in entries],
        "phases": run.phase_seconds if run else {},
        "stages": run.stage_seconds if run else {},
        "timed": len(run.scenario_seconds) if run else 0,
    }
    render = page_of(
        "report.html",
        sample,
        scene,
        title=sources.title,
        run=run,
        grades=sources.grades,
        entries=listed,
        details=details(listed, sample.view, sources.load_route),
        total=len(entries),
        driven=any(entry.steps_used is not None for entry in entries),
        verdicts={each: verdicts[each] for each in ("confident", MISLEADING, *reversed(WORST_FIRST)) if verdicts[each]},
        seconds=match_ids(run.scenario_seconds, dict.fromkeys(entry.id for entry in listed)) if run else {},
        median_scan_s=median(run.scenario_seconds.values()) if run and run.scenario_seconds else None,
        relative=sources.relative,
        coordinates=coordinates,
        scoring=SCORING,
    )
    return render(close_ups=close_ups(listed, sample, sources.load_scan, MAX_PAGE_BYTES - len(render(close_ups=[]))))
