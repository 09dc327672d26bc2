"""The methods that `--method` can name. Each is imported only when it is built."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from solver.result import Method


class Listing(NamedTuple):
    """A class that satisfies `Method`, and is built as `Class(points, up=..., memory_budget_bytes=...)`.

    `points` is a `MapPoints`, which the commands give in pieces, and `up` is None unless the user gave it. A budget
    that is too small raises `BudgetError`, and a map that cannot be used `MapError`.
    """

    module: str
    class_name: str
    has_kernels: bool = False  # they are compiled before the map is prepared
    thins_map: bool = False  # a smaller memory budget makes it quicker, so a short time budget lowers that too
    is_cached: bool = False  # a `MapCache` can keep its map
    uses_camera: bool = True  # a benchmark renders frames only if one of its methods looks at them
    takes_hints: bool = False  # its `locate` takes a `prior` and a `tolerance`
    drive_module: str | None = None  # has a `locate_start(method, steps, time_limit_s)`; without one, no Track B


DEFAULT_METHOD = "sweep"
METHODS = {
    "sweep": Listing(
        "solver",
        "Localizer",
        has_kernels=True,
        thins_map=True,
        is_cached=True,
        takes_hints=True,
        drive_module="solver.first_step",
    ),
    "baseline": Listing("solver.reference", "Baseline", uses_camera=False),
    "bands": Listing("solver.reference", "Bands", uses_camera=False),
}


def compile_method(name: str) -> None:
    """Compiles the method's kernels if it has any and they are not cached yet, and says so."""
    if METHODS[name].has_kernels:
        from solver.runner.precompile import ensure_compiled

        ensure_compiled()


def load_method(name: str) -> "Callable[..., Method]":
    """The named method's class, imported and compiled."""
    compile_method(name)
    constructor: Callable[..., Method] = getattr(import_module(METHODS[name].module), METHODS[name].class_name)
    return constructor
