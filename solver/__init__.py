"""LiDAR global localization: one sweep, any map, no starting guess."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solver.camera import Camera
    from solver.errors import SolverError
    from solver.localizer import Localizer
    from solver.loss import Tolerance
    from solver.map_cache import MapCache
    from solver.prior import Prior
    from solver.result import Evidence, Hypothesis, Result, Status
    from solver.scan import BeamPattern, Scan
    from solver.tracker import Tracker

__all__ = [
    "BeamPattern",
    "Camera",
    "Evidence",
    "Hypothesis",
    "Localizer",
    "MapCache",
    "Prior",
    "Result",
    "Scan",
    "SolverError",
    "Status",
    "Tolerance",
    "Tracker",
]

_MODULES = {
    "camera": ("Camera",),
    "errors": ("SolverError",),
    "localizer": ("Localizer",),
    "loss": ("Tolerance",),
    "map_cache": ("MapCache",),
    "prior": ("Prior",),
    "result": ("Evidence", "Hypothesis", "Result", "Status"),
    "scan": ("BeamPattern", "Scan"),
    "tracker": ("Tracker",),
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that commands which solve nothing never load numba."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"solver.{module}"), name)
    raise AttributeError(f"module 'solver' has no attribute {name!r}")
