"""What MCAP files and ROS 1 bags share: records in chunks, and an index that a recorder writes last.

The libraries' readers refuse a file that lacks the index, and copy each message two or three times.
"""

import bz2
import heapq
import os
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

from io_schema.errors import InputError
from io_schema.recordings.storage import Message, Topic

PIECE_BYTES = 1 << 20  # of a file without an index, read at once
MAX_RECORD_BYTES = 1 << 30  # a longer one is damage
# These give what they can of a chunk that is cut short.
DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"zstd": lambda: zstandard.ZstdDecompressor().decompressobj(read_across_frames=True),
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
# What damaged bytes make `struct`, the decompressors and the look-up of a channel raise.
DAMAGE = (struct.error, EOFError, KeyError, ValueError, OverflowError, OSError, RuntimeError, zstandard.ZstdError)


class Piece(NamedTuple):
    """Whole records, one after another."""

    first_ns: int
    offset: int
    length: int
    topics: frozenset[Topic]


class ChunkedFile(ABC):
    MAGIC: bytes

    def __init__(self, path: Path) -> None:
        self._path = path
        self._topics: dict[int, Topic] = {}  # by the file's own ids
        self.counts = Counter[Topic]()
        self.damaged = False
        with path.open("rb") as file:
            if file.read(len(self.MAGIC)) != self.MAGIC:
                raise InputError(f"{path}: it does not begin as a {path.suffix} file does")
            try:
                pieces = self._indexed(file)
            except DAMAGE:
                pieces, self.damaged = [], True
            self._pieces = sorted(pieces or self._scanned(file), key=lambda piece: piece.first_ns)

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        waiting: list[tuple[int, int, Message]] = []
        order = count()
        with self._path.open("rb") as file:
            for piece in (piece for piece in self._pieces if not piece.topics.isdisjoint(topics)):
                while waiting and waiting[0][0] <= piece.first_ns:
                    yield heapq.heappop(waiting)[2]
                for message in self._read(file, piece.offset, piece.length):
                    if message.topic in topics:
                        heapq.heappush(waiting, (message.recorded_ns, next(order), message))
        yield from (message for _, _, message in sorted(waiting))

    @abstractmethod
    def _indexed(self, file: BinaryIO) -> list[Piece]:
        """The chunks that the index lists, if the file has one. Fills in the topics and their counts."""

    @abstractmethod
    def _record_length(self, file: BinaryIO, offset: int) -> int: ...

    @abstractmethod
    def _messages_in(self, records: memoryview) -> Iterator[Message]:
        """Those in its chunks too. Notes the topics that it meets."""

    def _scanned(self, file: BinaryIO) -> Iterator[Piece]:
        self.counts.clear()
        for offset, length in self._runs_of_records(file):
            if messages := list(self._read(file, offset, length)):
                topics = [message.topic for message in messages]
                self.counts.update(topics)
                yield Piece(min(message.recorded_ns for message in messages), offset, length, frozenset(topics))

    def _runs_of_records(self, file: BinaryIO) -> Iterator[tuple[int, int]]:
        start = end = len(self.MAGIC)
        size = file.seek(0, os.SEEK_END)
        while end < size:
            try:
                length = self._record_length(file, end)
            except DAMAGE:
                break
            if length > MAX_RECORD_BYTES:
                break
            end += length
            if end - start > PIECE_BYTES:
                yield start, end - start
                start = end
        yield start, end - start

    def _read(self, file: BinaryIO, offset: int, length: int) -> Iterator[Message]:
        try:
            yield from self._messages_in(read_at(file, offset, length))
        except DAMAGE:
            self.damaged = True


def decompressed(data: memoryview, compression: bytes) -> memoryview:
    return data if compression in (b"", b"none") else memoryview(DECOMPRESSORS[compression]().decompress(data))


def read_at(file: BinaryIO, offset: int, at_most: int) -> memoryview:
    return memoryview(os.pread(file.fileno(), min(at_most, MAX_RECORD_BYTES), offset))


def unpack_at(layout: struct.Struct, file: BinaryIO, offset: int) -> tuple[Any, ...]:
    return layout.unpack(read_at(file, offset, layout.size))
