"""Turns the beams' verdicts into odds between poses, using only the beams on which two poses disagree.

Contradictions are counted in *spots*: a beam alone counts 1, and each doubling of the beams in one spot adds 1.
Each kind is weighed against how common it is at the better pose, so on a map full of holes stray returns mean little
while beams through walls still decide.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Floats, Ints
from solver.sweep.evidence.beams import FITS, THROUGH, UNMAPPED, UNSURE
from solver.sweep.kernels.cells import group
from solver.sweep.kernels.jit import kernel

_KINDS = 3  # UNMAPPED, STRAY and THROUGH
_SPOT_VOXELS = 4
_FLUKES_PER_BEAM = 2e-5  # noise alone makes a beam look stray this often
_BACKGROUND_SPOTS = 0.15  # expected of the true pose where a rival has none, on a perfect map
_BACKGROUND_SHARE = 0.22  # and this share of those that it has in all
_SPOTS_PER_OBJECT = 15.0  # the more has changed, the more of the contradictions come in clumps
_SPOTS_OF_A_CROWD = 120.0  # with so many stray ones, a beam through a surface counts half
_REPLACED_FLUKES = 0.2  # spots for each root of the number of beams: so many show no more than one thing moved
_LUCK_PER_REPLACED = 10.0  # spots; a thing near the sensor blocks many times the beams that a far one does
_MOST_LEAD = 4.0  # spots; past this, only the ratio of the two sides counts
_MOST_FOR_UNMAPPED = 6.0  # nats: reaching over the map's edge is one event, however many beams do it
_COVERAGE_NATS = 5.0  # for each factor of e in the returns that a pose explains


class _Duel(NamedTuple):
    """Each pose against the leader, in spots."""

    against: Floats  # what contradicts it where the leader fits
    favouring: Floats  # what contradicts the leader where it fits
    noise: Floats  # all that contradicts the better of the two

    def log_odds(self, background: float, most_lead: float = math.inf) -> Floats:
        expected = background + _BACKGROUND_SHARE * self.noise
        surprise = np.abs(np.log((self.against + expected) / (self.favouring + expected)))
        lead = (self.favouring - self.against) / (1 + self.noise / _SPOTS_PER_OBJECT)
        odds: Floats = np.clip(lead, -most_lead, most_lead) * surprise
        return odds


def log_odds(
    verdicts: Array, ends: Floats, voxel_m: float, patchiness: float, usual_strays: float
) -> tuple[Floats, Floats]:
    """Of each pose against the best: by the weight of the evidence, and limited by how one-sided it is.

    In a look-alike building much speaks against every pose, and the least bad one can lead by any amount. Only a lead
    that is nearly unopposed counts in full. `usual_strays` are expected even at the true pose.
    """
    if len(verdicts) == 1:
        return np.zeros(1), np.zeros(1)
    spots, table = group(ends, _SPOT_VOXELS * voxel_m)
    background = _BACKGROUND_SPOTS + _FLUKES_PER_BEAM * len(ends)

    def count(blamed: Array, other: Array) -> Floats:
        totals = np.zeros((len(verdicts), _KINDS))
        _count_spots(blamed, other, spots, np.zeros((table.used[0], _KINDS)), totals)
        return totals.T

    blame = count(verdicts, np.full((1, len(ends)), FITS, np.uint8))
    coverage = _COVERAGE_NATS * np.log1p(np.count_nonzero(verdicts <= UNSURE, axis=1))
    lucky = max(usual_strays - float(blame[1].min()), 0.0)
    leader = int(np.argmax(coverage - np.sqrt(blame[1:]).sum(axis=0)))
    for _ in range(3):  # pairwise odds need not be transitive, so whoever beats the leader is compared afresh
        leaders, noise = verdicts[leader : leader + 1], np.minimum(blame, blame[:, leader, None])
        unmapped, stray, through = map(_Duel, count(verdicts, leaders), count(leaders, verdicts), noise)
        # Where holes don't explain them, stray returns show that things have come, so others may have gone.
        through = through._replace(noise=through.noise + (1 - patchiness) * stray.noise)
        most = _MOST_FOR_UNMAPPED / (1 + unmapped.noise / _SPOTS_PER_OBJECT)
        reach = np.clip(unmapped.log_odds(background), -most, most) + coverage - coverage[leader]
        odds = reach + stray.log_odds(background + lucky) + through.log_odds(background)
        if odds.max() < 0.5:
            break
        leader = int(odds.argmax())
    replaced = max(float(blame[1:, odds.argmax()].min()) - _REPLACED_FLUKES * math.sqrt(len(ends)), 0.0)
    apart = stray.log_odds(background + lucky, _MOST_LEAD) + through.log_odds(background, _MOST_LEAD)
    together = _as_moved_things(stray, through, background + lucky, replaced)
    limited = np.maximum(reach + patchiness * apart + (1 - patchiness) * together, odds)
    return odds - odds.max(), np.minimum(limited - limited[odds.argmax()], 0.0)


def _as_moved_things(stray: _Duel, through: _Duel, background: float, replaced: float) -> Floats:
    """On a map without holes both kinds come from the same moved things, so they are one lead and not two.

    `replaced` counts the spots that show things to have both come and gone at the best pose. One of those that chances
    to stand where another stood gives a wrong pose its lead.
    """
    # Once things have moved, it is less of a surprise that one has gone than that one stands where the map has one.
    gone = 1 / (1 + stray.noise / _SPOTS_OF_A_CROWD + replaced)
    both = _Duel(stray.against + gone * through.against, stray.favouring + gone * through.favouring, through.noise)
    return both.log_odds(background + _LUCK_PER_REPLACED * replaced, _MOST_LEAD)


@kernel
def _count_spots(blamed: Array, other: Array, spots: Ints, tally: Floats, totals: Floats) -> None:
    """By kind, what contradicts a pose where the other fits. A single row of verdicts meets every row of the other."""
    for k in range(len(totals)):
        own, others = blamed[k % len(blamed)], other[k % len(other)]
        for i in range(len(spots)):
            # A beam that leaves the map at the other pose at least crosses nothing there.
            if (own[i] >= UNMAPPED and others[i] == FITS) or (own[i] == THROUGH and others[i] == UNMAPPED):
                tally[spots[i], own[i] - UNMAPPED] += 1
        for spot in range(len(tally)):
            for kind in range(_KINDS):
                if tally[spot, kind] > 0:
                    totals[k, kind] += math.log2(1 + tally[spot, kind])
                    tally[spot, kind] = 0.0
