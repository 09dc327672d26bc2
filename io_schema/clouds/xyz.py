"""XYZ and CSV: finds the delimiter, the first row of points, and which columns are x, y and z."""

import re
from functools import partial
from pathlib import Path

from io_schema.clouds.rows import Rows, holds_point, is_readable, open_rows, open_text, split_fields
from io_schema.clouds.source import MAX_HEADER_BYTES, FormatError, Source, with_times

DELIMITERS = (";", ",", "|", None, "\t")  # a tab of its own only serves cells that are empty or hold spaces
MAX_TITLE_LINES = 100  # titles, comments and column names above the first point
AXIS_NAMES = (
    r"(\w+[._ ])?x|east(ing)?|points\w*:0",
    r"(\w+[._ ])?y|north(ing)?|points\w*:1",
    r"(\w+[._ ])?z|elev(ation)?|height|alt(itude)?|points\w*:2",
)
NUMBER = r"\s*[-+]?[.,]?\d"
METRES = r"(?i)\s*[(\[]m(et(er|re)s?)?[)\]]|_m\b"
OTHER_UNITS = r"(?i)(?<![a-z])(mm|cm|km|ft|feet|deg|lat(itude)?|lon(g(itude)?)?)(?![a-z])"


class NoPointsError(FormatError):
    """Text that holds no table of points, such as a note that lies among a map's tiles."""


def open_xyz(path: Path) -> Source:
    with open_text(path) as file:
        head = file.read(MAX_HEADER_BYTES)
    if "\0" in head:
        raise FormatError("expected text, found binary data")
    lines = head.split("\n")[:MAX_TITLE_LINES]
    for number, line in enumerate(lines):
        for delimiter in DELIMITERS if holds_point(line) else ():
            width = len(split_fields(line, delimiter))
            names = _column_names(lines[:number], delimiter, width) if width >= 3 else []
            columns = _xyz_columns(names)
            rows = Rows(number, columns or [0, 1, 2], delimiter)
            if width >= 3 and is_readable([line], rows):
                if names and not columns and (width > 3 or re.search(OTHER_UNITS, " ".join(names))):
                    raise FormatError(f"expected columns named x, y and z, in metres; found {' '.join(names)[:80]!r}")
                while rows.skip and _is_damaged_point(lines[rows.skip - 1], delimiter, width):
                    rows = rows._replace(skip=rows.skip - 1)  # so that it is reported, not taken for a title
                return with_times(partial(_open_columns, path, rows), [*rows.columns], names)
    raise NoPointsError("expected rows of x y z as plain numbers, with no thousands separators, and found none")


def _open_columns(path: Path, rows: Rows, columns: list[int]) -> Source:
    return open_rows(path, rows._replace(columns=columns))


def _is_damaged_point(line: str, delimiter: str | None, width: int) -> bool:
    cells = split_fields(line, delimiter)
    return holds_point(line) and len(cells) == width and sum(bool(re.match(NUMBER, cell)) for cell in cells) >= 2


def _column_names(above: list[str], delimiter: str | None, width: int) -> list[str]:
    """The nearest line of `width` cells that names x, y and z, or else the nearest that is no comment or title."""
    fallback: list[str] = []
    for line in reversed(above):
        cells = split_fields(re.sub(METRES, "", line.lstrip("#/% ")), delimiter)
        names = [cell.strip(' "').lower() for cell in cells]
        if len(names) == width:
            if _xyz_columns(names):
                return names
            if not fallback and holds_point(line) and all(names[1:]):
                fallback = names
    return fallback


def _xyz_columns(names: list[str]) -> list[int] | None:
    columns = []
    for axis, pattern in zip("xyz", AXIS_NAMES, strict=True):
        matches = [i for i, name in enumerate(names) if re.fullmatch(pattern, name) and not name.startswith("normal")]
        if axis not in names and len(matches) != 1:
            return None
        columns.append(names.index(axis) if axis in names else matches[0])
    return columns
