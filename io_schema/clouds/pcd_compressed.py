"""The body of a compressed PCD: one LZF stream that holds every x, then every y, and so on.

The LZF library unpacks only whole streams. A large one is therefore cut between tokens, and each part is made a
stream of its own by putting in front of it, as literal tokens, the output that it may refer back to.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from io_schema.clouds.records import Record, piece_lengths, stack_columns
from io_schema.clouds.source import FormatError, Points, Source

SIZES = struct.Struct("<II")  # the stream's length in bytes, packed and unpacked
WHOLE_BYTES = 1 << 24  # a body up to this size is unpacked in one call, which is faster and takes thrice its size
PART_BYTES = 1 << 18  # of packed input; unpacks to 23 MB at the very most

# Facts of the LZF format.
WINDOW_BYTES = 8192  # how far back a token may refer
LITERAL_BYTES = 32  # the longest literal token
MAX_EXPANSION = 88  # a token of 3 bytes yields at most 264
WHOLE_TOKENS = (
    rb"(?s)(?:[\x20-\xdf].|[\xe0-\xff]..|"
    + b"|".join(rb"\x%02x.{%d}" % (control, control + 1) for control in reversed(range(LITERAL_BYTES)))
    + rb")*"
)

DAMAGED = "the compressed data is damaged"


def open_compressed(path: Path, start: int, count: int, record: Record) -> Source:
    if count == 0:
        return Source(0, lambda: iter(()))
    with path.open("rb") as file:
        file.seek(start)
        packed, unpacked = SIZES.unpack(file.read(SIZES.size).ljust(SIZES.size, b"\0"))
    start += SIZES.size
    if path.stat().st_size < start + packed:
        raise FormatError("the file is cut short: it ends inside its compressed data")
    if unpacked != count * record.size or unpacked > packed * MAX_EXPANSION:
        raise FormatError(f"the compressed data does not hold the {count:,} points that the header claims")

    def pieces() -> Iterator[Points]:
        if unpacked <= WHOLE_BYTES:
            with path.open("rb") as file:
                file.seek(start)
                body = _unpack(file.read(packed), unpacked)
            if len(body) != unpacked:
                raise FormatError(DAMAGED)
            streams = [iter([body]) for _ in record.offsets]
        else:
            ends = _part_ends(path, start, packed)
            streams = [_unpack_in_parts(path, start, ends) for _ in record.offsets]
        fields = zip(streams, record.offsets, record.types, strict=True)
        columns = [_column(stream, offset * count, count, dtype) for stream, offset, dtype in fields]
        yield from map(stack_columns, zip(*columns, strict=True))

    return Source(count, pieces, costly=True)


def _unpack(stream: bytes, most_bytes: int) -> bytes:
    import lzf

    try:
        body: bytes | None = lzf.decompress(stream, most_bytes)
    except ValueError as error:
        raise FormatError(DAMAGED) from error
    if body is None:
        raise FormatError(DAMAGED)
    return body


def _part_ends(path: Path, start: int, packed: int) -> list[int]:
    """Positions in the file, about PART_BYTES apart, at which a token ends."""
    ends = [start]
    with path.open("rb") as file:
        while (left := start + packed - file.seek(ends[-1])) > 0:
            if not (length := next(re.finditer(WHOLE_TOKENS, file.read(min(left, PART_BYTES)))).end()):
                raise FormatError(DAMAGED)
            ends.append(ends[-1] + length)
    return ends[1:]


def _unpack_in_parts(path: Path, start: int, ends: list[int]) -> Iterator[bytes]:
    window = b""
    with path.open("rb") as file:
        file.seek(start)
        for end in ends:
            tokens = file.read(end - file.tell())
            runs = (window[i : i + LITERAL_BYTES] for i in range(0, len(window), LITERAL_BYTES))
            literals = b"".join(bytes([len(run) - 1]) + run for run in runs)
            body = _unpack(literals + tokens, len(window) + len(tokens) * MAX_EXPANSION)
            yield body[len(window) :]
            window = body[-WINDOW_BYTES:]


def _column(stream: Iterator[bytes], skip_bytes: int, count: int, dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """`count` values in pieces, from `skip_bytes` into an unpacked stream."""
    part = memoryview(b"")
    for length in piece_lengths(count):
        values = bytearray()
        while missing := length * dtype.itemsize - len(values):
            if not part:
                if (following := next(stream, None)) is None:
                    raise FormatError(DAMAGED)
                part, skip_bytes = memoryview(following)[skip_bytes:], max(skip_bytes - len(following), 0)
            values += part[:missing]
            part = part[missing:]
        yield np.frombuffer(values, dtype)
