"""How well one pose fits, whatever its rivals do, and whether that is good enough to be this place at all."""

import math
from dataclasses import dataclass

import numpy as np

from solver.arrays import Array, Bools
from solver.sweep.evidence.beams import FITS, HOLE, STRAY, THROUGH, UNMAPPED, UNSURE
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import MOVABLE_HEIGHT_M, LevelledScan

CONFIDENT_PROBABILITY = 0.99
_PLAUSIBLE_PROBABILITY = 0.05
_SUREST_LOG_ODDS = 12.0

# Shares of the beams. A pair is for an evenly dense map, and for one that is full of holes.
_CLEAN_OFF = (0.01, 0.07)  # returns that miss the map at the true pose although nothing has changed
_CLEAN_THROUGH = (0.02, 0.05)
# At these the pose is as likely wrong as right, and each scale further changes the odds by a factor of e.
_EVEN_STRAY, _STRAY_SCALE = (0.28, 0.48), 0.025
_EVEN_HIGH_STRAY, _HIGH_STRAY_SCALE = (0.06, 0.4), 0.007
_EVEN_ON_MAP, _ON_MAP_SCALE = 0.3, 0.025
_EVEN_THROUGH, _THROUGH_SCALE = 0.095, 0.007
_CREDENCE_BY_STRAY = (0.08, 0.22), (1.0, 0.35)
_INCOMPLETE_UNMAPPED = 0.05  # with this share of the returns unmapped, an even map counts like one full of holes


@dataclass(frozen=True)
class Fit:
    """Shares of a pose's beams."""

    on_map: float
    stray: float  # returns in mapped space, but on nothing
    through: float
    unmapped: float
    upright_on_map: float  # of the upright returns alone, which a level floor cannot flatter
    upright_stray: float
    high_stray: float  # upright stray returns overhead
    patchiness: float  # of the map

    @property
    def clean(self) -> bool:
        """So good that only a true look-alike could be better."""
        off = max(self.stray + self.unmapped, (1 - self.upright_on_map) / 2)
        return off <= self._for_this_map(_CLEAN_OFF) and self.through <= self._for_this_map(_CLEAN_THROUGH)

    @property
    def probability(self) -> float:
        """That the pose is more than the least bad of wrong ones."""
        pairs = (self.stray, self.on_map), (self.upright_stray, self.upright_on_map)
        stray_where_mapped = max(off / max(off + on, 1e-9) for off, on in pairs)
        log_odds = min(
            (self.upright_on_map - _EVEN_ON_MAP) / _ON_MAP_SCALE,
            (self._for_this_map(_EVEN_STRAY) - stray_where_mapped) / _STRAY_SCALE,
            (self._for_this_map(_EVEN_HIGH_STRAY) - self.high_stray) / _HIGH_STRAY_SCALE,
            (_EVEN_THROUGH - self.through) / _THROUGH_SCALE,
            _SUREST_LOG_ODDS,
        )
        return 1 / (1 + math.exp(-log_odds))

    @property
    def credence(self) -> float:
        """The share of its lead over rivals that the pose keeps.

        Stray returns on an incomplete map suggest that the true place is poorly mapped, and fits worse than its twin.
        """
        incomplete = self.patchiness + (1 - self.patchiness) * self.unmapped / _INCOMPLETE_UNMAPPED
        return float(np.interp(self.stray * incomplete, *_CREDENCE_BY_STRAY))

    @property
    def fair(self) -> bool:
        return self.probability > CONFIDENT_PROBABILITY

    @property
    def plausible(self) -> bool:
        return self.probability > _PLAUSIBLE_PROBABILITY

    def _for_this_map(self, pair: tuple[float, float]) -> float:
        return pair[0] + self.patchiness * (pair[1] - pair[0])


def is_overhead(scan: LevelledScan) -> Bools:
    """Which of the thinned points are too high up to be people, furniture or cars."""
    return scan.points[:, 2] > MOVABLE_HEIGHT_M - scan.heights_m[0]


def fit_of(place: PreparedMap, scan: LevelledScan, verdicts: Array) -> Fit:
    """`verdicts` are of a prefix of the scan's thinned points."""
    upright = verdicts[scan.upright[: len(verdicts)]]
    every = np.bincount(verdicts, minlength=THROUGH + 1) / len(verdicts)
    tall = np.bincount(upright, minlength=THROUGH + 1) / len(upright) if len(upright) else every
    on_map, upright_on_map = every[FITS] + every[UNSURE], 1 - tall[STRAY] - tall[UNMAPPED]
    high_stray = np.mean((is_overhead(scan) & scan.upright)[: len(verdicts)] & (verdicts == STRAY))
    shares = (
        on_map,
        every[STRAY],
        every[THROUGH],
        every[HOLE] + every[UNMAPPED],
        upright_on_map,
        tall[STRAY],
        high_stray,
    )
    return Fit(*shares, place.patchiness)
