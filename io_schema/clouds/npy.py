"""NumPy's `.npy`: rows that start with x y z, their transpose, an image of them, or records with named fields."""

import math
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from io_schema.clouds.records import Record, open_records, piece_lengths, read_array, stack_columns
from io_schema.clouds.source import FormatError, Points, Source, checked_count, cut_short, with_times, xyz_indices

MAX_COLUMNS = 64
USUAL_CHANNELS = (3, 4)  # x y z, and perhaps an intensity
FEWEST_BEAMS = 16  # an axis that long may be a range image's


def open_npy(path: Path) -> Source:
    with path.open("rb") as file:
        try:
            old = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            shape, by_column, dtype = read_header(file)
        except (ValueError, SyntaxError, TypeError, TokenError) as error:
            raise FormatError("not a .npy file, or its header is cut short or damaged") from error
        start = file.tell()

    if dtype.names and dtype.fields:
        fields = [dtype.fields[name] for name in dtype.names]

        def open_fields(chosen: list[int]) -> Source:
            record = Record(dtype.itemsize, [fields[i][1] for i in chosen], [_numeric(fields[i][0]) for i in chosen])
            return open_records(path, start, math.prod(shape), record)

        return with_times(open_fields, xyz_indices(dtype.names), dtype.names)
    while len(shape) > 2 and 1 in shape:  # a batch of one
        shape = shape[: shape.index(1)] + shape[shape.index(1) + 1 :]
    if _has_channels_first(shape):
        shape, by_column = shape[::-1], not by_column
    count = checked_count(math.prod(shape[:-1]))
    if by_column:
        return _open_columns(path, start, count, _numeric(dtype))
    return open_records(path, start, count, Record.packed([_numeric(dtype)] * shape[-1], [0, 1, 2]))


def _has_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether x, y and z lie along the first axis, or else the last. Raises `FormatError` unless one is plain."""
    if len(shape) >= 2:
        first, *_, last = shape
        if last in USUAL_CHANNELS or (3 <= last <= MAX_COLUMNS and all(n >= last or n < 3 for n in shape[:-1])):
            return False
        if last >= FEWEST_BEAMS and (first in USUAL_CHANNELS or (len(shape) == 2 and 3 <= first < FEWEST_BEAMS)):
            return True
        if len(shape) == 2 and first > max(USUAL_CHANNELS) and 3 <= last < FEWEST_BEAMS:
            return False
    raise FormatError(f"cannot tell which axis of the shape {shape} holds x, y and z; save it with the shape (n, 3)")


def _numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "fiu":
        raise FormatError(f"expected an array of numbers, found {dtype}")
    return dtype


def _open_columns(path: Path, start: int, count: int, dtype: np.dtype[Any]) -> Source:
    """Every x, then every y, then every z."""
    found = max((path.stat().st_size - start) // dtype.itemsize - 2 * count, 0)
    if found < count:
        raise cut_short(found, count)

    def column(axis: int) -> Iterator[Points]:
        with path.open("rb") as file:
            file.seek(start + axis * count * dtype.itemsize)
            yield from (read_array(file, length, dtype) for length in piece_lengths(count))

    return Source(count, lambda: map(stack_columns, zip(*map(column, range(3)), strict=True)))
