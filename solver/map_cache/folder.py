"""The cache's folder: a file for each map, which is used while it is what preparing the map again would give."""

import logging
import math
import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from solver.arrays import Array, Floats
from solver.localizer import Localizer
from solver.map_cache.keys import code_key, map_key
from solver.map_cache.sealed import read_sealed, write_sealed
from solver.map_cache.tree import flattened, rebuilt
from solver.result import MapPoints
from solver.sweep.maps.prepared import PreparedMap

MOST_MAPS = 8  # the storeys of a building; those used longest ago make room
ABANDONED_S = 60.0  # a partial file that has not grown for so long has lost its writer
# A budget of so much for each point, and so many times the prepared map's size, thins neither the index nor the grids.
AMPLE_BYTES_PER_POINT, AMPLE_SIZES = 20, 8
_OWN_NAME = re.compile(r"solver-[0-9a-f]{32}\.(map|[0-9a-f]{8}\.partial)")

log = logging.getLogger("solver")


class MapCache:
    """A folder of prepared maps. Any number of processes may share it, and it may be emptied at any time."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)

    def localizer(
        self, points: MapPoints, up: Floats | None = None, memory_budget_bytes: int | None = None
    ) -> Localizer:
        """As `Localizer(points, up, memory_budget_bytes)`, with the same answers."""
        entry = Entry(self.folder, points, up)
        if (localizer := entry.read(memory_budget_bytes)) is None:
            entry.write(localizer := Localizer(points, up, memory_budget_bytes), memory_budget_bytes)
        return localizer


class Entry:
    """One map's place in the folder."""

    def __init__(self, folder: Path, points: MapPoints, up: Floats | None) -> None:
        self._points, self._up = points, up
        self._key = map_key(points, up)
        self._path = folder / f"solver-{self._key.hex()}.map"

    def read(self, budget_bytes: int | None, slack: float = 0.0) -> Localizer | None:
        """None if it is missing, damaged or stale. Budgets that differ by the share `slack` count as the same."""
        try:
            (built_within, outline), arrays = read_sealed(self._path, self._key + code_key())
        except (OSError, ValueError):
            return None
        localizer = Localizer.of(rebuilt(PreparedMap, outline, arrays))
        budgets = built_within, budget_bytes or math.inf
        if min(budgets) < ample_bytes(localizer) and not math.isclose(*budgets, rel_tol=slack):
            return None
        with suppress(OSError):
            os.utime(self._path)
        return localizer

    def write(self, localizer: Localizer, budget_bytes: int | None) -> None:
        """The file appears whole or not at all. A failure costs time at the next start, and nothing else."""
        if map_key(self._points, self._up) != self._key:  # the map changed while it was prepared
            return
        folder, partial = self._path.parent, self._path.with_suffix(f".{secrets.token_hex(4)}.partial")
        arrays: list[Array] = []
        content = budget_bytes or math.inf, flattened(localizer.place, arrays)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _make_room(self._path)
            write_sealed(partial, self._key + code_key(), content, arrays)
            partial.replace(self._path)
        except OSError as error:
            log.warning("%s: the prepared map cannot be kept there: %s", folder, error.strerror)
        finally:
            with suppress(OSError):
                partial.unlink()


def ample_bytes(localizer: Localizer) -> int:
    """Every budget from this one up gives the same map."""
    arrays: list[Array] = []
    flattened(localizer.place, arrays)
    return max(AMPLE_BYTES_PER_POINT * point_count(localizer), AMPLE_SIZES * sum(array.nbytes for array in arrays))


def point_count(localizer: Localizer) -> int:
    count = localizer.constants["points"].value
    assert isinstance(count, int)
    return count


def _make_room(new: Path) -> None:
    """A process that has mapped a file keeps its pages when the file is removed."""
    used_s = {}
    for path in new.parent.iterdir():
        if _OWN_NAME.fullmatch(path.name) and path != new:
            with suppress(OSError):  # another process may be tidying too
                used_s[path] = path.stat().st_mtime
    maps = sorted((path for path in used_s if path.suffix == ".map"), key=lambda path: -used_s[path])
    abandoned = [path for path in used_s.keys() - maps if abs(time.time() - used_s[path]) > ABANDONED_S]
    for path in maps[MOST_MAPS - 1 :] + abandoned:
        with suppress(OSError):
            path.unlink()
