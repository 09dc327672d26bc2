"""Turns the beams' verdicts into odds between poses, using only the beams on which two poses disagree."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.compiled.cells import group
from solver.compiled.jit import kernel
from solver.verify.beams import FITS, UNMAPPED

_SPOT_VOXELS = 4  # beams that end this close together are mostly one piece of evidence
_BLAME = np.array([0.0, 0.0, 0.25, 1.0, 1.0])  # by verdict; a return where nothing is mapped may well be right
_BACKGROUND, _BACKGROUND_SHARE = 0.5, 0.1
_PATIENCE = 15.0


class Evidence(NamedTuple):
    """In spots: a beam alone counts 1, and each doubling of the beams in its spot adds 1."""

    leader: int
    blame: Floats  # (poses,) all that contradicts each
    against: Floats  # (poses,) what contradicts each where the leader fits
    favouring: Floats  # (poses,) what contradicts the leader where each fits

    def log_odds(self) -> Floats:
        """Of each pose against the leader. The leader's own contradictions show how often the truth has some."""
        noise = self.blame[self.leader]
        background = _BACKGROUND + _BACKGROUND_SHARE * noise
        surprise = np.abs(np.log((self.against + background) / (self.favouring + background)))
        odds: Floats = (self.favouring - self.against) * surprise / (1 + noise / _PATIENCE)
        return odds


def weigh(verdicts: Array, ends: Floats, voxel_m: float) -> Evidence:
    spots, table = group(ends, _SPOT_VOXELS * voxel_m)
    blame, against, favouring = np.empty((3, len(verdicts)))
    tally, anything = np.zeros(table.used[0]), np.full((1, len(ends)), FITS, np.uint8)
    _blame_where_other_fits(verdicts, anything, spots, tally, blame)
    leader = int(blame.argmin())
    leaders = verdicts[leader : leader + 1]
    _blame_where_other_fits(verdicts, leaders, spots, tally, against)
    _blame_where_other_fits(leaders, verdicts, spots, tally, favouring)
    return Evidence(leader, blame, against, favouring)


@kernel
def _blame_where_other_fits(blamed: Array, other: Array, spots: Ints, tally: Floats, totals: Floats) -> None:
    """Either set of verdicts may be a single row, which then meets every row of the other."""
    for k in range(len(totals)):
        own, others = blamed[k % len(blamed)], other[k % len(other)]
        for i in range(len(spots)):
            if own[i] >= UNMAPPED and others[i] == FITS:
                tally[spots[i]] += _BLAME[own[i]]
        totals[k] = 0.0
        for spot in range(len(tally)):
            if tally[spot] > 0:
                totals[k] += min(tally[spot], math.log2(1 + tally[spot]))
                tally[spot] = 0.0
