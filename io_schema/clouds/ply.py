"""PLY, ASCII or binary of either byte order. Only the vertices are read."""

from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from io_schema.clouds.records import Record, open_records
from io_schema.clouds.rows import Rows, open_rows
from io_schema.clouds.source import FormatError, Source, checked_count, header_lines, with_times, xyz_indices

BYTE_ORDERS: dict[str, Literal["<", ">"]] = {"binary_little_endian": "<", "binary_big_endian": ">"}
OLD_TYPE_NAMES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "double": "float64",
}
TYPE_NAMES = {*OLD_TYPE_NAMES.values(), "int64", "uint64"}


class Element(NamedTuple):
    name: str
    length: int
    properties: list[str]
    type_names: list[str]
    lists: dict[int, list[str]]  # by a list property's position, the types of its length and of its items


def open_ply(path: Path) -> Source:
    with path.open("rb") as file:
        lines = header_lines(file, "end_header")
        start = file.tell()
    encoding, elements = _parse_header(lines)
    position = next((i for i, element in enumerate(elements) if element.name == "vertex"), None)
    if position is None:
        raise FormatError("the header has no vertex element")
    before, vertices, after = elements[:position], elements[position], elements[position + 1 :]
    xyz, count = xyz_indices(vertices.properties), checked_count(vertices.length)
    following = sum(element.length for element in after)

    if encoding not in ("ascii", *BYTE_ORDERS):
        raise FormatError(f"format: expected ascii, {' or '.join(BYTE_ORDERS)}, found {encoding[:40]!r}")
    if encoding != "ascii":
        with path.open("rb") as file:
            file.seek(start)
            for element in before:
                _skip(file, element, encoding, path.stat().st_size)
            start = file.tell()

    def open_fields(fields: list[int]) -> Source:
        if encoding != "ascii":
            return open_records(path, start, count, _record(vertices, encoding, fields), ends_file=not following)
        _check_plain(vertices.type_names[: max(fields) + 1])
        skip = len(lines) + sum(checked_count(element.length) for element in before)
        is_float32 = all(vertices.type_names[i] == "float32" for i in fields)
        return open_rows(path, Rows(skip, fields, None, is_float32), count, following)

    return with_times(open_fields, xyz, vertices.properties)


def _skip(file: BinaryIO, element: Element, encoding: str, file_bytes: int) -> None:
    """Moves past a binary element. If it has lists, as faces do, only reading each one's length finds its end."""
    fields = [element.lists.get(i, [name]) for i, name in enumerate(element.type_names)]
    _check_plain([name for names in fields for name in names])
    sizes = [[np.dtype(name).itemsize for name in names] for names in fields]
    order: Literal["little", "big"] = "little" if BYTE_ORDERS[encoding] == "<" else "big"
    position = file.tell() + (0 if element.lists else element.length * sum(size for (size,) in sizes))
    for _ in range(element.length if element.lists else 0):
        for size, *item in sizes:
            if item and position < file_bytes:
                file.seek(position)
                position += item[0] * int.from_bytes(file.read(size), order)
            position += size
        if position > file_bytes:
            break
    file.seek(min(position, file_bytes))


def _parse_header(lines: list[list[str]]) -> tuple[str, list[Element]]:
    encoding, elements = "", []
    for words in lines:
        match words:
            case ["format", encoding, *_]:
                pass
            case ["element", name, length] if length.isdecimal():
                elements.append(Element(name, int(length), [], [], {}))
            case ["property", type_name, *parts, name] if elements:
                if type_name == "list" and len(parts) == 2:
                    elements[-1].lists[len(elements[-1].properties)] = [OLD_TYPE_NAMES.get(p, p) for p in parts]
                elements[-1].properties.append(name)
                elements[-1].type_names.append(OLD_TYPE_NAMES.get(type_name, type_name))
            case ["element" | "property", *_]:
                raise FormatError(f"cannot read the header line {' '.join(words)[:80]!r}")
    return encoding, elements


def _check_plain(type_names: list[str]) -> None:
    for name in type_names:
        if name not in TYPE_NAMES:
            raise FormatError(f"a property of type {name[:40]!r} in or before the vertices is not supported")


def _record(element: Element, encoding: str, xyz: list[int]) -> Record:
    _check_plain(element.type_names)
    return Record.packed([np.dtype(name).newbyteorder(BYTE_ORDERS[encoding]) for name in element.type_names], xyz)
