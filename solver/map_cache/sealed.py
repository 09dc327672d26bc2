"""A file of arrays and JSON that is memory-mapped, and believed only if its checksum holds.

It consists of the arrays, the JSON, the JSON's offset, and a checksum of all that and of the key it was written under.
"""

import json
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128

from solver.arrays import Array

ALIGNMENT_BYTES = 64  # a line of the CPU's cache
_OFFSET_BYTES, _CHECKSUM_BYTES = 8, 16


def write_sealed(path: Path, key: bytes, content: Any, arrays: Sequence[Array]) -> None:
    checksum, layouts = xxh3_128(key), []
    with path.open("xb") as file:

        def write(data: bytes | memoryview) -> None:
            checksum.update(data)
            file.write(data)

        for array in arrays:
            write(bytes(-file.tell() % ALIGNMENT_BYTES))
            is_fortran = array.flags.fnc  # to numba, another order is another type
            layouts.append((array.shape, array.dtype.str, file.tell(), is_fortran))
            write(array.ravel("F" if is_fortran else "C").view(np.uint8).data)
        write(json.dumps([content, layouts]).encode() + file.tell().to_bytes(_OFFSET_BYTES))
        file.write(checksum.digest())


def read_sealed(path: Path, key: bytes) -> tuple[Any, list[Array]]:
    """Raises `ValueError` unless every byte is as it was written under this key."""
    with path.open("rb") as file:
        # Copy-on-write: to numba a read-only array is another type, for which it would compile every kernel again.
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    body, checksum = memoryview(mapped)[:-_CHECKSUM_BYTES], xxh3_128(key)
    checksum.update(body)
    if checksum.digest() != mapped[-_CHECKSUM_BYTES:]:
        raise ValueError("the checksum does not hold")
    content, layouts = json.loads(bytes(body[int.from_bytes(body[-_OFFSET_BYTES:]) : -_OFFSET_BYTES]))
    return content, [
        np.frombuffer(body, dtype, np.prod(shape, dtype=int), offset).reshape(shape, order="F" if is_fortran else "C")
        for shape, dtype, offset, is_fortran in layouts
    ]
