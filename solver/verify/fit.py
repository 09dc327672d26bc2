"""How well one pose fits, whatever its rivals do, and whether that is good enough to be this place at all."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Array
from solver.maps.prepared import PreparedMap
from solver.scans.levelled import LevelledScan
from solver.verify.beams import FITS, STRAY, THROUGH, UNMAPPED, UNSURE

CONFIDENT_PROBABILITY = 0.99
_CLEAN_SHARE = 0.03  # of the beams, that may contradict a pose on a map that is complete and up to date
_CLEAN_UPRIGHT_SHARE = 0.015  # of the upright returns, which the search has tested too


@dataclass(frozen=True)
class Fit:
    """Shares of a pose's beams."""

    on_map: float
    stray: float  # returns in mapped space, but on nothing
    through: float
    unmapped: float
    upright_on_map: float  # of the upright returns alone, which a level floor cannot flatter
    upright_stray: float
    solid_share: float  # of the map's patches

    @property
    def clean(self) -> bool:
        """So good that only a true look-alike could be better."""
        upright_off = 1 - self.upright_on_map
        return self.stray + self.through + self.unmapped <= _CLEAN_SHARE and upright_off <= _CLEAN_UPRIGHT_SHARE

    @property
    def probability(self) -> float:
        """That the pose is more than the least bad of wrong ones."""
        holes = float(np.clip((0.62 - self.solid_share) / 0.2, 0, 1))
        log_odds = min(
            40 * (self.upright_on_map - 0.3),
            40 * (0.27 + 0.25 * holes - self.upright_stray),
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
    return Fit(on_map, every[STRAY], every[THROUGH], every[UNMAPPED], upright_on_map, tall[STRAY], place.solid_share)
