"""A point cloud on disk: one file of any format, or a folder of tiles."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from io_schema.clouds.e57 import open_e57
from io_schema.clouds.las import open_las
from io_schema.clouds.npy import open_npy
from io_schema.clouds.pcd import open_pcd
from io_schema.clouds.ply import open_ply
from io_schema.clouds.raw import open_raw
from io_schema.clouds.source import MAX_FILE_BYTES, MAX_POINTS, FormatError, Points, Source
from io_schema.clouds.spill import Spill, Spilled
from io_schema.clouds.xyz import NoPointsError, open_xyz
from io_schema.errors import InputError

READERS: dict[str, Callable[[Path], Source]] = {
    ".pcd": open_pcd,
    ".ply": open_ply,
    ".las": open_las,
    ".laz": open_las,
    ".e57": open_e57,
    ".bin": open_raw,
    ".npy": open_npy,
    ".xyz": open_xyz,
    ".csv": open_xyz,
    ".txt": open_xyz,
}
CLOUD_SUFFIXES = tuple(READERS)
NOTE_SUFFIXES = (".txt", ".csv")  # beside tiles, such a file may be a note or an index


class Cloud:
    """Iterating yields (n, 3) pieces, and can be repeated. Damage inside a file raises InputError when it is met."""

    def __init__(self, path: Path, tiles: dict[Path, Source]) -> None:
        self.path = path
        self.tiles = tiles
        self._spilled: dict[Path, list[Spilled]] = {}

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(self.tiles)

    @cached_property
    def count(self) -> int:
        """Points, with those that are deleted or not finite. Free, but for XYZ and CSV, which are read for it."""
        return sum(
            sum(map(len, self._pieces(file))) if source.length is None else source.length
            for file, source in self.tiles.items()
        )

    def __iter__(self) -> Iterator[Points]:
        return self._within(MAX_POINTS, self._pieces)

    def read(self, max_points: int = MAX_POINTS) -> Points:
        """All points as one array."""
        self.check_limit(max_points)
        return joined(list(self.once(max_points)))

    def once(self, max_points: int = MAX_POINTS) -> Iterator[Points]:
        """The pieces, with nothing kept for a further pass."""
        return self._within(max_points, self._pieces if self._spilled else self._decoded)

    def check_limit(self, max_points: int) -> None:
        claimed = sum(source.length or 0 for source in self.tiles.values())
        if claimed > max_points:
            raise InputError(f"{self.path}: it holds {claimed:,} points, and the limit is {max_points:,}")

    def _within(self, max_points: int, pieces_of: Callable[[Path], Iterator[Points]]) -> Iterator[Points]:
        found = 0
        for file in self.tiles:
            for piece in pieces_of(file):
                found += len(piece)
                if found > max_points:
                    raise InputError(f"{self.path}: it holds more points than the limit of {max_points:,}")
                if len(piece):
                    yield piece

    @cached_property
    def _spill(self) -> Spill | None:
        try:
            return Spill()
        except OSError:
            return None

    def _decoded(self, file: Path) -> Iterator[Points]:
        with _naming(file):
            yield from self.tiles[file].pieces()

    def _pieces(self, file: Path) -> Iterator[Points]:
        if not self.tiles[file].costly or self._spill is None:
            yield from self._decoded(file)
        elif file in self._spilled:
            yield from self._spill.get(self._spilled[file])
        else:
            entries = []
            for piece in self._decoded(file):
                entries.append(self._spill.put(piece))
                yield piece
            if all(entries):
                self._spilled[file] = list(filter(None, entries))


def joined(pieces: list[Points]) -> Points:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [np.empty((0, 3))])


def open_cloud(path: str | os.PathLike[str]) -> Cloud:
    """Checks the headers and sizes of a file, or of every tile under a folder. Reads no points yet."""
    path = Path(path)
    with _naming(path):
        tiles = _open_tiles(path) if path.is_dir() else {path: _open_file(path)}
        if all(source.length == 0 for source in tiles.values()):
            raise FormatError("it holds no points")
    cloud = Cloud(path, tiles)
    cloud.check_limit(MAX_POINTS)
    return cloud


def read_cloud(path: str | os.PathLike[str], max_points: int = MAX_POINTS) -> Points:
    """All points as one (n, 3) array, float32 if the file is and otherwise float64. NaN rows are kept."""
    return open_cloud(path).read(max_points)


def _open_file(path: Path) -> Source:
    size = path.stat().st_size
    if path.suffix.lower() not in READERS:
        raise FormatError(f"expected a point cloud, with one of the suffixes {' '.join(CLOUD_SUFFIXES)}")
    if size == 0:
        raise NoPointsError("the file is empty" if path.is_file() else "not an ordinary file")
    if size > MAX_FILE_BYTES:
        raise FormatError(f"the file has {size / 1e9:,.0f} GB, and the limit is {MAX_FILE_BYTES / 1e9:,.0f} GB")
    return READERS[path.suffix.lower()](path)


def _open_tiles(folder: Path) -> dict[Path, Source]:
    tiles = {}
    for file in _visible_files(folder):
        if file.suffix.lower() in READERS:
            with _naming(file):
                try:
                    tiles[file] = _open_file(file)
                except NoPointsError:
                    if file.suffix.lower() not in NOTE_SUFFIXES:
                        raise
    if not tiles:
        raise FormatError(f"the folder holds no point cloud ({' '.join(CLOUD_SUFFIXES)})")
    return tiles


def _visible_files(folder: Path) -> Iterator[Path]:
    """In a fixed order. Unlike a glob, this does not pass over a folder that cannot be read."""
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            yield from _visible_files(entry) if entry.is_dir() else [entry]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from error
