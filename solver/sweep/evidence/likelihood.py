"""The likelihood of a pose, and of the robot being at none of the poses found.

At the true pose, some things have come, gone or were never mapped. How many is unknown, so each count has a prior
with a heavy tail, (1 + count / few) ** -exponent: the first contradiction costs most, and the least bad of two poor
poses cannot lead by much. The counts add up over sweeps. The numbers are fitted to simulated and recorded scans;
`solver bench gaps --confidence` checks them.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.geometry import separations
from solver.sweep.alignment.matching import Noise
from solver.sweep.evidence.beams import BESIDE, SHAPE, UNMAPPED, Beams, Verdicts, judge_ends
from solver.sweep.evidence.paths import judge_paths
from solver.sweep.evidence.things import (
    BEAMS,
    BYSTANDERS,
    COME,
    EXCUSED,
    GONE,
    HIDDEN,
    NEAR_MISSES,
    SPECKS,
    STANDING,
    THIN,
    rare_shapes,
    tally,
)
from solver.sweep.kernels.cells import group
from solver.sweep.maps.prepared import PreparedMap

CONTRADICTED = -3.0  # a pose with a higher log-likelihood has nothing against it but a fluke
HOPELESS = -30.0  # the true pose has a higher one, however much has changed
_EXPONENTS = np.array([1.6, 3.8, 3.4, 8.0])  # for things come, those and bystanders, things gone, and near misses
_JUDGED_EXPONENT = 12.0  # for the share of what stands in view that falls in mapped space
_SPOT_M = 2.0  # what confirms a pose is counted in cubes of this size
_NEARBY_M, _NEARBY_NATS = 1.5, 9.0  # poses this close lie on the same surfaces, so their residuals can be compared


class Assessment(NamedTuple):
    """What one sweep says of several poses."""

    verdicts: Verdicts
    tallies: Floats  # (poses, 10)
    slip: Floats  # (poses,) the log of its misfit over that of the best pose nearby

    @property
    def log_likelihood(self) -> Floats:
        return log_likelihood(self.tallies) - _NEARBY_NATS * self.slip


class Support(NamedTuple):
    """In spots, counted like things."""

    rare: float  # shapes that fit the pose and not the other good places
    shapes: float  # all that fit it


def assess(
    place: PreparedMap, beams: Beams, T_local_level: Floats, noise: Noise, height_m: float, traced: int | None = None
) -> Assessment:
    """Only the first `traced` beams are followed along their paths."""
    verdicts = judge_ends(place.scales, beams, T_local_level, noise)
    count = len(beams.ends)
    judge_paths(place.scales[0], beams, T_local_level, noise, verdicts, count if traced is None else min(traced, count))
    return assessed(place, beams, T_local_level, verdicts, height_m)


def assessed(
    place: PreparedMap, beams: Beams, T_local_level: Floats, verdicts: Verdicts, height_m: float
) -> Assessment:
    slip = np.zeros(len(T_local_level))
    if len(T_local_level) > 1:
        metres, radians = separations(T_local_level, T_local_level)
        misfit = log_misfit(verdicts)
        slip = misfit - np.where((metres < _NEARBY_M) & (radians < 0.1), misfit, np.inf).min(axis=1)
        if place.is_rough:  # no two trees are alike, so here the residuals tell far-apart poses apart too
            slip = np.maximum(slip, (misfit - misfit.min()) * 0.7)
    return Assessment(verdicts, tally(beams, verdicts, place.voxel_m, height_m), slip)


def log_misfit(verdicts: Verdicts) -> Floats:
    """For each pose, over the returns that are on or beside a surface."""
    close = (verdicts.kind <= BESIDE) & (verdicts.kind != UNMAPPED)
    return np.asarray(np.log((verdicts.misfit * close).sum(axis=1) / np.maximum(close.sum(axis=1), 1) + 0.005))


def log_likelihood(tallies: Floats) -> Floats:
    """Of each pose, against one that nothing contradicts."""
    flukes = 0.6 + 1.2e-4 * tallies[:, BEAMS] + 0.003 * tallies[:, THIN]
    few = np.column_stack([flukes, flukes, flukes, 0.02 * tallies[:, BEAMS] + 0.1 * tallies[:, THIN]])
    judged = 1 - tallies[:, HIDDEN] / (tallies[:, STANDING] + 1)
    counts = tallies[:, :THIN].copy()
    counts[:, GONE] -= tallies[:, EXCUSED]
    counts[:, COME] += tallies[:, SPECKS]
    counts[:, BYSTANDERS] += counts[:, COME]  # among many bystanders, one more thing of any shape is no surprise
    nats: Floats = _JUDGED_EXPONENT * np.log(judged) - np.log1p(counts / (few * judged[:, None])) @ _EXPONENTS
    return nats


def support_of(beams: Beams, own: Floats, background: Floats) -> Support:
    spots = group(beams.ends, _SPOT_M)[0]
    counts = (
        np.log2(1 + np.bincount(spots, each)).sum() for each in (rare_shapes(beams, own, background), own == SHAPE)
    )
    return Support(*map(float, counts))


def log_foreign(counts: Floats, support: Support) -> float:
    """The odds against a pose that the sweep is of another place altogether, and fits by chance."""
    against = 2.7 + counts[COME] + 3.4 * counts[GONE] + 0.85 * counts[NEAR_MISSES] + 0.08 * counts[HIDDEN]
    return float(1.6 + 6 * np.log(against) - 5 * np.log1p(support.rare) - 1.9 * np.log1p(support.shapes))


def log_astray(foreign: float, twin: float) -> float:
    """The odds that call for `no_match`. Most maps have gaps, and a poor fit in one is more often right than not."""
    return max(foreign, twin - 10)


def log_twin(place: PreparedMap, counts: Floats, support: Support) -> float:
    """The odds against a pose that the sweep is of a place built to the same plan, which the map leaves out."""
    unmapped, square = place.unmapped_share, place.squareness
    prior = 4.5 + 1.2 * np.log(unmapped + 0.002) + 2.3 * np.log(square + 0.03) + 12 * (unmapped * square) ** 2
    prior += 1.9 * min(unmapped / 0.15, 1) * min(square / 0.65, 1) ** 4  # a building with any real part left out
    changes = counts[COME] + 0.37 * np.log1p(counts[BYSTANDERS]) + 0.7 * (counts[GONE] - counts[EXCUSED])
    flukes = 1.85 * max(counts[BEAMS] / 6000, 1) + 0.12 * counts[THIN] + 0.2 * counts[SPECKS]
    beyond = counts[HIDDEN] / ((counts[STANDING] + 1) / 12_000 + 0.15 * counts[THIN])
    return float(prior + 5.7 * np.log1p(changes / flukes) + 0.65 * np.log1p(beyond) - 2.7 * np.log1p(support.rare))


def tempered(place: PreparedMap, log_odds: Floats, tallies: Floats) -> Floats:
    """Of poses given best first. A lead counts for less where the leader may owe it to luck.

    That is so if it stands in a thinner part of the map, where less can contradict it; and if the map is patchy and
    things have moved, since then the true pose is contradicted too.
    """
    first = tallies[0]
    thinner = np.maximum(first[THIN] - tallies[:, THIN], 0) / first[BEAMS]
    patchy = 0.0 if place.is_rough else min(30 * first[THIN] / first[BEAMS], 1.0)
    return np.minimum.accumulate(log_odds / (1.05 * (1 + 10 * thinner) + 0.1 * patchy * first[BYSTANDERS]))
