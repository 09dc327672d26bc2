"""What the page's plots draw: the map, the poses and, for as many scenarios as there is room, the scan."""

import base64
import gzip
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import ArrayLike

from io_schema.errors import InputError
from solver.arrays import Floats
from solver.errors import SolverError
from solver.geometry import UP
from solver.report.entries import Entry
from solver.report.overlay import Overlay, lay_over
from solver.report.pictures import camera_frame
from solver.report.view import MapSample, View
from solver.scan import Scan

MAX_RIVALS = 10  # of a scenario; the page says how many more there are
MAX_CLOSE_UPS = 100  # bounds the time, as their bytes bound the size
UP_VOTES = 9  # poses whose gravity tells which way is up in the map


class CloseUp(NamedTuple):
    overlay: Overlay | None = None
    packed: str = ""  # the overlay and the camera frame, for the page's script
    problem: str = ""


def up_in_map(entries: Sequence[Entry], load_scan: Callable[[str], Scan]) -> Floats:
    """Against gravity, as the best answers put it. A map from SLAM can lie any way up."""
    votes: list[Floats] = []
    for entry in [entry for entry in entries if entry.poses][-UP_VOTES:]:
        with suppress(InputError):
            if (gravity := load_scan(entry.id).gravity_in_base) is not None:
                votes.append(_rotation(entry) @ -gravity / np.linalg.norm(gravity))
    votes = votes or [_rotation(entry)[:, 2] for entry in entries if entry.poses]
    up = np.median(votes, axis=0) if votes else np.zeros(3)
    return up if up.any() else UP


def markers(entry: Entry, view: View) -> dict[str, Any]:
    return {
        "id": entry.id,
        "status": entry.status,
        "accuracy": entry.accuracy,
        "poses": [_marker(pose.T_map_base, view) for pose in entry.poses[: 1 + MAX_RIVALS]],
        "truth": None if entry.T_map_true is None else _marker(entry.T_map_true, view),
    }


def pack(content: bytes) -> str:
    """Compressed, and made of characters that mean nothing to HTML. The page's script unpacks it."""
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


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
        return CloseUp(problem=str(error).encode(errors="backslashreplace").decode())
    camera = None if pixels is None else camera_frame(pixels)
    return CloseUp(overlay, pack(orjson.dumps({"overlay": overlay, "camera": camera})))


def _rotation(entry: Entry) -> Floats:
    return np.array(entry.poses[0].T_map_base)[:3, :3]


def _marker(T_map_base: ArrayLike, view: View) -> list[float]:
    """x and y on the page, and the heading in degrees."""
    pose = np.asarray(T_map_base, float)
    x, y = view.on_page(view.of(pose[:3, 3])[:2]).round(3).tolist()
    forward = view.R_view_map @ pose[:3, 0]
    return [x, y, round(math.degrees(math.atan2(forward[1], forward[0])), 1)]
