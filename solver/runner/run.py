"""The work of one run: prepare the map, then solve the scenarios."""

import logging
import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, cast

import numpy as np

from io_schema.clouds import Cloud, open_cloud
from io_schema.errors import InputError
from io_schema.layout import Dataset, Scenario
from solver.arrays import Floats
from solver.errors import BudgetError, MapError, SolverError
from solver.result import Measured, Method
from solver.runner.answers import failed, to_prediction
from solver.runner.ledger import Ledger
from solver.runner.machine import MEGABYTE, available_cpus, available_memory_bytes, memory_budget, resident_bytes
from solver.runner.methods import DEFAULT_METHOD, METHODS, compile_method, load_method
from solver.runner.pace import map_bytes_in_time
from solver.runner.schedule import Attempt, Schedule
from solver.runner.solving import solve_scenario

if TYPE_CHECKING:
    from solver.localizer import Localizer

DEFAULT_TIME_BUDGET_S = 6 * 3600.0  # a million ordinary scans
# Python, the libraries, the kernels and one worker. It is not measured at run time, so that equal budgets leave the
# map equal room and give equal answers.
PROGRAM_BYTES = 230 * MEGABYTE
FREE_MEMORY_DRIFT = 0.1  # a share by which the free memory may differ between runs without outdating a cached map

log = logging.getLogger("solver")


@dataclass(frozen=True)
class Settings:
    method: str = DEFAULT_METHOD
    workers: int | None = None  # at most; by default, the cores that the process may use
    hedge: bool = False
    use_camera: bool = True
    map_up: tuple[float, float, float] | None = None
    time_budget_s: float = DEFAULT_TIME_BUDGET_S
    memory_budget_bytes: int | None = None  # by default, the container's limit or the free memory
    map_cache: Path | None = None  # a folder

    def __post_init__(self) -> None:
        if self.map_cache is not None and not METHODS[self.method].is_cached:
            raise SolverError(f"the method {self.method} has no map cache")


class Run:
    """`work` runs in one thread, while another may read the attributes and save the ledgers."""

    def __init__(self, dataset: Dataset, settings: Settings, started: float) -> None:
        self.dataset = dataset
        self.settings = settings
        self.started = started  # when the time budget began, on the clock of `time.monotonic`
        self.ledgers = {track: Ledger(dataset.only(track).scenarios) for track in dataset.tracks}
        self.internal_errors = 0
        self.stop = Event()
        self.memory_budget_bytes = memory_budget(settings.memory_budget_bytes)
        self.map_points = 0
        self.workers = 0
        self.constants: dict[str, Measured] = {}
        self._phase_starts = {"start-up": started}
        self._warned: dict[str, object] = {}

    @property
    def reached(self) -> int:
        return sum(ledger.reached for ledger in self.ledgers.values())

    @property
    def phase_seconds(self) -> dict[str, float]:
        starts = dict(self._phase_starts)
        return dict(zip(starts, np.diff([*starts.values(), time.monotonic()]).tolist(), strict=True))

    def warn_once(self, message: str, scenario: Scenario | None = None) -> None:
        """A set that one tool wrote has the same fault in every scenario, and `solver validate` lists them all."""
        kind = message if scenario is None else message.replace(str(scenario.folder), "")
        if self._warned.setdefault(kind, mine := object()) is mine:
            log.warning("%s%s", "" if scenario is None else f"{scenario.label} (and any like it): ", message)

    def work(self, deadline: float) -> None:
        method = self.prepare()
        self._phase_starts["scans"] = time.monotonic()
        self.workers = self._affordable_workers(method)
        Schedule(partial(self._attempt, method), self.workers, deadline, self.stop).run(len(self.dataset.scenarios))

    def prepare(self) -> Method:
        cloud = open_cloud(self.dataset.map)  # before compiling, so that a bad map is refused at once
        if self.settings.map_cache is None:  # counting a text file takes as long as reading it
            self.map_points = cloud.count
        if available_memory_bytes() < PROGRAM_BYTES:  # measuring what the map needs would get the process killed
            raise self._too_little_memory(0)
        self._phase_starts["kernels"] = time.monotonic()
        compile_method(self.settings.method)
        self._phase_starts["map"] = time.monotonic()
        up = None if self.settings.map_up is None else np.array(self.settings.map_up)
        try:
            folder = self.settings.map_cache
            method = self._build(cloud, up)[0] if folder is None else self._through_cache(folder, cloud, up)
        except BudgetError as error:
            raise self._too_little_memory(error.needed_bytes) from error
        except MapError as error:
            raise MapError(f"{self.dataset.map}: {error}") from error
        except MemoryError as error:
            raise MapError(f"{self.dataset.map}: out of memory; give the true limit as --memory-budget") from error
        self.constants = method.constants
        return method

    @property
    def _room_bytes(self) -> int:
        return max(self.memory_budget_bytes - PROGRAM_BYTES, 1)

    def _through_cache(self, folder: Path, cloud: Cloud, up: Floats | None) -> Method:
        from solver.map_cache.folder import Entry, point_count

        entry, is_given = Entry(folder, cloud, up), self.memory_budget_bytes == self.settings.memory_budget_bytes
        if kept := entry.read(self._room_bytes, slack=0.0 if is_given else FREE_MEMORY_DRIFT):
            self.map_points = point_count(kept)
            return kept
        self.map_points = cloud.count
        method, budget_bytes = self._build(cloud, up)
        entry.write(cast("Localizer", method), budget_bytes)
        return method

    def _build(self, cloud: Cloud, up: Floats | None) -> tuple[Method, int]:
        """The method, and the memory budget that its map was given."""
        build = partial(load_method(self.settings.method), cloud, up=up)
        left_s = self.started + self.settings.time_budget_s - time.monotonic()
        timely_bytes = map_bytes_in_time(cloud.count, left_s) if METHODS[self.settings.method].thins_map else math.inf
        budget_bytes = max(int(min(self._room_bytes, timely_bytes)), 1)
        try:
            return build(memory_budget_bytes=budget_bytes), budget_bytes
        except BudgetError as error:
            if error.needed_bytes > self._room_bytes:
                raise
            budget_bytes = math.ceil(error.needed_bytes)  # only time is short: the thinnest map is the best hope
        return build(memory_budget_bytes=budget_bytes), budget_bytes

    def _too_little_memory(self, map_bytes: float) -> BudgetError:
        needed_bytes = PROGRAM_BYTES + map_bytes
        subject = "this map needs at least" if map_bytes else "the program, without a map, needs"
        needed_mb, given_mb = math.ceil(needed_bytes / MEGABYTE), self.memory_budget_bytes // MEGABYTE
        return BudgetError(f"{subject} {needed_mb} MB of memory, and the budget is {given_mb} MB", needed_bytes)

    def _affordable_workers(self, method: Method) -> int:
        spare_bytes = self.memory_budget_bytes - resident_bytes()
        affordable = spare_bytes // max(method.bytes_per_worker, 1)
        return max(1, min(self.settings.workers or available_cpus(), affordable, len(self.dataset.scenarios)))

    def _attempt(self, method: Method, index: int, time_limit_s: float) -> Attempt:
        scenario, began = self.dataset.scenarios[index], time.monotonic()
        stage_seconds, hurried = {}, False
        try:
            warn = partial(self.warn_once, scenario=scenario)
            result, steps_used = solve_scenario(
                method, METHODS[self.settings.method], scenario, time_limit_s, self.settings.use_camera, warn
            )
            prediction = to_prediction(scenario.id, result, hedge=self.settings.hedge, steps_used=steps_used)
            stage_seconds, hurried = result.stage_seconds, result.hurried
        except Exception as error:  # whatever it is, it must not cost the other scenarios their answers
            is_ours = not isinstance(error, InputError | SolverError | MemoryError)
            prediction = failed(scenario.id, f"internal error: {error!r}" if is_ours else self._cause(error))
            self.internal_errors += is_ours
            log.warning("%s failed: %s", scenario.label, prediction.reason, exc_info=is_ours)
        attempt = Attempt(prediction, time.monotonic() - began, hurried)
        self.ledgers[scenario.track].enter(attempt, stage_seconds)
        return attempt

    @staticmethod
    def _cause(error: Exception) -> str:
        return "out of memory" if isinstance(error, MemoryError) else str(error)
