"""The page of a tracked drive: the route by status, the uncertainty over time, and where it was lost and found."""

import math
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

import numpy as np

from io_schema.clouds import Cloud
from io_schema.predictions import StatusName
from io_schema.track import TrackLine, TrackRecord
from solver.arrays import Floats, Ints
from solver.report.entries import weakest_sigma
from solver.report.frame import page_of, sample_map
from solver.report.view import View, likely_up

STATUSES: tuple[str, ...] = get_args(StatusName)
MAX_DRAWN = 4000  # sweeps of each status; a browser redraws this many markers without lag
MAX_EVENTS = 1000
LEAP_M, LEAP_M_S = 2.0, 50.0  # a pose that moves both farther and faster than this was not driven there


class Event(NamedTuple):
    sweep: int
    what: str
    stamp: float
    status: str
    reason: str
    T_map_base: Floats  # where it was found, or was last sure


class Drive(NamedTuple):
    """An array a quantity, a row a sweep, with NaN for what a sweep lacks."""

    stamps_s: Floats
    statuses: Ints  # indices into STATUSES
    poses: Floats
    sigmas_m: Floats
    sigmas_deg: Floats
    events: list[Event]


def render_track_report(
    title: str,
    lines: Iterable[TrackLine],
    record: TrackRecord,
    cloud: Cloud,
    up: tuple[float, float, float] | None,
    spare_memory_bytes: int,
) -> bytes:
    drive = _gathered(lines)
    sure = drive.poses[drive.statuses == STATUSES.index("confident")]
    sample = sample_map(cloud, likely_up([up] if up else [], sure[:, :3, 2]), spare_memory_bytes)
    events, first_s = drive.events[:MAX_EVENTS], float(drive.stamps_s[0]) if len(drive.stamps_s) else 0.0
    scene = {
        "sweeps": {status: _drawn(drive, index, first_s, sample.view) for index, status in enumerate(STATUSES)},
        "events": [
            {
                "what": event.what,
                "seconds": event.stamp - first_s,
                "pose": sample.view.marks(event.T_map_base),
            }
            for event in events
        ],
    }
    context = {"record": record, "events": events, "total_events": len(drive.events), "first_stamp": first_s}
    return page_of("track.html", sample, scene, title=title, statuses=STATUSES, **context)()


def _gathered(lines: Iterable[TrackLine]) -> Drive:
    numbers, events = array("d"), list[Event]()
    last: TrackLine | None = None  # that did not fail
    for sweep, line in enumerate(lines):
        pose = np.array(line.T_map_base or np.full((4, 4), np.nan))
        sigmas = [math.nan] * 2
        if line.covariance:
            sigmas = weakest_sigma(np.reshape(line.covariance, (2, 3, 2, 3))[[0, 1], :, [0, 1]]).tolist()
        numbers.extend([line.stamp, STATUSES.index(line.status), *sigmas, *pose.ravel().tolist()])
        if line.status != "failed":
            if what := _change(last, line):
                place = np.array(last.T_map_base) if last and what == "lost" else pose
                events.append(Event(sweep, what, line.stamp, line.status, line.reason, place))
            last = line
    table = np.frombuffer(numbers).reshape(-1, 20)
    stamps_s, statuses, sigmas_m, sigmas_rad = table[:, :4].T
    return Drive(
        stamps_s, statuses.astype(int), table[:, 4:].reshape(-1, 4, 4), sigmas_m, np.degrees(sigmas_rad), events
    )


def _change(last: TrackLine | None, line: TrackLine) -> str | None:
    is_sure = line.status == "confident"
    if last is None or last.status != "confident":
        return "found" if is_sure else None
    if not is_sure:
        return "lost"
    way_m = float(np.linalg.norm((np.array(line.T_map_base) - np.array(last.T_map_base))[:3, 3]))
    return "found elsewhere" if way_m > max(LEAP_M, LEAP_M_S * (line.stamp - last.stamp)) else None


def _drawn(drive: Drive, status: int, first_s: float, view: View) -> dict[str, Any]:
    chosen = np.flatnonzero(drive.statuses == status)
    chosen = chosen[:: len(chosen) // MAX_DRAWN + 1]
    return {
        "seconds": (drive.stamps_s[chosen] - first_s).round(3),
        "poses": view.marks(drive.poses[chosen]).tolist(),
        "sigma_m": drive.sigmas_m[chosen].astype(np.float32),
        "sigma_deg": drive.sigmas_deg[chosen].astype(np.float32),
    }
