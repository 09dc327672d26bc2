"""LAS and its compressed form LAZ, through laspy. Coordinates come in metres, whatever the file's unit."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from io_schema.clouds.las_units import metres_per_unit
from io_schema.clouds.records import MAX_PIECE_BYTES, piece_lengths
from io_schema.clouds.source import PIECE_POINTS, FormatError, Points, Source, checked_count, cut_short

# The signature, where the points start, and how many variable-length records lie before them.
PREAMBLE = struct.Struct("<4s92xII")
VARIABLE_RECORD_BYTES = 54  # the least that one takes
CHUNK_TABLE = struct.Struct("<II")  # version, number of chunks
SMALLEST_CHUNK_BYTES = 20  # a chunk opens with one uncompressed point


def open_las(path: Path) -> Source:
    size = path.stat().st_size
    _check_preamble(path, size)
    with _reader(path) as reader:
        header = reader.header
    count, record_bytes = checked_count(header.point_count), header.point_format.size
    if header.are_points_compressed:
        _check_chunk_table(path, header.offset_to_point_data, size)
    else:
        end = min(header.start_of_first_evlr, size) if header.number_of_evlrs else size
        if (found := max(end - header.offset_to_point_data, 0) // record_bytes) < count:
            raise cut_short(found, count)
    unit_m = metres_per_unit(path, header)

    def pieces() -> Iterator[Points]:
        with _reader(path) as reader:
            for length in piece_lengths(count, min(PIECE_POINTS, MAX_PIECE_BYTES // record_bytes)):
                points = reader.read_points(length)
                if len(points) < length:
                    raise FormatError("the file was cut short while it was being read")
                piece = np.stack([points.x, points.y, points.z], axis=1)
                piece *= unit_m
                withheld = np.asarray(points.withheld, bool)  # the format's word for deleted
                yield piece[~withheld] if withheld.any() else piece

    return Source(count, pieces, costly=header.are_points_compressed)


def _check_preamble(path: Path, size: int) -> None:
    """laspy believes these numbers, and would loop or allocate for as long as they say."""
    with path.open("rb") as file:
        signature, start, records = PREAMBLE.unpack(file.read(PREAMBLE.size).ljust(PREAMBLE.size, b"\xff"))
    if signature != b"LASF":
        raise FormatError("not a LAS file: it does not start with LASF")
    if not records * VARIABLE_RECORD_BYTES <= start <= size:
        raise FormatError("the file is cut short, or its header is damaged")


def _check_chunk_table(path: Path, start: int, size: int) -> None:
    """A LAZ file ends in a table of its chunks. lazrs aborts the process if it cannot allocate the table."""
    with path.open("rb") as file:
        file.seek(start)
        table = int.from_bytes(file.read(8), "little", signed=True)
        if table == -1:  # written as a stream, so the table's position comes last
            file.seek(size - 8)
            table = int.from_bytes(file.read(8), "little", signed=True)
        if not start < table <= size - CHUNK_TABLE.size:
            raise FormatError("the file is cut short: its table of chunks is missing")
        file.seek(table)
        version, chunks = CHUNK_TABLE.unpack(file.read(CHUNK_TABLE.size))
    if version != 0 or chunks * SMALLEST_CHUNK_BYTES > size:
        raise FormatError("its table of chunks is damaged")


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    import laspy
    import lazrs

    try:
        with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
            yield reader
    except FormatError:
        raise
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, OverflowError, struct.error) as error:
        raise FormatError(f"the file is cut short or damaged ({error})") from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # a panic in lazrs; the class cannot be imported
            raise
        raise FormatError("the compressed data is damaged") from error
