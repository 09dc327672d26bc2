"""One contender on one world, in a process of its own, so that its peak memory and caches are its own too."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from io_schema.clouds import open_cloud
from io_schema.errors import InputError
from solver.errors import BudgetError, MapError, SolverError
from solver.lab.bench.contenders import Contender
from solver.lab.cases import Case
from solver.lab.diagnose.causes import Cause, find_cause
from solver.result import Method, Trace
from solver.runner.answers import to_prediction
from solver.runner.loading import load_scan
from solver.runner.machine import MEGABYTE, memory_budget, peak_resident_bytes
from solver.runner.methods import METHODS, load_method
from solver.scan import Scan
from solver.scoring.grade import grade_scenario


@dataclass(frozen=True)
class Scanned:
    scenario_id: str
    status: str
    loss: float = 1.0
    fine: bool = False
    recalled: bool = False  # the truth made the shortlist
    seconds: float | None = None  # reading its files included; None if it failed
    error: str | None = None  # why it failed
    probability: float = 0.0  # that the method stated for its first pose


@dataclass(frozen=True)
class Trial:
    world: str
    contender: str
    scans: tuple[Scanned, ...]
    map_seconds: float | None = None  # reading the map included
    peak_mb: float | None = None
    seed: int | None = None  # of a simulated world


def run_trial(world: str, map_path: Path, cases: Sequence[Case], contender: Contender) -> Trial:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        try:
            return process.submit(_measure, world, map_path, cases, contender).result()
        except (MapError, BudgetError, BrokenProcessPool) as error:
            lost = tuple(Scanned(case.scenario.id, "failed", error=str(error)) for case in cases)
            return Trial(world, contender.label, lost)


def _measure(world: str, map_path: Path, cases: Sequence[Case], contender: Contender) -> Trial:
    construct = _loaded(contender)
    if contender.without is None:
        return _timed(construct, world, map_path, cases, contender)
    from solver.lab.bench.ablations import without

    with without(contender.without):
        return _timed(construct, world, map_path, cases, contender)


def _timed(
    construct: Callable[..., Method], world: str, map_path: Path, cases: Sequence[Case], contender: Contender
) -> Trial:
    began = time.perf_counter()
    method = construct(open_cloud(map_path), up=None, memory_budget_bytes=memory_budget(None))
    map_seconds = time.perf_counter() - began
    scans = [_solve(method, case, contender) for case in cases]
    peak_mb = peak_resident_bytes() / MEGABYTE
    # A trace costs time and memory, so only the misses get one, in a second run after both are measured.
    for index, (scanned, case) in enumerate(zip(scans, cases, strict=True)):
        if scanned.seconds is not None and not scanned.fine:
            answer = method.locate(_scan_of(case, contender), trace=(trace := Trace())).T_map_base
            scans[index] = replace(scanned, recalled=find_cause(answer, trace, case.T_map_true).cause != Cause.RECALL)
    return Trial(world, contender.label, tuple(scans), map_seconds, peak_mb)


def _loaded(contender: Contender) -> Callable[..., Method]:
    """The method's constructor. Imports and the loading of compiled kernels belong to neither the map nor a scan."""
    construct = load_method(contender.method)
    if METHODS[contender.method].has_kernels:
        from solver.runner.warmup import compile_all

        compile_all()
    if contender.variant:
        from solver.reference import Variant

        return partial(construct, variant=Variant(**contender.variant))
    return construct


def _solve(method: Method, case: Case, contender: Contender) -> Scanned:
    name, began = case.scenario.id, time.perf_counter()
    try:
        prediction = to_prediction(name, method.locate(_scan_of(case, contender)), hedge=contender.hedge)
    except (InputError, SolverError) as error:
        return Scanned(name, "failed", error=str(error))
    seconds = time.perf_counter() - began
    grade = grade_scenario(name, prediction.guesses, case.T_map_true)
    probability = prediction.hypotheses[0].probability
    return Scanned(name, prediction.status, grade.loss, grade.fine, grade.fine, seconds, None, probability)


def _scan_of(case: Case, contender: Contender) -> Scan:
    scan = load_scan(case.scenario.folder, use_camera=contender.use_camera)
    return replace(scan, points=scan.points[scan.points[:, 0] > 0]) if contender.half_blocked else scan
