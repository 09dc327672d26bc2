"""Splits the text tables (ground truth, submissions, tiers) into fields, as editors and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from io_schema.errors import InputError
from io_schema.files import read_text
from io_schema.spreadsheets import SPREADSHEET_ERROR

POSE_FIELDS = ("r11", "r12", "r13", "tx", "r21", "r22", "r23", "ty", "r31", "r32", "r33", "tz")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


class Row(NamedTuple):
    source: str  # the file and the line, for messages
    fields: list[str]


def read_lines(path: Path, errors: str = "strict") -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path, errors).splitlines(), start=1):
        is_comment = line.lstrip().startswith("#") and not SPREADSHEET_ERROR.match(line.lstrip())
        if line.strip(' \t,;"') and not is_comment:
            yield f"{path}, line {number}", line


def split(source: str, line: str, delimiter: str, *, strict: bool = False) -> Row:
    try:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error as error:
        raise InputError(f"{source}: cannot be split into cells; is a quote left open? ({error})") from error
    return Row(source, [field.strip() for field in fields])


def read_pose_rows(path: Path, *leadings: tuple[str, ...]) -> Iterator[tuple[Row, list[list[str]]]]:
    """Each row with its pose as a 4 x 4, skipping titles and a header above the first.

    The pose follows one of the `leadings`. The first row tells which, and the others must agree.
    """
    layouts, started = [(*leading, *POSE_FIELDS) for leading in leadings], False
    for source, line in read_lines(path):
        rows = {columns: split_numbers(source, line, len(columns)) for columns in layouts}
        columns, row = min(rows.items(), key=lambda item: len(item[0]) != len(item[1].fields))
        if not (started or is_mostly_numbers(row.fields)):
            continue
        check_width(row, columns)
        layouts, started = [columns], True
        row.fields[1:] = with_decimal_points(row.fields[1:])
        yield row, as_matrix(row.fields[-len(POSE_FIELDS) :])
    if not started and (first := next(read_lines(path), None)):
        raise InputError(f"{first[0]}: expected rows of {len(layouts[0])} fields ({' '.join(layouts[0])})")


def read_named_rows(path: Path, needed: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's source and its cells by name, below the first line that names the `needed` columns."""
    lines = read_lines(path)
    for source, line in lines:
        for delimiter in ",;\t|":
            columns = ["_".join(name.lower().split()) for name in split(source, line, delimiter).fields]
            if set(needed) <= set(columns):
                for row in (split(*rest, delimiter, strict=True) for rest in lines):
                    yield row.source, dict(zip(columns, row.fields, strict=False))
                return
    raise InputError(f"{path}: expected a header with the columns {', '.join(needed)}")


def check_width(row: Row, columns: Sequence[str]) -> None:
    if len(row.fields) != len(columns):
        raise InputError(f"{row.source}: expected {len(columns)} fields ({' '.join(columns)}), found {len(row.fields)}")


def with_decimal_points(fields: Sequence[str]) -> list[str]:
    """A comma that is left inside a number did not separate fields, so it is the decimal mark."""
    return [field.replace(",", ".") for field in fields]


def as_matrix(pose: list[str]) -> list[list[str]]:
    return [pose[0:4], pose[4:8], pose[8:12], ["0", "0", "0", "1"]]


def is_mostly_numbers(fields: list[str]) -> bool:
    """Tells a row of poses, even a damaged one, from a title or a header."""
    return 2 * sum(bool(_NUMBER.fullmatch(field)) for field in fields) > max(len(fields), 2)


def split_numbers(source: str, line: str, count: int) -> Row:
    """Splits at the separator that comes nearest to `count` fields."""
    if len(fields := line.split()) == count and not any(mark in line for mark in ',;"'):
        return Row(source, fields)
    rows = [split(source, line, delimiter) for delimiter in ";\t,"] + [split(source, " ".join(fields), " ")]
    for row in rows:
        while row.fields and not row.fields[-1]:
            row.fields.pop()
    return min(rows, key=lambda row: abs(len(row.fields) - count))


def format_id(scenario_id: str) -> str:
    """The id as one field: white space in it would make the organizers' scorer reject the whole file."""
    return re.sub('\\s|^[#"\ufeff]', "_", scenario_id)


def format_ids(ids: Collection[str]) -> dict[str, str]:
    """Each id as a field of its own. One that `format_id` would make like another is percent-encoded instead."""
    spellings = Counter(map(format_id, ids))
    fields: dict[str, str] = {}
    for name in ids:
        field = format_id(name)
        if field != name and spellings[field] > 1:
            field = name
            while spellings[field := quote(field, safe="")]:
                pass
            spellings[field] += 1
        fields[name] = field
    return fields


def format_pose(T_map_base: Sequence[Sequence[float]]) -> str:
    """The top 3 x 4, with every digit: ten are too few for millimetres on a UTM map."""
    return " ".join([repr(value) for row in T_map_base[:3] for value in row])
