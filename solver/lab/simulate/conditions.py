"""What can differ from a clean scan on a clean map."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from solver.errors import SolverError
from solver.lab.simulate.lidar import (
    BEAMS_16,
    BEAMS_128,
    CHALLENGE,
    LOOKING_DOWN,
    NON_REPEATING,
    SURVEYOR,
    TRIPOD,
    Lidar,
)


class SimulationError(SolverError):
    """The place or the conditions that were asked for cannot be simulated."""


class Surveyor(NamedTuple):
    """How a map is merged from sweeps."""

    lidar: Lidar
    m2_per_sweep: float  # of ground
    sweeps: tuple[int, int]  # least and most
    range_noise_m: float
    shift_m: float  # each sweep's error of registration, which thickens the walls
    turn_deg: float


WALKING = Surveyor(SURVEYOR, 20.0, (10, 300), range_noise_m=0.025, shift_m=0.015, turn_deg=0.08)
ON_A_TRIPOD = Surveyor(TRIPOD, 250.0, (2, 12), range_noise_m=0.003, shift_m=0.003, turn_deg=0.005)


@dataclass(frozen=True)
class Settings:
    lidar: Lidar = CHALLENGE
    range_noise_m: float = 0.02
    stray_share: float = 0.0  # of the returns, that come early from dust or rain
    blocked_deg: float = 0.0  # a sector without returns, at a random bearing
    tilt_deg: tuple[float, float] = (0.0, 0.0)  # least and most, against the ground
    gravity_error_deg: tuple[float, float] = (0.0, 0.0)
    has_gravity: bool = True
    view_deg: float | None = None  # if given, only this sector about the LiDAR's x axis has returns
    mast_m: tuple[float, float] | None = None  # least and most height of the base, in place of the LiDAR's own
    speed_m_s: tuple[float, float] = (0.0, 0.0)  # least and most, during a single sweep
    turn_deg_s: float = 0.0  # at most, to either side
    has_times: bool = False
    has_calibration: bool = True  # if not, the LiDAR is the base, and its beams and camera are not stated
    changed: bool = False
    mirrors: bool = False
    surveyor: Surveyor | None = None  # without one, the map is complete and even
    thin_part: bool = False
    missing_part: bool = False
    height_band: bool = False
    lost_surfaces: bool = False
    holes: bool = False
    any_axes: bool = False


_UNCALIBRATED = {"has_gravity": False, "has_calibration": False}


_CHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    "blocked": ("half of the view gives no returns", {"blocked_deg": 180.0}),
    "changed": ("a third of the loose things have moved or gone, and people stand about", {"changed": True}),
    "noisy": ("6 cm of range noise, and 2% of stray returns", {"range_noise_m": 0.06, "stray_share": 0.02}),
    "tilted": ("the robot leans by 4 to 15 degrees", {"tilt_deg": (4.0, 15.0)}),
    "beams16": ("16 beams, 0.7 m above the ground, mounted off-centre", {"lidar": BEAMS_16}),
    "beams128": ("128 beams, 1.6 m above the ground, mounted backwards", {"lidar": BEAMS_128}),
    "nonrepeating": ("20,000 shots in a pattern that never repeats", {"lidar": NON_REPEATING}),
    "surveyed": ("the map is merged from noisy, slightly misplaced sweeps", {"surveyor": WALKING}),
    "gravity_off": ("the stated gravity is 2 to 4 degrees wrong", {"gravity_error_deg": (2.0, 4.0)}),
    "no_gravity": ("the calibration states no gravity", {"has_gravity": False}),
    "stations": ("the map is merged from 2 to 12 tripod stations, and not thinned", {"surveyor": ON_A_TRIPOD}),
    "thin_part": ("nearly half of the place is mapped ten times more thinly", {"thin_part": True}),
    "missing_part": ("nearly half of the place is not mapped, and the robot may be there", {"missing_part": True}),
    "height_band": ("the map is cropped to between 0.3 and 2.2 m above the ground", {"height_band": True}),
    "lost_surfaces": ("three in ten walls and things are not in the map, as if of glass", {"lost_surfaces": True}),
    "holes": ("round holes, 3 m across, are scattered all over the map", {"holes": True}),
    "any_axes": ("the map's axes point anywhere", {"any_axes": True}),
    "moving": ("swept at up to 2 m/s and 40 degrees a second", {"speed_m_s": (0.5, 2.0), "turn_deg_s": 40.0}),
    "speeding": ("swept at 15 m/s", {"speed_m_s": (15.0, 15.0), "turn_deg_s": 10.0}),
    "timed": ("each point states its time", {"has_times": True}),
    "narrow": ("a view of 70 degrees, straight ahead of the LiDAR", {"view_deg": 70.0}),
    "aloft": ("the sensor is 4 to 26 m up, and looks down", {"lidar": LOOKING_DOWN, "mast_m": (4.0, 26.0)}),
    "inverted": ("upside down, with no gravity or calibration", {"tilt_deg": (175.0, 180.0), **_UNCALIBRATED}),
    "slanted": ("50 to 70 degrees off, with no gravity or calibration", {"tilt_deg": (50.0, 70.0), **_UNCALIBRATED}),
    "mirror": ("mirrors of 3 x 2 m hang on the walls, and beams come back from behind them", {"mirrors": True}),
}
CONDITIONS = {name: meaning for name, (meaning, _) in _CHANGES.items()}


def settings_for(conditions: Iterable[str]) -> Settings:
    """Conditions combine, unless two of them set one thing differently."""
    settings = Settings()
    set_by: dict[str, str] = {}
    for name in conditions:
        if name not in _CHANGES:
            raise SimulationError(f"unknown condition {name!r}: choose from {', '.join(CONDITIONS)}")
        _, changes = _CHANGES[name]
        for setting, value in changes.items():
            if set_by.setdefault(setting, name) != name and getattr(settings, setting) != value:
                raise SimulationError(f"the conditions {set_by[setting]} and {name} exclude each other")
        settings = replace(settings, **changes)
    return settings
