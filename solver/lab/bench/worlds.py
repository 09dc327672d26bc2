"""The worlds of a benchmark: data folders as they are, and simulated ones for as long as they are needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from io_schema.errors import InputError
from io_schema.layout import Dataset, find_dataset
from solver.lab.cases import cases_of
from solver.lab.simulate import GROUPS, WORLDS, Simulation, build_world, write_folder


@dataclass(frozen=True)
class Source:
    name: str
    dataset: Dataset | None = None  # None for a world that is still to be simulated


def find_sources(words: Iterable[str]) -> list[Source]:
    """A word is a world, a group of worlds, a data folder, or a folder of data folders, in that order."""
    sources = [source for word in words for source in _sources_of(word)]
    return list({source.name: source for source in sources}.values())


@contextmanager
def opened(source: Source, seed: int, count: int, conditions: Iterable[str], camera: bool) -> Iterator[Dataset]:
    if source.dataset is not None:
        yield source.dataset
        return
    with TemporaryDirectory(prefix="solver-bench-") as folder:
        write_folder(Simulation(build_world(source.name, seed), seed, conditions), Path(folder), count, camera=camera)
        yield find_dataset(Path(folder))


def _sources_of(word: str) -> list[Source]:
    if word in GROUPS or word in WORLDS:
        return [Source(name) for name in GROUPS.get(word, (word,))]
    path = Path(word)
    if not path.is_dir():
        raise InputError(f"{word}: neither a folder nor a world; `solver simulate --list` names the worlds")
    inside = [] if (path / "map").is_dir() else sorted(found.parent for found in path.glob("*/map"))
    sources = []
    for folder in inside or [path]:
        dataset = find_dataset(folder)
        cases_of(dataset)  # so that a fault shows before any work
        sources.append(Source(f"./{folder}" if str(folder) in WORLDS else str(folder), dataset))
    return sources
