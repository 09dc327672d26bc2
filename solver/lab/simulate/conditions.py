"""What can differ from a clean scan on a clean map."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from solver.errors import SolverError
from solver.lab.simulate.lidar import BEAMS_16, BEAMS_128, CHALLENGE, NON_REPEATING, Lidar


class SimulationError(SolverError):
    """The place or the conditions that were asked for cannot be simulated."""


@dataclass(frozen=True)
class Settings:
    lidar: Lidar = CHALLENGE
    range_noise_m: float = 0.02
    stray_share: float = 0.0  # of the returns, that come early from dust or rain
    blocked_deg: float = 0.0  # a sector without returns, at a random bearing
    tilt_deg: tuple[float, float] = (0.0, 0.0)  # least and most, against the ground
    gravity_error_deg: tuple[float, float] = (0.0, 0.0)
    has_gravity: bool = True
    changed: bool = False
    surveyed: bool = False


_CHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    "blocked": ("half of the view gives no returns", {"blocked_deg": 180.0}),
    "changed": ("a third of the loose things have moved or gone, and people stand about", {"changed": True}),
    "noisy": ("6 cm of range noise, and 2% of stray returns", {"range_noise_m": 0.06, "stray_share": 0.02}),
    "tilted": ("the robot leans by 4 to 15 degrees", {"tilt_deg": (4.0, 15.0)}),
    "beams16": ("16 beams, 0.7 m above the ground, mounted off-centre", {"lidar": BEAMS_16}),
    "beams128": ("128 beams, 1.6 m above the ground, mounted backwards", {"lidar": BEAMS_128}),
    "nonrepeating": ("20,000 shots in a pattern that never repeats", {"lidar": NON_REPEATING}),
    "surveyed": ("the map is merged from noisy, slightly misplaced sweeps", {"surveyed": True}),
    "gravity_off": ("the stated gravity is 2 to 4 degrees wrong", {"gravity_error_deg": (2.0, 4.0)}),
    "no_gravity": ("the calibration states no gravity", {"has_gravity": False}),
}
CONDITIONS = {name: meaning for name, (meaning, _) in _CHANGES.items()}


def settings_for(conditions: Iterable[str]) -> Settings:
    """Conditions combine, unless two of them set the same thing."""
    settings = Settings()
    set_by: dict[str, str] = {}
    for name in conditions:
        if name not in _CHANGES:
            raise SimulationError(f"unknown condition {name!r}: choose from {', '.join(CONDITIONS)}")
        _, changes = _CHANGES[name]
        for setting in changes:
            if set_by.setdefault(setting, name) != name:
                raise SimulationError(f"the conditions {set_by[setting]} and {name} exclude each other")
        settings = replace(settings, **changes)
    return settings
