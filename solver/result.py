"""What a method answers, and the interface that every method offers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from solver.arrays import Floats
from solver.scan import Scan

# One (n, 3) array, or pieces of one that can be iterated over more than once.
MapPoints = Floats | Iterable[Floats]


class Status(StrEnum):
    CONFIDENT = "confident"  # a robot may drive off on it
    AMBIGUOUS = "ambiguous"  # rivals fit too, or the pose is not pinned down
    NO_MATCH = "no_match"  # nothing on the map fits


@dataclass(frozen=True)
class Hypothesis:
    T_map_base: Floats  # (4, 4) float64
    probability: float


@dataclass(frozen=True)
class Evidence:
    """The figures behind an answer. The four shares are of the beams that judged its first pose, and sum to 1."""

    on_map: float  # ended on a mapped surface
    in_free_space: float  # ended where the map is known to be empty
    unmapped: float  # ended where the map says nothing
    through: float  # passed through a mapped surface
    log_likelihood_ratio: float  # nats for that pose against "somewhere that the map does not show"
    elsewhere_probability: float  # that the robot is at none of the poses found
    ties_cut: bool  # whether poses as good as those listed were left out, for lack of room or time


@dataclass(frozen=True)
class Result:
    status: Status
    hypotheses: tuple[Hypothesis, ...]  # the pose to submit, then its rivals by falling probability
    reason: str  # why it has this status, in plain words
    # (6, 6), of the first pose: x, y, z in metres, then rotation about x, y, z in radians, all along the map's axes.
    covariance: Floats | None = None
    hurried: bool = False  # a time limit cut the work short, so more time may change the answer
    stage_seconds: dict[str, float] = field(default_factory=dict)
    evidence: Evidence | None = None  # the reference methods have none

    @property
    def T_map_base(self) -> Floats:
        return self.hypotheses[0].T_map_base


class Measured(NamedTuple):
    """A constant that was measured from the map."""

    value: float | tuple[float, ...]
    unit: str
    meaning: str


@dataclass
class Trace:
    """The poses that a search went through, for diagnosis. Each is an (n, 4, 4) stack of `T_map_base`."""

    proposed: Floats = field(default_factory=lambda: np.empty((0, 4, 4)))  # before suppression
    shortlist: Floats = field(default_factory=lambda: np.empty((0, 4, 4)))  # after suppression, aligned, best first


class Method(Protocol):
    """A localizer for one map. `locate` may be called from several threads at once."""

    bytes_per_worker: int  # the memory that one call of `locate` needs, which limits how many run at once

    @property
    def constants(self) -> dict[str, Measured]: ...

    def locate(self, scan: Scan, *, time_limit_s: float | None = None, trace: Trace | None = None) -> Result:
        """At least one pose, or `ScanError`. Fills `trace`, from which `bench` and `diagnose` tell recall."""
        ...

    def refine(self, scan: Scan, T_map_base: Floats) -> Floats:
        """The method's final alignment alone, started at the given pose."""
        ...
