"""LiDAR global localization: one sweep, any map, no starting guess."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solver.errors import SolverError
    from solver.localizer import Localizer
    from solver.result import Hypothesis, Result, Status
    from solver.scan import BeamPattern, Camera, Scan

__all__ = ["BeamPattern", "Camera", "Hypothesis", "Localizer", "Result", "Scan", "SolverError", "Status"]

_MODULES = {
    "errors": ("SolverError",),
    "localizer": ("Localizer",),
    "result": ("Hypothesis", "Result", "Status"),
    "scan": ("BeamPattern", "Camera", "Scan"),
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that commands which solve nothing never load numba."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"solver.{module}"), name)
    raise AttributeError(f"module 'solver' has no attribute {name!r}")
