"""Hashes of what a prepared map depends on: the points, and the code that prepared them."""

import hashlib
import os
from functools import cache
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

import io_schema
import solver
from io_schema.clouds import Cloud
from io_schema.errors import InputError
from solver.arrays import Floats
from solver.result import MapPoints
from solver.sweep.kernels.cache import cache_folder
from solver.sweep.maps.survey import pieces


def map_key(points: MapPoints, up: Floats | None) -> bytes:
    """Of the content, since a copy may keep a file's size and times. Files are hashed as they are, not decoded."""
    key = xxh3_128(repr(None if up is None else np.asarray(up).tolist()).encode())
    if isinstance(points, Cloud):
        for path in points.files:
            key.update(os.fsencode(path.name) + _file_key(path))  # the name tells the format
    else:
        for piece in pieces(points, np.zeros(3)):
            key.update(piece.data)
    return key.digest()


@cache
def code_key() -> bytes:
    """The kernels' folder is named after the CPU and the compiler, which decide the last bit of a sum."""
    key = xxh3_128(f"{np.__version__} {cache_folder().name}".encode())
    for package in (solver, io_schema):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            key.update(path.read_bytes())
    return key.digest()


def _file_key(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxh3_128).digest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
