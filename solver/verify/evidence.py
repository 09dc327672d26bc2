"""Turns the beams' verdicts into odds between poses, using only the beams on which two poses disagree.

Contradictions are counted in *spots*: a beam alone counts 1, and each doubling of the beams in one spot adds 1.
Each kind is weighed against how common it is at the better pose, so on a map full of holes stray returns mean little
while beams through walls still decide.
"""

import math

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.compiled.cells import group
from solver.compiled.jit import kernel
from solver.verify.beams import FITS, UNMAPPED, UNSURE

_KINDS = 3  # UNMAPPED, STRAY and THROUGH
_SPOT_VOXELS = 4
_FLUKES_PER_BEAM = 2e-5  # noise alone makes a beam look stray this often
_BACKGROUND_SPOTS = 0.15  # expected of the true pose where a rival has none, on a perfect map
_BACKGROUND_SHARE = 0.22  # and this share of those that it has in all
_SPOTS_PER_OBJECT = 15.0  # the more has changed, the more of the contradictions come in clumps
_MOST_LEAD = 3.5
_MOST_FOR_UNMAPPED = 6.0  # nats: reaching over the map's edge is one event, however many beams do it
_COVERAGE_NATS = 5.0  # for each factor of e in the returns that a pose explains


def log_odds(verdicts: Array, ends: Floats, voxel_m: float, patchiness: float) -> tuple[Floats, Floats]:
    """Of each pose against the best: by the weight of the evidence, and limited by how one-sided it is.

    In a look-alike building much speaks against every pose, and the least bad one can lead by any amount. Only a lead
    that is nearly unopposed counts in full.
    """
    if len(verdicts) == 1:
        return np.zeros(1), np.zeros(1)
    spots, table = group(ends, _SPOT_VOXELS * voxel_m)

    def count(blamed: Array, other: Array) -> Floats:
        totals = np.zeros((len(verdicts), _KINDS))
        _count_spots(blamed, other, spots, np.zeros((table.used[0], _KINDS)), totals)
        return totals

    blame = count(verdicts, np.full((1, len(ends)), FITS, np.uint8))
    coverage = _COVERAGE_NATS * np.log1p(np.count_nonzero(verdicts <= UNSURE, axis=1))
    leader = int(np.argmax(coverage - np.sqrt(blame[:, 1:]).sum(axis=1)))
    for _ in range(3):  # pairwise odds need not be transitive, so whoever beats the leader is compared afresh
        leaders = verdicts[leader : leader + 1]
        against, favouring = count(verdicts, leaders), count(leaders, verdicts)
        noise = np.minimum(blame, blame[leader])
        # Where holes don't explain them, stray returns show that things have come, so others may have gone.
        noise[:, 2] += (1 - patchiness) * noise[:, 1]
        background = _BACKGROUND_SPOTS + _FLUKES_PER_BEAM * len(ends) + _BACKGROUND_SHARE * noise
        surprise = np.abs(np.log((against + background) / (favouring + background)))
        lead = (favouring - against) / (1 + noise / _SPOTS_PER_OBJECT)
        most = _MOST_FOR_UNMAPPED / (1 + noise[:, 0] / _SPOTS_PER_OBJECT)
        shared = np.clip(lead[:, 0] * surprise[:, 0], -most, most) + coverage - coverage[leader]
        odds = shared + (lead * surprise)[:, 1:].sum(axis=1)
        if odds.max() < 0.5:
            break
        leader = int(odds.argmax())
    limited = shared + (np.clip(lead, -_MOST_LEAD, _MOST_LEAD) * surprise)[:, 1:].sum(axis=1)
    limited = np.maximum(limited, odds)
    return odds - odds.max(), np.minimum(limited - limited[odds.argmax()], 0.0)


@kernel
def _count_spots(blamed: Array, other: Array, spots: Ints, tally: Floats, totals: Floats) -> None:
    """By kind, what contradicts a pose where the other fits. A single row of verdicts meets every row of the other."""
    for k in range(len(totals)):
        own, others = blamed[k % len(blamed)], other[k % len(other)]
        for i in range(len(spots)):
            if own[i] >= UNMAPPED and others[i] == FITS:
                tally[spots[i], own[i] - UNMAPPED] += 1
        for spot in range(len(tally)):
            for kind in range(_KINDS):
                if tally[spot, kind] > 0:
                    totals[k, kind] += math.log2(1 + tally[spot, kind])
                    tally[spot, kind] = 0.0
