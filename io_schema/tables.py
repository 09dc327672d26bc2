"""Splits the text tables (ground truth, submissions, tiers) into fields, as editors and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from io_schema.errors import InputError
from io_schema.files import read_text

POSE_FIELDS = ("r11", "r12", "r13", "tx", "r21", "r22", "r23", "ty", "r31", "r32", "r33", "tz")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


class Row(NamedTuple):
    source: str  # the file and the line, for messages
    fields: list[str]


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip(' \t,;"') and not line.lstrip().startswith("#"):
            yield f"{path}, line {number}", line


def split(source: str, line: str, delimiter: str) -> Row:
    try:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{source}: {error}") from error
    return Row(source, [field.strip() for field in fields])


def read_pose_rows(path: Path, leading: tuple[str, ...]) -> Iterator[tuple[Row, list[list[str]]]]:
    """Each row with its pose as a 4 x 4, skipping titles and a header above the first."""
    columns = (*leading, *POSE_FIELDS)
    started = False
    for source, line in read_lines(path):
        row = _split_pose_row(source, line, len(columns))
        started = started or _is_mostly_numbers(row.fields)
        if not started:
            continue
        if len(row.fields) != len(columns):
            raise InputError(f"{source}: expected {len(columns)} fields ({' '.join(columns)}), found {len(row.fields)}")
        # A comma that is left inside a number did not separate fields, so it is the decimal mark.
        row.fields[1:] = [field.replace(",", ".") for field in row.fields[1:]]
        pose = row.fields[len(leading) :]
        yield row, [pose[0:4], pose[4:8], pose[8:12], ["0", "0", "0", "1"]]
    if not started and (first := next(read_lines(path), None)):
        raise InputError(f"{first[0]}: expected rows of {len(columns)} fields ({' '.join(columns)})")


def _is_mostly_numbers(fields: list[str]) -> bool:
    """Tells a row of poses, even a damaged one, from a title or a header."""
    return 2 * sum(bool(_NUMBER.fullmatch(field)) for field in fields) > max(len(fields), 2)


def _split_pose_row(source: str, line: str, count: int) -> Row:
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
    return re.sub(r"\s|^#", "_", scenario_id)


def format_pose(T_map_base: Sequence[Sequence[float]]) -> str:
    """The top 3 x 4, with every digit: ten are too few for millimetres on a UTM map."""
    return " ".join([repr(value) for row in T_map_base[:3] for value in row])
