"""The methods that `--method` can name. Each is imported only when it is built."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from solver.arrays import Floats
    from solver.result import MapPoints, Method

DEFAULT_METHOD = "sweep"
METHODS = {
    "sweep": ("solver", "Localizer"),
    "baseline": ("solver.reference", "Baseline"),
    "bands": ("solver.reference", "Bands"),
}


def compile_method(name: str) -> None:
    """Compiles the method's kernels if it has any and they are not cached yet, and says so."""
    if name == "sweep":
        from solver.runner.precompile import ensure_compiled, import_numba_lightly

        ensure_compiled()
        import_numba_lightly()


def build_method(
    name: str, points: "MapPoints", *, up: "Floats | None" = None, memory_budget_bytes: int | None = None
) -> "Method":
    """Prepares the named method for one map."""
    return load_method(name)(points, up=up, memory_budget_bytes=memory_budget_bytes)


def load_method(name: str) -> "Callable[..., Method]":
    """The named method's class, imported and compiled."""
    compile_method(name)
    module, attribute = METHODS[name]
    constructor: Callable[..., Method] = getattr(import_module(module), attribute)
    return constructor
