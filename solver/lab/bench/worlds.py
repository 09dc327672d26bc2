"""The worlds of a benchmark: data folders as they are, and simulated ones for as long as they are needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from io_schema.errors import InputError
from io_schema.layout import Dataset, find_dataset
from solver.lab.cases import cases_of
from solver.lab.simulate import GROUPS, WORLDS, Simulation, build_world, write_folder

SUITES = {
    "gaps": (
        *(f"{world}+stations" for world in ("apartment", "hotel", "office", "warehouse_small")),
        *(f"{world}+stations+changed" for world in ("garage", "street")),
        *(f"{world}+thin_part" for world in ("atrium", "corridor_loop", "hotel", "twin_rooms")),
        *(f"{world}+missing_part" for world in ("corridor_loop", "garage", "hotel")),
        *(f"{world}+height_band" for world in ("apartment", "garage", "office", "warehouse_small")),
        *(f"{world}+lost_surfaces" for world in ("hotel", "office", "street", "warehouse_small")),
        *(f"{world}+holes" for world in ("corridor_loop", "garage", "hotel", "office")),
    ),
    "rigs": (
        *(f"{world}+moving" for world in ("lab", "street")),
        *(f"{world}+narrow" for world in ("apartment", "warehouse_small")),
        *(f"{world}+aloft" for world in ("atrium", "yard")),
        *(f"{world}+any_axes" for world in ("lab", "street")),
        *("office+inverted", "garage+slanted", "room_small+mirror", "street+speeding"),
    ),
}


@dataclass(frozen=True)
class Source:
    name: str  # a folder, or a world and its conditions with a plus before each
    dataset: Dataset | None = None  # None for a world that is still to be simulated

    @property
    def conditions(self) -> list[str]:
        return [] if self.dataset else self.name.split("+")[1:]

    def seeds(self, first: int, count: int) -> Sequence[int | None]:
        return [None] if self.dataset else range(first, first + count)

    def simulation(self, seed: int, more_conditions: Iterable[str]) -> Simulation:
        return Simulation(build_world(self.name.partition("+")[0], seed), seed, [*self.conditions, *more_conditions])


def find_scans(folder: Path) -> Dataset:
    cases_of(dataset := find_dataset(folder))  # so that a fault shows before any work
    return dataset


def find_sources(words: Iterable[str], find_data: Callable[[Path], Dataset] = find_scans) -> list[Source]:
    """A word is a suite, a world or a group of worlds, a data folder, or a folder of data folders, in that order."""
    sources = [source for word in words for source in _simulated(word) or _folders(Path(word), find_data)]
    return list({source.name: source for source in sources}.values())


@contextmanager
def opened(source: Source, seed: int | None, count: int, conditions: Iterable[str], camera: bool) -> Iterator[Dataset]:
    if source.dataset is not None:
        yield source.dataset
        return
    with TemporaryDirectory(prefix="solver-bench-") as folder:
        write_folder(source.simulation(seed or 0, conditions), Path(folder), count, camera=camera)
        yield find_dataset(Path(folder))


def _simulated(word: str) -> list[Source]:
    head, plus, conditions = word.partition("+")
    names = (SUITES | GROUPS).get(head, [head] if head in WORLDS else [])
    return [Source(name + plus + conditions) for name in names]


def _folders(path: Path, find_data: Callable[[Path], Dataset]) -> list[Source]:
    if not path.is_dir():
        raise InputError(f"{path}: neither a folder nor a world; `solver simulate --list` names the worlds")
    inside = [] if (path / "map").is_dir() else sorted(found.parent for found in path.glob("*/map"))
    return [Source(f"./{each}" if _simulated(str(each)) else str(each), find_data(each)) for each in inside or [path]]
