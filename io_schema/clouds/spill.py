"""Keeps decoded points in a temporary file, so that text and compressed maps are decoded only once."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from io_schema.clouds.records import read_array
from io_schema.clouds.source import Points

DISK_SHARE = 0.5  # of the temporary folder's free space
RAM_DISK_BYTES = 1 << 25  # a RAM disk counts against a container's memory, so only a small map is kept on one


class Spilled(NamedTuple):
    offset: int
    length: int
    dtype: np.dtype[Any]


class Spill:
    """One nameless file for all the tiles of a cloud. Raises OSError if there is no temporary folder."""

    def __init__(self) -> None:
        self._room_bytes = _room_bytes(Path(tempfile.gettempdir()).resolve())
        self._used_bytes = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, piece: Points) -> Spilled | None:
        """Where the piece is kept, or None if there is no room for it."""
        with self._lock, suppress(OSError):
            offset = self._file.seek(self._used_bytes)
            self._used_bytes += piece.nbytes
            if self._used_bytes <= self._room_bytes and self._file.write(piece.tobytes()) == piece.nbytes:
                return Spilled(offset, len(piece), piece.dtype)
        return None

    def get(self, entries: list[Spilled]) -> Iterator[Points]:
        for offset, length, dtype in entries:
            with self._lock:
                self._file.seek(offset)
                values = read_array(self._file, 3 * length, dtype)
            yield values.reshape(length, 3)


def _room_bytes(folder: Path) -> int:
    room = int(shutil.disk_usage(folder).free * DISK_SHARE)
    with suppress(OSError):  # only Linux has this file
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
        kinds = {mount_point: kind for _, mount_point, kind, *_ in mounts if folder.is_relative_to(mount_point)}
        if kinds and kinds[max(kinds, key=len)] in ("tmpfs", "ramfs"):
            return min(room, RAM_DISK_BYTES)
    return room
