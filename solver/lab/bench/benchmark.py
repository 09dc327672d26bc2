"""Runs every contender on every world, one process at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from solver.lab.bench.contenders import Contender
from solver.lab.bench.summary import Figures, random_score, summarize
from solver.lab.bench.trial import Trial, run_trial
from solver.lab.bench.worlds import Source, opened
from solver.lab.cases import cases_of
from solver.runner.machine import describe_machine
from solver.runner.methods import METHODS
from solver.version import __version__


@dataclass(frozen=True)
class Section:
    """The figures of one world, or of all together."""

    name: str
    random_score: float
    figures: tuple[Figures, ...]


@dataclass(frozen=True)
class Benchmark:
    version: str
    machine: str
    seed: int  # the first
    seeds: int
    conditions: tuple[str, ...]
    overall: Section
    worlds: tuple[Section, ...]
    trials: tuple[Trial, ...]

    @property
    def sections(self) -> tuple[Section, ...]:
        """Each world and, if there are several, all together."""
        return (*self.worlds, self.overall) if len(self.worlds) > 1 else self.worlds


def run_benchmark(
    sources: Sequence[Source],
    contenders: Sequence[Contender],
    *,
    count: int,
    seed: int = 1,
    seeds: int = 1,
    conditions: tuple[str, ...] = (),
    on_trial: Callable[[], object] = tuple,
) -> Benchmark:
    """`count` is the number of scans a world and seed, at most. Seeds and conditions are of the simulated worlds."""
    camera = any(METHODS[contender.method].uses_camera and contender.use_camera for contender in contenders)
    trials: list[Trial] = []
    worlds = []
    for source in sources:
        own, chances = list[Trial](), []
        for each_seed in source.seeds(seed, seeds):
            with opened(source, each_seed, count, conditions, camera) as dataset:
                cases = cases_of(dataset)[:count]
                chances.append(random_score(dataset.map, np.array([case.T_map_true[:3, 3] for case in cases])))
                for contender in contenders:
                    own.append(replace(run_trial(source.name, dataset.map, cases, contender), seed=each_seed))
                    on_trial()
        trials += own
        worlds.append(Section(source.name, fmean(chances), summarize(own)))
    overall = Section("all", fmean(world.random_score for world in worlds), summarize(trials))
    return Benchmark(__version__, describe_machine(), seed, seeds, conditions, overall, tuple(worlds), tuple(trials))
