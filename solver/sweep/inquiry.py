"""Finds where one sweep was taken: looks in the likeliest way first, and in others only while nothing fits well."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import ScanError
from solver.geometry import UP, about_z, angle_between, rigid
from solver.loss import Tolerance, pose_error
from solver.prior import Prior
from solver.result import Trace
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.align import align
from solver.sweep.alignment.deskew import without_motion
from solver.sweep.alignment.matching import learn_noise
from solver.sweep.evidence.contest import BACKGROUND_POSES, run_contest, screen
from solver.sweep.evidence.likelihood import CONTRADICTED, HOPELESS
from solver.sweep.evidence.standing import NEGLIGIBLE, Standing, contenders
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.search.region import Region
from solver.sweep.search.suppression import distinct
from solver.sweep.search.sweep import propose
from solver.sweep.search.ways import ways_to_look

_WRONG_HINT = 1e-4  # the odds of a pose just outside a prior's region
FOLLOWED_NATS = 2.5  # enough to win every tie, and too little to outweigh a better fit
MOST_LOOKS = 6
_SHORTLIST, _MOST_TIES = 32, 400
_ALIGN_POINTS = 160


def in_map(place: PreparedMap, scan: LevelledScan, T_local_level: Floats) -> Floats:
    """`T_map_base`, of one pose or of a stack."""
    T_map_base = T_local_level @ scan.T_level_base
    T_map_base[..., :3, 3] += place.origin
    return T_map_base


class Followed(NamedTuple):
    """What a tracker knows already. Poses in the region where it expects the robot start ahead of all others."""

    expected: Prior
    T_local_lidar: Floats  # (n, 4, 4) its own best poses there


@dataclass
class Inquiry:
    place: PreparedMap
    prior: Prior | None
    tolerance: Tolerance
    clock: Stopwatch
    trace: Trace | None = None
    most_looks: int = MOST_LOOKS
    fewest_misses: float = 1.0  # the share of the probes that the best pose so far has missed

    @property
    def _is_glance(self) -> bool:
        """At a small region, with the sweep taken as it comes: level, and without motion."""
        return self.most_looks == 1

    def run(self, scan: LevelledScan, followed: Followed | None = None) -> Standing:
        standing = self._every_way(scan) or self._at_the_hint(scan)
        if followed is not None:
            standing = self._joined_by(standing, followed)
        standing = run_contest(self.place, standing, self.tolerance, self.clock)
        self.clock.lap("verify")
        return self._against_the_whole_map(standing, scan) if self._may_be_misled(standing) else standing

    def _every_way(self, scan: LevelledScan) -> Standing | None:
        standing: Standing | None = None
        looks, hint = 0, self.prior and self.prior.widened()
        for way in ways_to_look(self.place, scan):
            if standing is not None and not self._is_worth(way.odds, standing):
                continue
            if standing is not None and self.clock.late:
                return replace(standing, complete=False)
            levelled = standing.scan if way.over_edge and standing is not None else way.levelled(scan)
            self.clock.lap("level")
            found = self._look(Region(levelled, way.map_up, hint, way.any_height, way.over_edge), way.odds)
            standing, looks = self._better(standing, found), looks + 1
            if standing is not None and (looks >= self.most_looks or self._is_beyond_doubt(standing)):
                break
        return standing

    def _is_worth(self, odds: float, standing: Standing) -> bool:
        """A pose that nothing contradicts can only be tied, which matters if the other way is about as likely."""
        if odds < 1:  # in a wrong frame, even the best pose fits poorly
            doubt = np.exp(min(standing.foreign + 4, 0)) * (standing.shares[0] < 0.92)
        else:
            doubt = np.exp(min(standing.elsewhere, 0)) * (standing.log_likelihood < CONTRADICTED)
        return bool(0.2 < odds < 1 or odds * doubt > NEGLIGIBLE)

    def _is_beyond_doubt(self, standing: Standing) -> bool:
        """Whether no other way can be worth a look, which saves working them out."""
        has_one_frame = standing.scan.scan.gravity_in_base is not None and all(
            up.odds < 0.2 for up in self.place.verticals[1:]
        )
        return has_one_frame and not self._is_worth(1.0, standing) and not self._is_worth(0.2, standing)

    def _at_the_hint(self, scan: LevelledScan) -> Standing:
        """Nothing fits even roughly, which the hint's own pose goes to show."""
        if self.prior is None:
            raise ScanError("the scan fits nowhere on the map, not even roughly; are both in metres?")
        at = np.append(self.prior.near, self.place.origin[2])[:3] - self.place.origin
        pose = rigid(about_z(np.radians(self.prior.heading_deg or 0.0)), np.clip(at, -1e4, 1e4))
        return screen(self.place, scan, pose[None], np.zeros(1))

    def _joined_by(self, standing: Standing, followed: Followed) -> Standing:
        known = followed.T_local_lidar @ rigid(standing.scan.R_level_lidar.T)
        poses = np.concatenate([known, standing.T_local_level])
        log_prior = np.append(np.zeros(len(known)), standing.log_prior)
        log_prior += FOLLOWED_NATS * followed.expected.allows(in_map(self.place, standing.scan, poses))
        return replace(screen(self.place, standing.scan, poses, log_prior), complete=standing.complete)

    def _may_be_misled(self, standing: Standing) -> bool:
        """A wrong hint may point at a place built to the same plan, which fits but for its furniture."""
        if self.prior is None or self._is_glance or self.place.is_rough:
            return False
        return standing.log_likelihood < CONTRADICTED and standing.elsewhere < 0

    def _against_the_whole_map(self, hinted: Standing, scan: LevelledScan) -> Standing:
        if self.clock.late:
            return replace(hinted, complete=False)
        whole = Inquiry(self.place, None, self.tolerance, self.clock).run(scan)
        plausible = whole.T_local_level[whole.log_odds > np.log(NEGLIGIBLE / 2)] @ rigid(whole.scan.R_level_lidar)
        is_borne_out = pose_error(plausible, hinted.T_local_lidar).within(self.tolerance).any()
        return hinted if is_borne_out or not (whole.complete or self.clock.late) else whole

    def _look(self, region: Region, odds: float) -> Standing | None:
        """The best pose also shows how the sweep is tilted and smeared. If by much, the search is worth repeating."""
        standing = self._screened(region, odds)
        if standing is None or self.clock.late or self._is_glance or standing.foreign > 14:
            return standing
        scan, T, shift_m = self._mended(standing, region.up)
        self.clock.lap("level")
        if scan is standing.scan:
            return standing
        carried = standing.poses_for(scan)
        carried[0] = T
        if shift_m < scan.voxel_m / 2:
            return self._aligned(scan, carried, odds, standing.complete)
        return self._better(self._screened(region._replace(scan=scan), odds, carried[:4]), standing)

    def _mended(self, standing: Standing, map_up: Floats) -> tuple[LevelledScan, Floats, float]:
        """The sweep without the smear and the tilt that its best pose shows; that pose; how far the returns moved."""
        scales, scan, T, shift_m = self.place.scales, standing.scan, standing.T_local_level[0], 0.0
        align(scales, scan.points[: 3 * _ALIGN_POINTS], T[None], scan.reach_m, rough=False)
        noise = learn_noise(scales, scan.points, T)
        may_be_smeared = noise.model_m > scan.voxel_m / 50 or scan.times_s is not None or standing.shares[1] > 0.05
        if may_be_smeared and (steadied := without_motion(scales, scan, T, noise)):
            scan, T = steadied
            shift_m = float(np.abs(scan.returns[standing.scan.rows[:256]] - standing.scan.points[:256]).max())
        up = T[:3, :3].T @ map_up
        lean_m = angle_between(up, UP) * scan.reach_m
        if scan.voxel_m < lean_m < scan.reach_m / 10 and np.log(NEGLIGIBLE) < standing.foreign < 8:
            scan, shift_m = scan.turned(up), shift_m + lean_m
        return scan, T @ rigid(standing.scan.R_level_lidar @ scan.R_level_lidar.T), shift_m

    def _screened(self, region: Region, odds: float, carried: Floats | None = None) -> Standing | None:
        scan, place = region.scan, self.place
        breadth = 0.2 if self._is_glance else 1.0
        bound = 1.0 if region.over_edge else self.fewest_misses
        found = propose(place, region, self.clock.deadline, bound, effort=breadth * max(odds, 0.04) ** 0.5)
        if not region.over_edge:
            self.fewest_misses = min(bound, found.fewest_misses)
        radius_m = 2.5 * place.pyramid.grids[0].cell_m  # poses closer than this align to the same place
        most, most_ties = (4, 4) if self.clock.late else (round(_SHORTLIST * breadth), round(_MOST_TIES * breadth**2))
        angle_rad = max(radius_m / scan.reach_m, 0.03)
        poses = found.T_local_level[distinct(found.T_local_level, radius_m, angle_rad, most, found.ties, most_ties)]
        complete = found.complete and len(poses) < most_ties
        if carried is not None:
            poses = np.concatenate([carried, poses])
        self.clock.lap("search")
        if self.trace is not None:
            self.trace.proposed = np.concatenate([self.trace.proposed, in_map(place, scan, found.T_local_level)])
        return self._aligned(scan, poses, odds, complete) if len(poses) else None

    def _aligned(self, scan: LevelledScan, poses: Floats, odds: float, complete: bool) -> Standing:
        count = _ALIGN_POINTS // 2 if len(poses) > 2 * _SHORTLIST else _ALIGN_POINTS
        fits = align(self.place.scales, scan.points[:count], poses, scan.reach_m, rough=True)
        poses = poses[np.argsort(-fits, kind="stable")]
        poses = poses[_apart(poses, scan)]
        self.clock.lap("align")
        log_prior = np.full(len(poses), np.log(odds))
        if self.prior is not None:
            log_prior += np.log(_WRONG_HINT) * ~self.prior.allows(in_map(self.place, scan, poses))
        if self.clock.late:
            poses, log_prior, complete = poses[:4], log_prior[:4], False
        standing = screen(self.place, scan, poses, log_prior)
        self.clock.lap("verify")
        return replace(standing, complete=complete)

    def _better(self, one: Standing | None, other: Standing | None) -> Standing | None:
        """The standing with the likelier best pose, joined by those poses of the other that have a chance."""
        if one is None or other is None:
            return one or other
        tops = [each.log_likelihood + each.log_prior[0] for each in (one, other)]
        winner, loser = (one, other) if tops[0] >= tops[1] else (other, one)
        behind = loser.log_odds - abs(tops[0] - tops[1])
        count = contenders(behind) if behind[0] > np.log(NEGLIGIBLE) - 4 else 0
        if loser.scan is winner.scan:  # its best poses serve as background
            count = max(count, BACKGROUND_POSES)
        if count == 0 or max(tops) < HOPELESS:
            return winner
        if self.clock.late:
            return replace(winner, complete=False)
        poses = np.concatenate([winner.T_local_level, loser.poses_for(winner.scan)[:count]])
        kept = _apart(poses, winner.scan)
        if len(kept) == len(winner.log_odds):
            return winner
        log_prior = np.concatenate([winner.log_prior, loser.log_prior[:count]])
        joined = screen(self.place, winner.scan, poses[kept], log_prior[kept])
        self.clock.lap("verify")
        return replace(joined, complete=winner.complete and (loser.complete or behind[0] < -3))


def _apart(poses: Floats, scan: LevelledScan) -> Ints:
    """Those that alignment has not brought to the place of an earlier one."""
    return distinct(poses, 0.4 * scan.voxel_m, 0.04, len(poses))
