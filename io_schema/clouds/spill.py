"""Keeps decoded points in a temporary file, so that text and compressed maps are decoded only once."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np

from io_schema.clouds.source import Points

DISK_SHARE = 0.5  # of the temporary folder's free space


class Spilled(NamedTuple):
    offset: int
    length: int
    dtype: np.dtype[Any]


class Spill:
    """One nameless file for all the tiles of a cloud. Where it cannot be written, nothing is kept."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._room_bytes = 0
        self._used_bytes = 0
        with suppress(OSError):
            self._room_bytes = _room_bytes(tempfile.gettempdir())
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def put(self, piece: Points) -> Spilled | None:
        offset, self._used_bytes = self._used_bytes, self._used_bytes + piece.nbytes
        with suppress(OSError):
            if self._file and self._used_bytes <= self._room_bytes:
                written = os.pwrite(self._file.fileno(), np.ascontiguousarray(piece).data, offset)
                return Spilled(offset, len(piece), piece.dtype) if written == piece.nbytes else None
        return None

    def get(self, entries: list[Spilled]) -> Iterator[Points]:
        assert self._file or not entries
        for offset, length, dtype in entries:
            piece = np.empty((length, 3), dtype)
            os.preadv(self._file.fileno(), [piece.data], offset)  # type: ignore[union-attr]
            yield piece


def _room_bytes(folder: str) -> int:
    return int(shutil.disk_usage(folder).free * DISK_SHARE)
