"""Text bodies with one point a line, as in XYZ, CSV, ASCII PCD and ASCII PLY."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from io_schema.clouds.source import FormatError, Points, Source, cut_short, overlong
from io_schema.spreadsheets import SPREADSHEET_ERROR

PIECE_CHARACTERS = 1 << 22  # about 130,000 lines
MAX_LINE_CHARACTERS = 1 << 16  # also what keeps a file with no line ends out of memory
SHORTEST_ROW_BYTES = len("0 0 0")
TAIL_ROWS = 20  # this many numbers with equally many decimals show that the writer used a fixed format
FILLER = ' \t,;|"\x1a\0'  # a line of only these is an empty row

# How C libraries, above all Windows', print what is not a number: -nan(ind), 1.#QNAN, -1.#IND00, 1.#INF.
NOT_A_NUMBER = re.compile(r"nan\(\w*\)|1[.,]#(QNAN|SNAN|IND|INF)\w*", re.IGNORECASE)
FLOAT32_DIGITS = 8  # that PCL prints
NEGLIGIBLE_M = 1e-4


class Rows(NamedTuple):
    skip: int  # lines before the first point
    columns: Sequence[int]  # of x, y and z
    delimiter: str | None = None  # None is any white space
    is_float32: bool = False  # so the header says


def open_text(path: Path) -> TextIO:
    """Numbers are ASCII in every code page, so bytes that do not decode can only spoil a title or a label."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


def split_fields(line: str, delimiter: str | None) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), []) if delimiter else line.split()


def parse_rows(lines: list[str], rows: Rows) -> Points:
    """Raises ValueError unless each line has three numbers. Between other delimiters, a comma is a decimal mark."""
    if "#" in (text := "".join(lines)) or "(" in text:
        lines = [NOT_A_NUMBER.sub("nan", line) for line in lines]
    if rows.delimiter != "," and "," in text:
        lines = [line.replace(",", ".") for line in lines]
    # NumPy warns if it finds no row, and warnings cannot be caught safely among threads. So it gets a row of zeros.
    zeros = (rows.delimiter or " ").join("0" * (max(rows.columns) + 1))
    points = np.loadtxt([zeros, *lines], delimiter=rows.delimiter, usecols=rows.columns, quotechar='"', ndmin=2)[1:]
    return _as_declared(points) if rows.is_float32 else points


def _as_declared(points: Points) -> Points:
    """Float32, unless the text is finer: many programs declare that type and then print UTM coordinates in full."""
    with np.errstate(all="ignore"):
        narrow = points.astype(np.float32)
        last_digit = 10 ** (np.floor(np.log10(np.abs(points))) + 1 - FLOAT32_DIGITS)
        return points if (np.abs(narrow - points) > NEGLIGIBLE_M + last_digit / 2).any() else narrow


def holds_point(line: str) -> bool:
    start = line.lstrip(FILLER)
    return start[:1] not in ("", "#") or bool(SPREADSHEET_ERROR.match(start))


def open_rows(path: Path, rows: Rows, count: int | None = None, following: int | None = None) -> Source:
    """The points of a text body: `count` of them if a header says so, then at least `following` rows, or else none."""
    if count is not None and count * SHORTEST_ROW_BYTES > (size := path.stat().st_size):
        raise FormatError(f"the file is cut short: {size:,} bytes cannot hold the {count:,} points that it claims")

    def pieces() -> Iterator[Points]:
        found = 0
        tail: list[str] = []
        for first_line, lines in _line_batches(path, rows.skip):
            filled = list(filter(holds_point, lines))
            wanted = filled if count is None else filled[: max(count - found, 0)]
            found += len(filled)
            if count is not None and found > count and following is None:
                raise overlong(count)
            if wanted:
                tail = (tail + wanted[-TAIL_ROWS:])[-TAIL_ROWS:]
                if lines[-1] and len(wanted) == len(filled):  # the file ends in a point, with no line end
                    _check_last_row(tail, rows.delimiter)
                yield _parse_or_blame(wanted, lines, first_line, rows)
        if count is not None and found < count:
            raise cut_short(found, count)
        if count is not None and following and found < count + following:
            raise FormatError("the file is cut short: it has fewer lines than its header claims")

    return Source(count, pieces, costly=True)


def _line_batches(path: Path, skip: int) -> Iterator[tuple[int, list[str]]]:
    """Whole lines, with the number of the first. The last is empty unless the file ends without a line end."""
    with open_text(path) as file:
        for _ in range(skip):
            if not file.readline(MAX_LINE_CHARACTERS):
                return
        first_line = skip + 1
        while text := file.read(PIECE_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
            lines = text.split("\n")
            if max(map(len, lines)) >= MAX_LINE_CHARACTERS:
                raise FormatError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield first_line, lines
            first_line += len(lines) - 1


def _parse_or_blame(filled: list[str], lines: list[str], first_line: int, rows: Rows) -> Points:
    def blame(line: str, expected: str = "numbers for x, y and z") -> FormatError:
        return FormatError(f"line {first_line + lines.index(line)}: expected {expected}, found {line[:80]!r}")

    try:
        points = parse_rows(filled, rows)
    except ValueError as error:
        while len(filled) > 1:  # halve towards the first bad line
            half = len(filled) // 2
            filled = filled[half:] if is_readable(filled[:half], rows) else filled[:half]
        raise blame(filled[0]) from error
    if len(points) < len(filled):  # a quoted cell may span lines, but NumPy also drops rows without a word
        if errors := [line for line in filled if SPREADSHEET_ERROR.match(line.lstrip(FILLER))]:
            raise blame(errors[0])
        reader, whole_lines = csv.reader(filled, delimiter=rows.delimiter or " ", strict=True), 0
        try:
            for _ in reader:
                whole_lines = reader.line_num
        except csv.Error as error:
            raise blame(filled[whole_lines], "a closing quote") from error
    return points


def is_readable(lines: list[str], rows: Rows) -> bool:
    try:
        return len(parse_rows(lines, rows)) == len(lines)
    except ValueError:
        return False


def _check_last_row(tail: list[str], delimiter: str | None) -> None:
    """A last line with no line end is whole if it looks like those before it."""
    *before, last = (split_fields(line, delimiter) for line in tail)
    if not before:
        return
    decimals = [len(fields[-1].replace(",", ".").partition(".")[2].strip()) for fields in (*before, last)]
    fixed_format = len(tail) == TAIL_ROWS and len(set(decimals[:-1])) == 1
    lost_digits = fixed_format and decimals[-1] < decimals[0] and not last[-1].strip().isalpha()
    if len(last) < min(map(len, before)) or lost_digits:
        raise FormatError(f"the file is cut short: it ends inside the line {tail[-1][:80]!r}")
