"""How well one pose fits, whatever its rivals do, and whether that is good enough to be this place at all."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Array
from solver.maps.prepared import PreparedMap
from solver.scans.levelled import LevelledScan
from solver.verify.beams import FITS, STRAY, THROUGH, UNMAPPED, UNSURE

CONFIDENT_PROBABILITY = 0.99
# Shares of the beams that contradict the true pose even on a map that is complete and up to date.
_CLEAN_OFF, _CLEAN_THROUGH = 0.01, 0.03


@dataclass(frozen=True)
class Fit:
    """Shares of a pose's beams."""

    on_map: float
    stray: float  # returns in mapped space, but on nothing
    through: float
    unmapped: float
    upright_on_map: float  # of the upright returns alone, which a level floor cannot flatter
    upright_stray: float
    sparse_share: float  # of the map's patches

    @property
    def clean(self) -> bool:
        """So good that only a true look-alike could be better."""
        off = max(self.stray + self.unmapped, (1 - self.upright_on_map) / 2)
        return off <= _CLEAN_OFF and self.through <= _CLEAN_THROUGH

    @property
    def probability(self) -> float:
        """That the pose is more than the least bad of wrong ones."""
        holes = float(np.clip((self.sparse_share - 0.12) / 0.15, 0, 1))
        log_odds = min(
            40 * (self.upright_on_map - 0.3),
            40 * (0.28 + 0.2 * holes - self.upright_stray),
            150 * (0.085 - self.through),
            12.0,
        )
        return 1 / (1 + math.exp(-log_odds))

    @property
    def fair(self) -> bool:
        return self.probability > CONFIDENT_PROBABILITY

    @property
    def plausible(self) -> bool:
        return self.probability > 0.05


def fit_of(place: PreparedMap, scan: LevelledScan, verdicts: Array) -> Fit:
    """`verdicts` are of a prefix of the scan's thinned points."""
    upright = verdicts[scan.upright[: len(verdicts)]]
    every, tall = (np.bincount(some, minlength=THROUGH + 1) / max(len(some), 1) for some in (verdicts, upright))
    if len(upright) == 0:
        tall = every
    on_map, upright_on_map = every[FITS] + every[UNSURE], tall[FITS] + tall[UNSURE] + tall[THROUGH]
    return Fit(on_map, every[STRAY], every[THROUGH], every[UNMAPPED], upright_on_map, tall[STRAY], place.sparse_share)
