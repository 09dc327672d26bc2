"""PCD, the Point Cloud Library's format: ASCII, binary and compressed. `VIEWPOINT` is not applied."""

from pathlib import Path
from typing import Any

import numpy as np

from io_schema.clouds.pcd_compressed import open_compressed
from io_schema.clouds.records import Record, open_records
from io_schema.clouds.rows import Rows, open_rows
from io_schema.clouds.source import MAX_RECORD_BYTES, FormatError, Source, checked_count, header_lines, xyz_indices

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
    if any(repeats[i] != 1 for i in xyz):
        raise FormatError("COUNT: expected 1 for each of x, y and z")

    match " ".join(header["DATA"]).lower():
        case "binary":
            return open_records(path, start, count, Record.packed(types, xyz))
        case "binary_compressed":
            return open_compressed(path, start, count, Record.packed(types, xyz))
        case "ascii":
            return open_rows(path, Rows(skip=len(lines), columns=[sum(repeats[:i]) for i in xyz]), count)
        case other:
            raise FormatError(f"DATA: expected ascii, binary or binary_compressed, found {other[:40]!r}")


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
    letters, sizes = header.get("TYPE", []), _whole_numbers(header, "SIZE")
    if not len(letters) == len(sizes) == len(repeats) == fields:
        raise FormatError(f"expected SIZE, TYPE and COUNT to have one entry for each of the {fields} FIELDS")
    codes = [f"{letter.lower()}{size}" for letter, size in zip(letters, sizes, strict=True)]
    if not NUMBER_TYPES.issuperset(codes):
        raise FormatError(f"TYPE and SIZE: {min(set(codes) - NUMBER_TYPES)[:40].upper()!r} is not a kind of number")
    if max(repeats) > MAX_RECORD_BYTES:
        raise FormatError(f"COUNT claims {max(repeats):,} values a point, and the limit is {MAX_RECORD_BYTES:,}")
    return [np.dtype((f"<{code}", (repeat,))) for code, repeat in zip(codes, repeats, strict=True)]
