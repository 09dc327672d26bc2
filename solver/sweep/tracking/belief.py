"""The poses that the robot may be at, weighed by all that the sweeps have shown since they were found."""

from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.geometry import UP, inverse, moved, orthonormalized, rigid
from solver.loss import Tolerance, pose_error
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import learn_noise
from solver.sweep.evidence.beams import THROUGH, UNSURE, Beams, judge_ends
from solver.sweep.evidence.contest import distinct_within, paths_for
from solver.sweep.evidence.likelihood import (
    CONTRADICTED,
    Assessment,
    Support,
    assessed,
    log_foreign,
    log_likelihood,
    log_twin,
    support_of,
)
from solver.sweep.evidence.paths import judge_paths
from solver.sweep.evidence.standing import NEGLIGIBLE, Standing, contenders
from solver.sweep.evidence.things import BEAMS
from solver.sweep.kernels.cells import CellTable, empty_table, label_points
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.thinning import thin

_REMEMBERED_SPOTS = 200_000
_MOST_NATS = 4.0  # that one sweep adds
_ANCHORS = 300
_NEW_BEAMS = 2500  # of one sweep, at most


@dataclass(frozen=True)
class Belief:
    """It has the figures of a `Standing`. The poses all move as the first does, so they are kept relative to it."""

    T_rival_first: Floats  # (n, 4, 4) from the first pose to each, both in the local frame
    log_prior: Floats  # (n,)
    tallies: Floats  # (n, 10), summed over the sweeps
    support: Support  # likewise
    foreign: float
    twin: float
    complete: bool
    seen: CellTable  # the spots that have been counted, in the frame of the pose that was first at the start
    T_seen_first: Floats
    anchors: Floats  # (n, 3) in that frame: returns of many sweeps, which hold the poses where one sweep cannot

    @classmethod
    def of(cls, place: PreparedMap, standing: Standing) -> "Belief":
        count, poses = contenders(standing.log_odds), standing.T_local_level
        tallies = standing.tallies[:count]
        seen = empty_table(_REMEMBERED_SPOTS if count > 1 or standing.elsewhere > np.log(NEGLIGIBLE) else 0)
        _note_spots(seen, moved(poses[0], standing.scan.points[: int(tallies[0, BEAMS])]), _spot_m(place))
        log_prior = standing.log_odds[:count] - log_likelihood(tallies)
        figures = log_prior, tallies, standing.support, standing.foreign, standing.twin, standing.complete
        return cls(
            _relative(poses[:count]), *figures, seen, np.eye(4), moved(poses[0], standing.scan.points[:_ANCHORS])
        )

    @property
    def log_odds(self) -> Floats:
        if len(self.tallies) == 1:
            return np.zeros(1)
        odds = log_likelihood(self.tallies) + self.log_prior
        return np.asarray(odds - odds[0])

    @property
    def elsewhere(self) -> float:
        return float(np.logaddexp(self.foreign, self.twin))

    @property
    def is_settled(self) -> bool:
        return len(self.tallies) == 1 and self.elsewhere < np.log(NEGLIGIBLE) and self.complete

    @property
    def may_lack_the_robot(self) -> bool:
        """Whether another search could find a better pose than any of these."""
        is_contradicted = log_likelihood(self.tallies[:1])[0] < CONTRADICTED
        return not self.complete or bool(is_contradicted and self.elsewhere > np.log(NEGLIGIBLE))

    def holds(self, T_local_first: Floats, T_local_other: Floats, tolerance: Tolerance) -> bool:
        errors = pose_error(self.T_rival_first @ T_local_first, T_local_other)
        return self.complete and bool(errors.within(tolerance).any())

    def weighed(
        self, place: PreparedMap, scan: LevelledScan, T_local_lidar: Floats, tolerance: Tolerance, eager: bool
    ) -> tuple["Belief", Floats]:
        """With the spots of this sweep that no earlier one showed. Also returns the new first pose."""
        poses = self.T_rival_first @ T_local_lidar @ rigid(scan.R_level_lidar.T)
        T_seen_level = self.T_seen_first @ poses[0]
        new = np.flatnonzero(_note_spots(self.seen, moved(T_seen_level, scan.points), _spot_m(place)))[:_NEW_BEAMS]
        if len(new) == 0:
            return self, T_local_lidar
        anchors = np.concatenate([self.anchors, moved(T_seen_level, scan.points[:_ANCHORS])])
        align(place.scales, moved(inverse(T_seen_level), anchors), poses, scan.reach_m, rough=False)
        beams = Beams(scan.starts[new], scan.points[new], scan.upright[new], scan.voxels)
        found = self._assessed(place, scan, beams, poses, T_seen_level)
        tallies = self.tallies + found.tallies
        nats = log_likelihood(tallies)
        gains = nats - log_likelihood(self.tallies)
        # A pose that is a little off fails at the first new wall, and is mended by the next. It must live until then.
        log_prior = self.log_prior + (0 if eager else np.maximum(gains.max() - _MOST_NATS - gains, 0))
        kept = _still_plausible(poses, nats + log_prior, tolerance)
        best = kept[0]
        belief = replace(
            self._after_seeing(place, beams, found, best, novelty=len(new) / min(len(scan.points), _NEW_BEAMS)),
            T_rival_first=_relative(poses[kept]),
            log_prior=log_prior[kept],
            tallies=tallies[kept],
            anchors=anchors[thin(anchors - T_seen_level[:3, 3], place.voxel_m)[0][:_ANCHORS]],
        )
        if best == 0:
            return belief, T_local_lidar
        belief = replace(belief, T_seen_first=orthonormalized(T_seen_level @ inverse(poses[best])))
        return belief, orthonormalized(poses[best] @ rigid(scan.R_level_lidar))

    def _assessed(
        self, place: PreparedMap, scan: LevelledScan, beams: Beams, poses: Floats, T_seen_level: Floats
    ) -> Assessment:
        """A thing that has gone is passed through again and again, and counts only the first time."""
        noise = learn_noise(place.scales, scan.points, poses[0])
        verdicts = judge_ends(place.scales, beams, poses, noise)
        judge_paths(place.scales[0], beams, poses, noise, verdicts, min(paths_for(place, len(poses)), len(beams.ends)))
        rival, beam = np.nonzero(verdicts.kind == THROUGH)
        crossed = moved(T_seen_level, beams.ends[beam] * verdicts.reached[rival, beam, None])
        again = ~_note_spots(self.seen, crossed + 1e4 * UP, 4 * place.voxel_m)  # high up, and so apart from the returns
        verdicts.kind[rival[again], beam[again]] = UNSURE
        return assessed(place, beams, poses, verdicts, scan.heights_m[0])

    def _after_seeing(self, place: PreparedMap, beams: Beams, found: Assessment, best: int, novelty: float) -> "Belief":
        """With new odds of "somewhere else". A fit by chance does not last, so each new view tests it afresh."""
        # The background of the first sweep does not move with the robot. New shapes are taken to be as rare as those.
        shapes = support_of(beams, found.verdicts.kind[best], found.verdicts.kind[:0]).shapes
        more = Support(shapes * self.support.rare / (self.support.shapes + 1), shapes)
        support = Support(self.support.rare + more.rare, self.support.shapes + more.shapes)
        foreign = self.foreign + novelty * float(np.clip(log_foreign(found.tallies[best], more), -_MOST_NATS, 0))
        twin = log_twin(place, self.tallies[best] + found.tallies[best], support)
        if self.twin < np.log(NEGLIGIBLE):  # once ruled out, it stays so
            twin = min(twin, self.twin)
        return replace(self, support=support, foreign=foreign, twin=twin)


def _still_plausible(poses: Floats, log_odds: Floats, tolerance: Tolerance) -> Ints:
    """Best first. A pose that is dropped never comes back, so it must be further behind than in one search."""
    order = np.argsort(-log_odds, kind="stable")
    order = order[: contenders(log_odds[order] - log_odds[order[0]] + 2)]
    return order[distinct_within(poses[order], tolerance)]


def _relative(poses: Floats) -> Floats:
    return orthonormalized(poses @ inverse(poses[0]))


def _spot_m(place: PreparedMap) -> float:
    """Returns closer than this say the same, which on a plane they do for longer than among leaves."""
    return place.voxel_m * (0.5 if place.is_rough else 2.0)


def _note_spots(seen: CellTable, points: Floats, spot_m: float) -> Bools:
    """Notes the points' spots, and says which points lie in spots not noted before. A full table starts again."""
    is_full = seen.used[0] + len(points) > len(seen.keys)
    if is_full:
        seen.slots[:], seen.used[0] = 0, 0
    known, labels = int(seen.used[0]), np.empty(len(points), np.int32)
    label_points(seen, points, 1 / spot_m, len(points) <= len(seen.keys), labels)
    return (labels >= known) & (not is_full)
