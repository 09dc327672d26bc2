"""What the reader of a format returns, and the limits that all formats share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.floating[Any]]  # (n, 3), metres; may be a strided view, and may hold NaN

PIECE_POINTS = 1 << 18  # a few megabytes: the cost of a call vanishes, and so does the memory
MAX_POINTS = 2_000_000_000  # twenty times a surveyed city district
MAX_SCAN_POINTS = 20_000_000  # a sweep of the densest spinning LiDAR has half a million
MAX_FILE_BYTES = 200 * 10**9  # MAX_POINTS records of 100 bytes
MAX_RECORD_BYTES = 1 << 16  # room for a feature descriptor with every point
MAX_HEADER_BYTES = 1 << 16  # real headers are under a kilobyte


class FormatError(ValueError):
    """The cause for which a file cannot be read. `Cloud` adds the file's name."""


class Source(NamedTuple):
    """One file whose header has been checked."""

    length: int | None  # in points; None where only reading the whole file can tell
    pieces: Callable[[], Iterator[Points]]
    costly: bool = False  # decoding takes much longer than reading the decoded points back


def checked_count(count: int) -> int:
    if not 0 <= count <= MAX_POINTS:
        raise FormatError(f"the header claims {count:,} points, and the limit is {MAX_POINTS:,}")
    return count


def cut_short(found: int, count: int) -> FormatError:
    return FormatError(f"the file is cut short: it holds {found:,} of the {count:,} points that its header claims")


def overlong(count: int) -> FormatError:
    return FormatError(f"the file holds more than the {count:,} points that its header claims")


def xyz_indices(names: Sequence[str]) -> list[int]:
    """Where x, y and z stand among a header's field names."""
    lower = [name.lower() for name in names]
    if not {"x", "y", "z"} <= set(lower):
        raise FormatError(f"expected fields x, y and z, found {' '.join(names)[:80]!r}")
    return [lower.index(axis) for axis in "xyz"]


def header_lines(file: BinaryIO, last_keyword: str) -> list[list[str]]:
    """The words of each line of a text header. Leaves `file` at the first byte of the body."""
    lines = []
    while file.tell() < MAX_HEADER_BYTES and (line := file.readline(MAX_HEADER_BYTES)):
        lines.append(words := line.decode("utf-8-sig", "replace").split())
        if words and words[0].upper() == last_keyword.upper():
            return lines
    raise FormatError(f"the header has no {last_keyword} line: the file is cut short, or is not what its suffix says")
