"""Narrows aligned poses down: few beams on many poses, then many beams on the few that are left."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.loss import Tolerance
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import Noise, learn_noise
from solver.sweep.evidence.beams import THROUGH, UNSURE, Beams, Verdicts, judge_ends, rough_misses, shares_of
from solver.sweep.evidence.likelihood import HOPELESS, Assessment, assessed, log_foreign, log_twin, support_of, tempered
from solver.sweep.evidence.paths import judge_paths
from solver.sweep.evidence.standing import NEGLIGIBLE, Standing, contenders
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.silence import silent_beams
from solver.sweep.search.suppression import distinct

_BEAMS = 320, 1500, 6000  # in each round
_PATHS_PER_ROUND = 16_000  # summed over the poses; the ends of ten times as many are judged
BACKGROUND_POSES = 8


def paths_for(place: PreparedMap, poses: int) -> int:
    """How many beams of each pose to trace. Among rough surfaces, a path costs more and tells less."""
    return _PATHS_PER_ROUND // poses // (6 if place.is_rough else 1)


def screen(place: PreparedMap, scan: LevelledScan, poses: Floats, log_prior: Floats) -> Standing:
    """The first round. `poses` come with the best aligned first."""
    noise = learn_noise(place.scales, scan.points, poses[0])
    noise = noise._replace(model_m=max(noise.model_m, scan.voxel_m / 16))  # these poses are only roughly aligned
    for count in (_BEAMS[0] // 8, _BEAMS[0] // 3):
        if len(poses) > 2 * BACKGROUND_POSES:
            misses = rough_misses(judge_ends(place.scales, Beams.of(scan, count), poses, noise)) - log_prior
            kept = _with_a_chance(misses, count)
            poses, log_prior = poses[kept], log_prior[kept]
    beams = Beams.of(scan, _BEAMS[0])
    found = _traced_in_turn(place, scan, beams, poses, log_prior, noise)
    return _standing(place, scan, noise, beams, poses, log_prior, found)


def _with_a_chance(misses: Floats, beams: int) -> Ints:
    """The poses that may trail by luck, and enough others for a background. Poor poses need no fair ranking."""
    least = max(float(misses.min()), 0)
    by_luck = least + (2 + 1.5 * np.sqrt(least)) * (least < beams / 4)
    return np.flatnonzero(misses <= max(np.sort(misses)[2 * BACKGROUND_POSES], by_luck))


def _traced_in_turn(
    place: PreparedMap, scan: LevelledScan, beams: Beams, poses: Floats, log_prior: Floats, noise: Noise
) -> Assessment:
    """A path can only count against a pose, so those that are far behind by their ends need no tracing."""
    verdicts = judge_ends(place.scales, beams, poses, noise)
    misses = rough_misses(verdicts) - log_prior
    count = min(max(paths_for(place, 2 * int(np.count_nonzero(misses < misses.min() + 8))), 32), len(beams.ends))
    traced, due = np.zeros(len(poses), bool), np.argsort(misses, kind="stable")[:1]
    while len(due):
        for k in due:
            own = Verdicts(*(each[k : k + 1] for each in verdicts))
            judge_paths(place.scales[0], beams, poses[k : k + 1], noise, own, count)
        traced[due] = True
        found = assessed(place, beams, poses, verdicts, scan.heights_m[0])
        log_odds = found.log_likelihood + log_prior
        order = np.argsort(-log_odds, kind="stable")
        live = order[: contenders(np.minimum(log_odds[order] - log_odds[traced].max(), 50))]
        due = live[~traced[live]][: 6 * np.count_nonzero(traced) if log_odds.max() > HOPELESS else 0]
    return found


def _standing(
    place: PreparedMap,
    scan: LevelledScan,
    noise: Noise,
    beams: Beams,
    poses: Floats,
    log_prior: Floats,
    found: Assessment,
    earlier: Standing | None = None,
) -> Standing:
    """A round without a background of beaten poses takes what depends on one from the `earlier` round."""
    log_odds = found.log_likelihood + log_prior
    order = np.argsort(-log_odds, kind="stable")
    best, kind = order[0], found.verdicts.kind[:, : len(beams.ends)]
    if earlier is None:
        support = support_of(beams, kind[best], kind[_background(poses, found.log_likelihood, order)])
        foreign = log_foreign(found.tallies[best], support)
    else:
        support, foreign = earlier.support, earlier.foreign
    twin = log_twin(place, found.tallies[best], support)
    tallies = found.tallies[order]
    ranked = poses[order], log_prior[order], tempered(place, log_odds[order] - log_odds[best], tallies), tallies
    return Standing(scan, noise, *ranked, shares_of(kind[best]), support, foreign, twin)


def _background(poses: Floats, log_odds: Floats, order: Ints) -> Ints:
    """The best of the other places that are not tied with the first."""
    apart = np.abs(poses[order] - poses[order[0]]).max(axis=(1, 2)) > 1
    return np.compress(apart & (log_odds[order] < log_odds[order[0]] - 4), order)[:BACKGROUND_POSES]


def run_contest(place: PreparedMap, standing: Standing, tolerance: Tolerance, clock: Stopwatch) -> Standing:
    """The later rounds, for as long as more beams may change the answer."""
    judged = _BEAMS[0]
    for most in _BEAMS[1:]:
        standing = merged(standing, tolerance)
        live = contenders(standing.log_odds * (0.8 if judged == _BEAMS[0] else 1))  # few beams can be unlucky
        count = min(most, len(standing.scan.points) + 1, 10 * _PATHS_PER_ROUND // live)
        if count <= judged or _is_decided(place, standing, live):
            break
        if not clock.has_time_for(0.3 if judged == _BEAMS[0] else 0.6):
            return replace(standing, complete=False)
        with_silence = most == _BEAMS[-1] or count > len(standing.scan.points)
        standing, judged = _next_round(place, standing, live, count, with_silence), count
    return merged(standing, tolerance)


def _is_decided(place: PreparedMap, standing: Standing, live: int) -> bool:
    if standing.foreign > 6 or (live == 1 and standing.twin > 6):
        return True
    # On a map with gaps, one small thing may be all that tells this place from its unmapped twin.
    may_have_a_twin = place.unmapped_share > 0 and standing.twin > 2 * np.log(NEGLIGIBLE)
    return live == 1 and standing.elsewhere < np.log(NEGLIGIBLE) and not may_have_a_twin


def _next_round(place: PreparedMap, before: Standing, live: int, count: int, with_silence: bool) -> Standing:
    scan, is_last = before.scan, count > _BEAMS[1]
    taking_part = live if is_last else min(max(live, BACKGROUND_POSES + 1), len(before.log_odds))
    poses, log_prior = before.T_local_level[:taking_part].copy(), before.log_prior[:taking_part].copy()
    align(place.scales, scan.points[: min(1000, count // 4)], poses[:live], scan.reach_m, rough=False)
    noise = learn_noise(place.scales, scan.points, poses[0])
    beams = judged = Beams.of(scan, count)
    verdicts = judge_ends(place.scales, beams, poses, noise)
    traced = min(paths_for(place, live), count if with_silence else count // 2) if live > 1 else 2 * _BEAMS[0]
    judge_paths(place.scales[0], beams, poses[:live], noise, verdicts, min(traced, len(beams.ends)))
    if with_silence and live > 1:
        judged, verdicts = _with_silence(place, scan, poses[:live], noise, beams, verdicts)
    found = assessed(place, judged, poses, verdicts, scan.heights_m[0])
    # The others are here only as background. They keep the odds by which they were beaten.
    log_likelihood = found.log_likelihood
    ceiling = (log_likelihood + log_prior)[:live].max() + before.log_odds[:taking_part] - log_likelihood
    log_prior[live:] = np.minimum(log_prior, ceiling)[live:]
    after = _standing(place, scan, noise, beams, poses, log_prior, found, before if is_last else None)
    return after.with_rest_of(before)


def merged(standing: Standing, tolerance: Tolerance) -> Standing:
    """Of two poses at one place, the worse goes."""
    return standing.of_poses(distinct_within(standing.T_local_level, tolerance))


def distinct_within(poses: Floats, tolerance: Tolerance) -> Ints:
    return distinct(poses, tolerance.translation_m / 2, np.radians(tolerance.rotation_deg / 2), len(poses))


def _with_silence(
    place: PreparedMap, scan: LevelledScan, poses: Floats, noise: Noise, beams: Beams, verdicts: Verdicts
) -> tuple[Beams, Verdicts]:
    """Adds the beams that met nothing, unless even the best pose blocks many: then silence means nothing here."""
    ends = silent_beams(scan)[: _PATHS_PER_ROUND * 3 // max(len(poses), 12)]
    if len(ends) == 0:
        return beams, verdicts
    silent = Beams(np.zeros_like(ends), ends, np.zeros(len(ends), bool), beams.seen)
    shape = len(verdicts.kind), len(ends)
    blocked = Verdicts(np.full(shape, UNSURE, np.uint8), np.zeros(shape, np.float32), np.ones(shape, np.float32))
    judge_paths(place.scales[0], silent, poses, noise, blocked, len(ends))
    through = blocked.kind[: len(poses)] == THROUGH
    if through.mean(axis=1).min() > 0.01:
        return beams, verdicts
    stopped = through.any(axis=0)
    joined = Verdicts(*(np.hstack([a, b[:, stopped]]).copy("C") for a, b in zip(verdicts, blocked, strict=True)))
    starts, ends = np.vstack([beams.starts, silent.starts[stopped]]), np.vstack([beams.ends, ends[stopped]])
    return Beams(starts, ends, np.append(beams.upright, silent.upright[stopped]), beams.seen), joined
