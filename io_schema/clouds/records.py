"""Binary bodies of fixed-size records, read in pieces into ordinary memory (mapped pages would stay resident)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from io_schema.clouds.source import (
    MAX_RECORD_BYTES,
    PIECE_POINTS,
    FormatError,
    Points,
    Source,
    checked_count,
    cut_short,
    overlong,
)

MAX_PIECE_BYTES = 1 << 24  # keeps a piece of very wide records small
PADDING_BYTES = 1 << 16  # PCL pads a file with zeros to a memory page, and no page is larger


class Record(NamedTuple):
    """Where x, y and z, or the time, lie in the bytes of one point."""

    size: int
    offsets: Sequence[int]
    types: Sequence[np.dtype[Any]]

    @staticmethod
    def packed(types: Sequence[np.dtype[Any]], xyz: Sequence[int]) -> "Record":
        """Fields of these types with no gaps between them, of which `xyz` indexes the coordinates."""
        starts = [0, *accumulate(field.itemsize for field in types)]
        return Record(starts[-1], [starts[i] for i in xyz], [types[i].base for i in xyz])


def open_records(path: Path, start: int, count: int, record: Record, *, ends_file: bool = True) -> Source:
    """`count` records from byte `start` on. With `ends_file`, only padding may follow them."""
    if record.size > MAX_RECORD_BYTES:
        raise FormatError(f"the header claims {record.size:,} bytes a point, and the limit is {MAX_RECORD_BYTES:,}")
    found = max(path.stat().st_size - start, 0) // record.size
    if found < checked_count(count):
        raise cut_short(found, count)
    if ends_file and found > count:
        with path.open("rb") as file:
            file.seek(start + count * record.size)
            if file.read(PADDING_BYTES).strip(b"\0 \t\r\n"):
                raise overlong(count)

    def pieces() -> Iterator[Points]:
        with path.open("rb") as file:
            file.seek(start)
            for length in piece_lengths(count, min(PIECE_POINTS, MAX_PIECE_BYTES // record.size)):
                yield _coordinates(read_array(file, length * record.size, np.dtype(np.uint8)), record)

    return Source(count, pieces)


def piece_lengths(count: int, longest: int = PIECE_POINTS) -> Iterator[int]:
    return (min(longest, count - done) for done in range(0, count, longest))


def read_array(file: IO[bytes], length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    values = np.empty(length, dtype)
    if file.readinto(values.view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
        raise FormatError("the file was cut short while it was being read")
    return values


def stack_columns(columns: Sequence[NDArray[Any]]) -> Points:
    """Float32 where that loses nothing, otherwise float64."""
    narrow = all(np.can_cast(column.dtype, np.float32) for column in columns)
    with np.errstate(invalid="ignore"):  # a signalling NaN is just another missing return
        return np.stack(columns, axis=1, dtype=np.float32 if narrow else np.float64)


def _coordinates(body: NDArray[np.uint8], record: Record) -> Points:
    """A view of the records where their layout allows one, otherwise a copy."""
    length, first, dtype = len(body) // record.size, record.offsets[0], record.types[0]
    fields = [*zip(record.types, record.offsets, strict=True)]
    adjacent = fields == [(dtype, first + i * dtype.itemsize) for i in range(3)]
    aligned = first % dtype.itemsize == 0 and record.size % dtype.itemsize == 0
    if adjacent and aligned and dtype in (np.float32, np.float64):
        return np.ndarray((length, 3), dtype, body, first, (record.size, dtype.itemsize))
    return stack_columns([np.ndarray(length, kind, body, offset, record.size) for kind, offset in fields])
