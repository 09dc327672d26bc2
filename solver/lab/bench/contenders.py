"""What a benchmark can compare. The switches exist here alone: `solve` runs each method as it is."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Contender:
    label: str
    method: str
    use_camera: bool = True
    hedge: bool = False
    half_blocked: bool = False  # the returns behind the LiDAR are dropped
    without: str | None = None  # a stage of `sweep`, as named in `ABLATIONS`
    variant: dict[str, Any] = field(default_factory=dict)  # fields of `solver.reference.Variant`


def plain(method: str) -> Contender:
    return Contender(method, method)


def _in_both_views(label: str, **variant: bool) -> tuple[Contender, ...]:
    return (
        plain("bands"),
        Contender(f"bands, {label}", "bands", variant=variant),
        Contender("bands, half blocked", "bands", half_blocked=True),
        Contender(f"bands, half blocked, {label}", "bands", half_blocked=True, variant=variant),
    )


_STAGES = {
    "vertical": "z as the map's up",
    "rivals": "only the best peak",
    "second-look": "no second look",
    "motion": "motion not undone",
    "paths": "no free-space paths",
    "rounds": "one round of beams",
    "elsewhere": "no 'somewhere else'",
    "polish": "no final polish",
}
SWITCHES = {
    **{name: (plain("sweep"), Contender(f"sweep, {label}", "sweep", without=name)) for name, label in _STAGES.items()},
    "camera": (plain("sweep"), Contender("sweep, no camera", "sweep", use_camera=False)),
    "hedge": (plain("sweep"), Contender("sweep, hedged", "sweep", hedge=True)),
    "coarse-to-fine": (plain("bands"), Contender("bands, coarse to fine", "bands", variant={"coarse_to_fine": True})),
    "candidates": (plain("bands"), Contender("bands, 8 candidates", "bands", variant={"candidates": 8})),
    "far-returns": (plain("bands"), Contender("bands, all returns decide", "bands", variant={"far_returns": False})),
    "heading": _in_both_views("heading tuned", tune_heading=True),
    "floor-band": _in_both_views("floor band kept", floor_band=True),
}
SWITCH_GROUPS = {
    **{
        method: [name for name, sides in SWITCHES.items() if sides[0].method == method] for method in ("sweep", "bands")
    },
    "all": [*SWITCHES],
}


def choose(methods: tuple[str, ...], switches: tuple[str, ...]) -> list[Contender]:
    """The methods, then both sides of each switch, each once. A group stands for its switches."""
    names = [name for switch in switches for name in SWITCH_GROUPS.get(switch, [switch])]
    wanted = [*map(plain, methods), *(contender for name in names for contender in SWITCHES[name])]
    return list({contender.label: contender for contender in wanted}.values())
