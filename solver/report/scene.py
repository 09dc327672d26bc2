"""What the page's plots draw: the map, the poses and, for as many scenarios as there is room, the scan."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from io_schema.errors import InputError
from solver.arrays import Floats
from solver.errors import SolverError
from solver.report.entries import Entry, coordinates
from solver.report.frame import pack, printable
from solver.report.overlay import Overlay, lay_over
from solver.report.pictures import camera_frame
from solver.report.view import MapSample, View, likely_up
from solver.scan import Scan

RIVALS_BYTES = 1_500_000  # for all scenarios together
FEW_RIVALS = 10  # of a scenario that comes after those bytes are spent
MAX_CLOSE_UPS = 100  # bounds the time, as their bytes bound the size
UP_VOTES = 9  # poses whose gravity tells which way is up in the map


class Details(NamedTuple):
    packed: str  # the rivals and the route, for the page's script
    rivals: int
    route_m: float | None  # on Track B, the way to the last step that was used


class CloseUp(NamedTuple):
    overlay: Overlay | None = None
    packed: str = ""  # the overlay and the camera frame, for the page's script
    problem: str = ""


def up_in_map(entries: Sequence[Entry], load_scan: Callable[[str], Scan]) -> Floats:
    """Against gravity, as the best answers put it."""
    answered, votes = [entry for entry in entries if entry.poses], []
    for entry in answered[-UP_VOTES:]:
        with suppress(InputError):
            if (gravity := load_scan(entry.id).gravity_in_base) is not None:
                votes.append(entry.matrices[0, :3, :3] @ -gravity / np.linalg.norm(gravity))
    return likely_up(votes, [entry.matrices[0, :3, 2] for entry in answered])


def markers(entry: Entry, view: View) -> dict[str, Any]:
    return {
        "id": entry.id,
        "verdict": entry.verdict,
        "accuracy": entry.accuracy,
        "pose": view.marks(entry.poses[0].T_map_base).tolist() if entry.poses else None,
        "truth": None if entry.T_map_true is None else view.marks(entry.T_map_true).tolist(),
    }


def details(entries: Sequence[Entry], view: View, load_route: Callable[[str], Floats]) -> list[Details]:
    made, room_bytes = [], RIVALS_BYTES
    for entry in entries:
        numbers = [n for n in range(1, len(entry.poses)) if room_bytes > 0 or n <= FEW_RIVALS or n == entry.true_rival]
        rivals = [
            [number, float(f"{entry.shares[number]:.3g}"), mark, np.round(coordinates(entry.matrices[number]), 3)]
            for number, mark in zip(numbers, view.marks(entry.matrices[numbers]).tolist(), strict=True)
        ]
        route, route_m = _route(entry, view, load_route)
        made.append(
            Details(pack({"rivals": rivals, "trueRival": entry.true_rival, "route": route}), len(rivals), route_m)
        )
        room_bytes -= len(made[-1].packed)
    return made


def close_ups(
    entries: Sequence[Entry], sample: MapSample, load_scan: Callable[[str], Scan], room_bytes: int
) -> list[CloseUp]:
    """For the first entries, as many as there is room for."""
    made = []
    for entry in entries[:MAX_CLOSE_UPS]:
        close_up = _close_up(entry, sample, load_scan)
        room_bytes -= len(close_up.packed)
        if room_bytes < 0:
            break
        made.append(close_up)
    return made


def _close_up(entry: Entry, sample: MapSample, load_scan: Callable[[str], Scan]) -> CloseUp:
    try:
        scan = load_scan(entry.id)
        pixels = scan.camera.load_image() if scan.camera else None
        overlay = lay_over(sample, scan, np.array(entry.poses[0].T_map_base)) if entry.poses else None
    except (InputError, SolverError) as error:
        return CloseUp(problem=printable(str(error)))
    camera = None if pixels is None else camera_frame(pixels)
    return CloseUp(overlay, pack({"overlay": overlay, "camera": camera}))


def _route(entry: Entry, view: View, load_route: Callable[[str], Floats]) -> tuple[dict[str, Any] | None, float | None]:
    """A drive as its odometry continues it from the answer, split at the last step that was used."""
    if entry.steps_used is None:
        return None, None
    steps = entry.matrices[0] @ load_route(entry.id)
    used, unused = (
        part[np.isfinite(part[:, 0, 0])] for part in (steps[: entry.steps_used + 1], steps[entry.steps_used :])
    )
    if not len(used):
        return None, None
    way_m = float(np.linalg.norm(np.diff(used[:, :3, 3], axis=0), axis=1).sum())
    return {"used": view.marks(used).tolist(), "unused": view.marks(unused).tolist(), "stop": entry.steps_used}, way_m
