"""PCD, the Point Cloud Library's format: ASCII, binary and compressed."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from io_schema.clouds.pcd_compressed import open_compressed
from io_schema.clouds.records import Record, open_records
from io_schema.clouds.rows import Rows, open_rows
from io_schema.clouds.source import (
    MAX_RECORD_BYTES,
    FormatError,
    Sensor,
    Source,
    checked_count,
    header_lines,
    with_times,
    xyz_indices,
)

Header = dict[str, list[str]]

NUMBER_TYPES = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}


def open_pcd(path: Path) -> Source:
    with path.open("rb") as file:
        lines = header_lines(file, "DATA")
        start = file.tell()
    header = {words[0].upper(): words[1:] for words in lines if words}
    names = header.get("FIELDS") or header.get("COLUMNS", [])
    xyz, count = xyz_indices(names), _point_count(header)
    repeats = _whole_numbers(header, "COUNT") or [1] * len(names)
    types = _field_types(header, len(names), repeats)

    def open_fields(fields: list[int]) -> Source:
        if unknown := [names[i] for i in fields if types[i].base.kind == "V" or repeats[i] != 1]:
            raise FormatError(f"TYPE, SIZE and COUNT: expected one number for {unknown[0][:40]}")
        match " ".join(header["DATA"]).lower():
            case "binary":
                return open_records(path, start, count, Record.packed(types, fields))
            case "binary_compressed":
                return open_compressed(path, start, count, Record.packed(types, fields))
            case "ascii":
                is_float32 = all(types[i].base == np.float32 for i in fields)
                return open_rows(path, Rows(len(lines), [sum(repeats[:i]) for i in fields], None, is_float32), count)
            case other:
                raise FormatError(f"DATA: expected ascii, binary or binary_compressed, found {other[:40]!r}")

    return with_times(open_fields, xyz, names)._replace(sensors=_viewpoint(header))


def _viewpoint(header: Header) -> tuple[Sensor, ...]:
    """Some programs save a sweep in the sensor's frame with its pose here, and others save it moved by that pose."""
    with suppress(ValueError):  # no reader refuses a file for this line
        numbers = [float(word) for word in header.get("VIEWPOINT", [])]
        if len(numbers) == 7 and any(numbers[:3]) and np.isfinite(numbers).all():
            return (Sensor(numbers[:3], numbers[3:], applied=None),)
    return ()


def _whole_numbers(header: Header, keyword: str) -> list[int]:
    words = header.get(keyword, [])
    if not all(word.isdecimal() for word in words):
        raise FormatError(f"{keyword}: expected whole numbers, found {' '.join(words)[:40]!r}")
    return [int(word) for word in words]


def _point_count(header: Header) -> int:
    points, width, height = (_whole_numbers(header, keyword) for keyword in ("POINTS", "WIDTH", "HEIGHT"))
    claims = [checked_count(claim) for claim in points[:1] + [w * (height or [1])[0] for w in width[:1]]]
    if not claims:
        raise FormatError("the header has neither POINTS nor WIDTH")
    if claims[0] != claims[-1] and claims[-1] > 0:  # some writers leave WIDTH and HEIGHT at zero
        raise FormatError(f"POINTS is {claims[0]:,}, but WIDTH x HEIGHT is {claims[-1]:,}")
    return claims[0]


def _field_types(header: Header, fields: int, repeats: list[int]) -> list[np.dtype[Any]]:
    """As in PCL, a field is float32 unless the header says otherwise. One of an unknown type is just so many bytes."""
    letters, sizes = header.get("TYPE", ["F"] * fields), _whole_numbers(header, "SIZE") or [4] * fields
    if not len(letters) == len(sizes) == len(repeats) == fields:
        raise FormatError(f"expected SIZE, TYPE and COUNT to have one entry for each of the {fields} FIELDS")
    codes = [f"{letter.lower()}{size}" for letter, size in zip(letters, sizes, strict=True)]
    if not set(sizes) <= {1, 2, 4, 8}:
        raise FormatError(f"SIZE: expected 1, 2, 4 or 8, found {' '.join(map(str, sizes))[:40]!r}")
    codes = [code if code in NUMBER_TYPES else f"V{size}" for code, size in zip(codes, sizes, strict=True)]
    if max(repeats) > MAX_RECORD_BYTES:
        raise FormatError(f"COUNT claims {max(repeats):,} values a point, and the limit is {MAX_RECORD_BYTES:,}")
    return [np.dtype((f"<{code}", (repeat,))) for code, repeat in zip(codes, repeats, strict=True)]
