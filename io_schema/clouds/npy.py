"""NumPy's `.npy`: rows that start with x y z, their transpose, an image of them, or records with named fields."""

import math
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from io_schema.clouds.records import Record, open_records, piece_lengths, read_array, stack_columns
from io_schema.clouds.source import FormatError, Points, Source, checked_count, cut_short, xyz_indices

MAX_COLUMNS = 64  # an array that is wider than this, and no taller, has one point a column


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
        fields = [dtype.fields[dtype.names[i]] for i in xyz_indices(dtype.names)]
        record = Record(dtype.itemsize, [field[1] for field in fields], [_numeric(field[0]) for field in fields])
        return open_records(path, start, math.prod(shape), record)
    if len(shape) == 2 and 0 < shape[0] <= MAX_COLUMNS < shape[1]:
        shape, by_column = shape[::-1], not by_column
    if len(shape) < 2 or not 3 <= shape[-1] <= MAX_COLUMNS:
        raise FormatError(f"expected an array of shape (n, 3), or with further columns, found {shape}")
    count = checked_count(math.prod(shape[:-1]))
    if by_column:
        return _open_columns(path, start, count, _numeric(dtype))
    return open_records(path, start, count, Record.packed([_numeric(dtype)] * shape[-1], [0, 1, 2]))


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
