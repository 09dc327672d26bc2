"""Narrows aligned poses down: few beams on many poses, then many beams on the few that are left."""

from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Floats, Ints
from solver.geometry import rigid
from solver.loss import Tolerance
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import Noise, learn_noise
from solver.sweep.evidence.beams import THROUGH, UNSURE, Beams, Verdicts, judge_ends, shares_of
from solver.sweep.evidence.likelihood import Assessment, Support, assessed, log_foreign, log_twin, support_of
from solver.sweep.evidence.paths import judge_paths
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.silence import silent_beams
from solver.sweep.search.suppression import distinct

CONFIDENT_PROBABILITY = 0.99
NEGLIGIBLE = 0.002  # a probability that is not worth more work
FIRST_BEAMS, _LATER_BEAMS = 320, (1500, 6000)
PATHS_PER_ROUND = 16_000  # summed over the poses; the ends of ten times as many are judged
BACKGROUND_POSES = 8
HOPELESS = -30.0  # the true pose has a higher log-likelihood, however much has changed
_BEATEN = -4.0  # log-odds below which a pose is background, and no tie


@dataclass(frozen=True)
class Standing:
    scan: LevelledScan
    noise: Noise
    T_local_level: Floats  # (n, 4, 4), best first
    log_prior: Floats  # (n,)
    log_odds: Floats  # (n,) against the best
    tallies: Floats  # (n, 10), each from the last round that the pose took part in
    shares: Floats  # of the best pose's beams: on the map, in free space, unmapped, through
    support: Support
    foreign: float  # log-odds against the best pose
    twin: float
    complete: bool = True  # false if ties were cut or time ran out
    by_camera: bool = False  # whether the frame changed the odds

    @property
    def elsewhere(self) -> float:
        return float(np.logaddexp(self.foreign, self.twin))

    @property
    def T_local_lidar(self) -> Floats:
        """Of the best pose."""
        T: Floats = self.T_local_level[0] @ rigid(self.scan.R_level_lidar)
        return T

    def is_clear(self, head_start: float = 0.0) -> bool:
        """Whether the best pose would be confident without these nats."""
        against = np.logaddexp.reduce(np.append(self.log_odds[1:] + head_start, self.elsewhere))
        return self.complete and bool(against < np.log(1 - CONFIDENT_PROBABILITY))

    def best_first(self) -> "Standing":
        order = np.argsort(-self.log_odds, kind="stable")
        columns = {name: getattr(self, name)[order] for name in ("T_local_level", "log_prior", "log_odds", "tallies")}
        return replace(self, **columns)


def paths_for(place: PreparedMap, poses: int) -> int:
    """How many beams of each pose to trace. Among rough surfaces, a path costs more and tells less."""
    return PATHS_PER_ROUND // poses // (6 if place.is_rough else 1)


def screen(place: PreparedMap, scan: LevelledScan, poses: Floats, log_prior: Floats) -> Standing:
    """The first round. `poses` come with the best aligned first."""
    noise = learn_noise(place.scales, scan.points, poses[0])
    noise = noise._replace(model_m=max(noise.model_m, scan.voxel_m / 16))  # these poses are only roughly aligned
    beams = Beams.of(scan, FIRST_BEAMS)
    for count in (FIRST_BEAMS // 8, FIRST_BEAMS // 3):
        if len(poses) > 2 * BACKGROUND_POSES:
            misses = _misses(judge_ends(place.scales, Beams.of(scan, count), poses, noise)) - log_prior
            least = max(misses.min(), 0)
            by_luck = least + (2 + 1.5 * np.sqrt(least)) * (least < count / 4)  # poor poses need no fair ranking
            kept = misses <= max(np.partition(misses, 2 * BACKGROUND_POSES)[2 * BACKGROUND_POSES], by_luck)
            poses, log_prior = poses[kept], log_prior[kept]
    verdicts = judge_ends(place.scales, beams, poses, noise)
    misses = _misses(verdicts) - log_prior
    count = min(max(paths_for(place, 2 * np.count_nonzero(misses < misses.min() + 8)), 32), len(beams.ends))
    # A path can only count against a pose, so those that are far behind by their ends need no tracing.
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
        due = live[~traced[live]][: 6 * np.count_nonzero(traced) * (log_odds.max() > HOPELESS)]
    return _standing(place, scan, noise, beams, poses, log_prior, found)


def _misses(verdicts: Verdicts) -> Floats:
    """A rough count for each pose, in which a return that cannot be judged is part of a miss."""
    misses: Floats = np.array([0, 0, 0.2, 0.2, 0.4, 1, 1, 1])[verdicts.kind].sum(axis=1)
    return misses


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
    log_odds = found.log_likelihood + log_prior
    order = np.argsort(-log_odds, kind="stable")
    best, kind = order[0], found.verdicts.kind[:, : len(beams.ends)]
    support = (
        earlier.support
        if earlier
        else support_of(beams, kind[best], kind[_background(poses, found.log_likelihood, order)])
    )
    shares = shares_of(kind[best])
    foreign, twin = (
        earlier.foreign if earlier else log_foreign(found.tallies[best], support),
        log_twin(place, found.tallies[best], support),
    )
    ranked = poses[order], log_prior[order], log_odds[order] - log_odds[best], found.tallies[order]
    return Standing(scan, noise, *ranked, shares, support, foreign, twin)


def _background(poses: Floats, log_odds: Floats, order: Ints) -> Ints:
    """The best of the other places that are not tied with the first."""
    apart = np.abs(poses[order] - poses[order[0]]).max(axis=(1, 2)) > 1
    return np.compress(apart & (log_odds[order] < log_odds[order[0]] + _BEATEN), order)[:BACKGROUND_POSES]


def contenders(log_odds: Floats) -> int:
    """How many of these poses, best first, leave a negligible probability to the rest."""
    return max(int(np.count_nonzero(np.cumsum(np.exp(log_odds[::-1])) > NEGLIGIBLE / 2)), 1)


def run_contest(place: PreparedMap, standing: Standing, tolerance: Tolerance, clock: Stopwatch) -> Standing:
    """The later rounds, for as long as a rival or "elsewhere" has a chance."""
    scan, judged = standing.scan, FIRST_BEAMS
    for most in _LATER_BEAMS:
        standing = merged(standing, tolerance)
        live = contenders(standing.log_odds * (0.8 if judged == FIRST_BEAMS else 1))  # few beams can be unlucky
        # On a map with gaps, one small thing may be all that tells this place from its unmapped twin.
        settled = (
            live == 1
            and standing.elsewhere < np.log(NEGLIGIBLE)
            and (place.unmapped_share == 0 or standing.twin < 2 * np.log(NEGLIGIBLE))
        )
        count = min(most, len(scan.points) + 1, 10 * PATHS_PER_ROUND // live)
        if settled or count <= judged or standing.foreign > 6 or (live == 1 and standing.twin > 6):
            break
        if clock.late:
            return replace(standing, complete=False)
        standing, judged = (
            _next_round(place, standing, live, count, silence=most == _LATER_BEAMS[-1] or count > len(scan.points)),
            count,
        )
    return merged(standing, tolerance)


def _next_round(place: PreparedMap, before: Standing, live: int, count: int, silence: bool) -> Standing:
    scan, last = before.scan, count > _LATER_BEAMS[0]
    taking_part = live if last else min(max(live, BACKGROUND_POSES + 1), len(before.log_odds))
    poses, beams = before.T_local_level[:taking_part].copy(), Beams.of(scan, count)
    align(place.scales, scan.points[: min(1000, count // 4)], poses[:live], scan.reach_m, rough=False)
    noise = learn_noise(place.scales, scan.points, poses[0])
    verdicts, judged = judge_ends(place.scales, beams, poses, noise), beams
    traced = min(
        len(beams.ends), min(paths_for(place, live), count // (1 if silence else 2)) if live > 1 else 2 * FIRST_BEAMS
    )
    judge_paths(place.scales[0], beams, poses[:live], noise, verdicts, traced)
    if silence and live > 1:
        judged, verdicts = _with_silence(place, scan, poses[:live], noise, beams, verdicts)
    found = assessed(place, judged, poses, verdicts, scan.heights_m[0])
    # The others are here only as background. They keep the odds by which they were beaten.
    best = (found.log_likelihood + before.log_prior[:taking_part])[:live].max()
    ceiling = np.where(np.arange(taking_part) < live, np.inf, best + before.log_odds[:taking_part])
    log_prior = np.minimum(before.log_prior[:taking_part], ceiling - found.log_likelihood)
    after = _standing(place, scan, noise, beams, poses, log_prior, found, before if last else None)
    rest = {
        name: np.concatenate([getattr(after, name), getattr(before, name)[taking_part:]])
        for name in ("T_local_level", "log_prior", "log_odds", "tallies")
    }
    return replace(after, **rest, complete=before.complete).best_first()


def merged(standing: Standing, tolerance: Tolerance) -> Standing:
    """Of two poses at one place, the worse goes."""
    poses = standing.T_local_level
    kept = distinct(poses, tolerance.translation_m / 2, np.radians(tolerance.rotation_deg / 2), len(poses))
    return replace(
        standing,
        **{name: getattr(standing, name)[kept] for name in ("T_local_level", "log_prior", "log_odds", "tallies")},
    )


def _with_silence(
    place: PreparedMap, scan: LevelledScan, poses: Floats, noise: Noise, beams: Beams, verdicts: Verdicts
) -> tuple[Beams, Verdicts]:
    """Adds the beams that met nothing, unless even the best pose blocks many: then silence means nothing here."""
    ends = silent_beams(scan)[: min(3 * PATHS_PER_ROUND // len(poses), 4000)]
    if len(ends) == 0:
        return beams, verdicts
    silent, shape = (
        Beams(np.zeros_like(ends), ends, np.zeros(len(ends), bool), beams.seen),
        (len(verdicts.kind), len(ends)),
    )
    blocked = Verdicts(np.full(shape, UNSURE, np.uint8), np.zeros(shape, np.float32), np.ones(shape, np.float32))
    judge_paths(place.scales[0], silent, poses, noise, blocked, len(ends))
    stopped = (blocked.kind == THROUGH).any(axis=0)
    if np.count_nonzero(blocked.kind[: len(poses)] == THROUGH, axis=1).min() > 0.01 * len(ends):
        return beams, verdicts
    joined = Beams(*(np.concatenate([a, b[stopped]]) for a, b in zip(beams[:3], silent[:3], strict=True)), beams.seen)
    return joined, Verdicts(
        *(np.ascontiguousarray(np.hstack([a, b[:, stopped]])) for a, b in zip(verdicts, blocked, strict=True))
    )
