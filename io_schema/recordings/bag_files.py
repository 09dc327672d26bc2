"""A bag as one stream of messages: one file, or the files of a folder in the order of their names."""

import re
import shutil
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from tempfile import mkdtemp

import zstandard

from io_schema.errors import InputError, reading
from io_schema.recordings.mcap_file import McapFile
from io_schema.recordings.ros1_file import Ros1File
from io_schema.recordings.sqlite_file import SqliteFile
from io_schema.recordings.storage import Message, Storage, Topic

STORAGES: dict[str, Callable[[Path], Storage]] = {".bag": Ros1File, ".mcap": McapFile, ".db3": SqliteFile}
UNFINISHED, COMPRESSED = ".active", ".zstd"  # what the recorders put after those suffixes


class BagFiles:
    """A folder's `metadata.yaml` is not needed: a recorder that is killed writes none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._storages: dict[Path, Storage] = {}
        self._unreadable: list[Path] = []
        with reading(path):
            files = bag_files(path)
            for file in files:
                try:
                    self._storages[file] = STORAGES[_kind(file)](self._plain(file))
                except InputError:
                    if not self._storages:
                        raise
                    self._unreadable.append(file)  # the recorder had only just begun it
        self.counts = sum((storage.counts for storage in self._storages.values()), Counter[Topic]())

    @property
    def damaged(self) -> list[Path]:
        return [file for file, storage in self._storages.items() if storage.damaged] + self._unreadable

    def messages(self, topics: Collection[Topic]) -> Iterator[Message]:
        with reading(self._path):
            for storage in self._storages.values():
                yield from storage.messages(topics)

    def _plain(self, file: Path) -> Path:
        if file.suffix.lower() != COMPRESSED:
            return file
        plain = Path(mkdtemp(prefix="solver-"), file.stem)
        weakref.finalize(self, shutil.rmtree, plain.parent, ignore_errors=True)
        try:
            with zstandard.open(file) as source, plain.open("wb") as target:
                shutil.copyfileobj(source, target)
        except zstandard.ZstdError as error:
            raise InputError(f"{file}: {error}") from error
        return plain


def bag_files(path: Path) -> list[Path]:
    """None if the path is no bag."""
    if not path.is_dir():
        return [path] if _kind(path) in STORAGES else []
    files = [file for file in in_name_order(path) if _kind(file) in STORAGES]
    return [file for file in files if file.with_suffix("") not in files]  # `ros2 bag play` leaves the unpacked twin


def in_name_order(folder: Path) -> list[Path]:
    """Its visible files, with 2 before 10, and 1.25 before 1.5."""

    def key(file: Path) -> list[str | float]:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", file.name)
        return [(float(part) if "." in part else int(part)) if index % 2 else part for index, part in enumerate(parts)]

    with reading(folder):
        return sorted((file for file in sorted(folder.iterdir()) if file.name[0] != "." and file.is_file()), key=key)


def _kind(file: Path) -> str:
    return Path(file.name.lower().removesuffix(UNFINISHED).removesuffix(COMPRESSED)).suffix
