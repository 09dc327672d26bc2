"""What the reader of a format returns, and the limits that all formats share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from io_schema.point_times import time_field

Points = NDArray[np.floating[Any]]  # (n, 3), metres; may be a strided view, and may hold NaN

PIECE_POINTS = 1 << 18  # a few megabytes: the cost of a call vanishes, and so does the memory
MAX_POINTS = 2_000_000_000  # twenty times a surveyed city district
MAX_SCAN_POINTS = 200_000_000  # a surveyor's scanner at its finest; more is a map given by mistake
MAX_FILE_BYTES = 200 * 10**9  # MAX_POINTS records of 100 bytes
MAX_RECORD_BYTES = 1 << 16  # room for a feature descriptor with every point
MAX_HEADER_BYTES = 1 << 16  # real headers are under a kilobyte


class FormatError(ValueError):
    """The cause for which a file cannot be read. `Cloud` adds the file's name."""


class Sensor(NamedTuple):
    """The pose that a file states for its scanner."""

    position: Sequence[float]
    quat_wxyz: Sequence[float]  # some writers leave it at zero for no rotation
    applied: bool | None  # whether the points come moved by it; None where writers differ

    def rotation(self) -> NDArray[np.float64]:
        if not any(self.quat_wxyz[1:]):
            return np.eye(3)
        from scipy.spatial.transform import Rotation  # slow to import, and few files need it

        return np.asarray(Rotation.from_quat(np.roll(self.quat_wxyz, -1)).as_matrix())


class Source(NamedTuple):
    """One file whose header has been checked."""

    length: int | None  # in points, with any that are marked as deleted; None where only reading it all can tell
    pieces: Callable[[], Iterator[Points]]
    costly: bool = False  # decoding takes much longer than reading the decoded points back
    times: "Callable[[], Source] | None" = None  # opens the points' times, whose pieces are (n, 1)
    sensors: tuple[Sensor, ...] = ()  # where the file says that it was scanned from


def with_times(open_fields: Callable[[list[int]], Source], xyz: list[int], names: Sequence[str]) -> Source:
    """The points in the fields `xyz`, and the times in another if one of `names` says so."""
    source, name = open_fields(xyz), time_field(names)
    return source._replace(times=partial(open_fields, [names.index(name)])) if name else source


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
