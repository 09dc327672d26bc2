"""Finds where one sweep was taken: looks in the likeliest way first, and in others only while nothing fits well."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.geometry import UP, about_z, angle_between, rigid
from solver.loss import Tolerance
from solver.prior import Prior
from solver.result import Trace
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import learn_noise
from solver.sweep.alignment.motion import without_motion
from solver.sweep.evidence.contest import HOPELESS, NEGLIGIBLE, Standing, contenders, run_contest, screen
from solver.sweep.evidence.decision import CONTRADICTED
from solver.sweep.evidence.likelihood import log_likelihood
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.verticals import SECOND_THOUGHT, Vertical, any_verticals, leaning_verticals
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.search.region import Region
from solver.sweep.search.suppression import distinct
from solver.sweep.search.sweep import propose

WRONG_HINT = 1e-3  # the odds of a pose just outside a prior's region
FOLLOWED_NATS = 2.5  # enough to win every tie, and too little to outweigh a better fit
_SHORTLIST, _MOST_TIES = 32, 400
_ALIGN_POINTS = 160
MOST_LOOKS = 6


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
    effort: float = 1.0  # less for a small region in which the robot is nearly sure to be
    fewest_misses: float = 1.0  # the share of the probes that the best pose so far has missed

    def run(self, scan: LevelledScan, followed: Followed | None = None) -> Standing:
        standing, looks = None, 0
        for odds, make_region in self._ways(scan):
            region = make_region(standing) if standing is None or self._is_worth(odds, standing) else None
            if region is None:
                continue
            if standing is not None and self.clock.late:
                standing = replace(standing, complete=False)
                break
            standing, looks = self._better(standing, self._look(region, odds)), looks + 1
            if standing is not None and looks >= self.most_looks:
                break
        if standing is None:
            standing = self._at_the_hint(scan)
        if followed is not None:
            known = followed.T_local_lidar @ rigid(standing.scan.R_level_lidar.T)
            poses = np.concatenate([known, standing.T_local_level])
            log_prior = np.append(np.zeros(len(known)), standing.log_prior)
            log_prior += FOLLOWED_NATS * followed.expected.allows(in_map(self.place, standing.scan, poses))
            standing = replace(screen(self.place, standing.scan, poses, log_prior), complete=standing.complete)
        standing = run_contest(self.place, standing, self.tolerance, self.clock)
        self.clock.lap("verify")
        return standing

    def _at_the_hint(self, scan: LevelledScan) -> Standing:
        """Nothing fits even roughly, which the hint's own pose goes to show."""
        if self.prior is None:
            raise ScanError("the scan fits nowhere on the map, not even roughly; are both in metres?")
        at = np.append(self.prior.near, self.place.origin[2])[:3] - self.place.origin
        pose = rigid(about_z(np.radians(self.prior.heading_deg or 0.0)), np.clip(at, -1e4, 1e4))
        return screen(self.place, scan, pose[None], np.zeros(1))

    def _is_worth(self, odds: float, standing: Standing) -> bool:
        """A pose that nothing contradicts can only be tied, which matters if the other way is about as likely."""
        if odds < 1:  # in a wrong frame, even the best pose fits poorly
            doubt = np.exp(min(standing.foreign + 4, 0)) * (standing.shares[0] < 0.92)
        else:
            doubt = np.exp(min(standing.elsewhere, 0)) * (log_likelihood(standing.tallies[:1])[0] < CONTRADICTED)
        return bool(0.2 < odds < 1 or odds * doubt > NEGLIGIBLE)

    def _ways(self, scan: LevelledScan) -> Iterator[tuple[float, Callable[[Standing | None], Region | None]]]:
        """Ways to look, each with the odds that it is the one that finds the robot."""
        place, hint = self.place, self.prior and self.prior.widened()
        ups = [Vertical(UP, 1.0)] if scan.scan.gravity_in_base is not None else any_verticals(*scan.planes, UP)
        first = Region(scan if ups[0].up is UP else scan.turned(ups[0].up), place.verticals[0].up, hint)
        self.clock.lap("level")
        yield 1.0, lambda _: first

        def best(standing: Standing | None) -> Region:
            return first if standing is None else first._replace(scan=standing.scan)

        if place.unmapped_share > SECOND_THOUGHT:
            yield 1.0, lambda standing: best(standing)._replace(over_edge=True)
        if scan.scan.gravity_in_base is not None:
            ups += [
                Vertical(up, SECOND_THOUGHT)
                for up in leaning_verticals(scan.normals, UP)
                if angle_between(up, UP) > 0.03
            ]
        frames = [(0.99 * _joint_odds(a, b), a, b) for a in ups for b in place.verticals][1:]
        ways: list[tuple[float, Callable[[Standing | None], Region | None]]] = [
            (odds, lambda _, a=a, b=b: Region(first.scan if a is ups[0] else scan.turned(a.up), b.up, hint))  # type: ignore[misc]
            for odds, a, b in frames
        ]
        ways.append(
            (
                SECOND_THOUGHT * (1 + 2 * (first.scan.heights_m[0] < first.scan.heights_m[1])),
                lambda _: first._replace(any_height=True),
            )
        )
        yield from sorted(ways, key=lambda way: -way[0])

    def _look(self, region: Region, odds: float) -> Standing | None:
        """The best pose also shows how the sweep is tilted and smeared. If by much, the search is worth repeating."""
        standing = self._screened(region, odds)
        if standing is None or self.clock.late or self.effort < 1:
            return standing
        scan, T = standing.scan, standing.T_local_level[0]
        align(self.place.scales, scan.points[: 3 * _ALIGN_POINTS], T[None], scan.reach_m, rough=False)
        standing = replace(standing, noise=learn_noise(self.place.scales, scan.points, T))
        if standing.foreign > 14:
            return standing
        shift_m, mended = 0.0, None
        if standing.noise.model_m > 0.02 * scan.voxel_m or scan.times_s is not None or standing.shares[1] > 0.05:
            mended = without_motion(self.place.scales, scan, T, standing.noise)
        if mended is not None:
            scan, T = mended
            shift_m = float(np.abs(scan.returns[standing.scan.rows[:256]] - standing.scan.points[:256]).max())
        up = T[:3, :3].T @ region.up
        if (
            (lean_m := angle_between(up, UP) * scan.reach_m) > scan.voxel_m
            and standing.foreign > np.log(NEGLIGIBLE)
            and standing.foreign < 8
            and lean_m < 0.1 * scan.reach_m
        ):
            scan, shift_m = scan.turned(up), shift_m + lean_m
        self.clock.lap("level")
        if scan is standing.scan:
            return standing
        carried = _relevelled(standing, scan, len(standing.log_odds))
        carried[0] = T @ rigid(standing.scan.R_level_lidar @ scan.R_level_lidar.T)
        if shift_m < scan.voxel_m / 2:
            return replace(self._aligned(scan, carried, odds), complete=standing.complete)
        return self._better(self._screened(region._replace(scan=scan), odds, carried[:4]), standing)

    def _screened(self, region: Region, odds: float, carried: Floats | None = None) -> Standing | None:
        scan, place = region.scan, self.place
        bound = 1.0 if region.over_edge else self.fewest_misses
        found = propose(place, region, self.clock.deadline, bound, effort=self.effort * max(odds, 0.04) ** 0.5)
        if not region.over_edge:
            self.fewest_misses = min(bound, found.fewest_misses)
        radius_m = 2.5 * place.pyramid.grids[0].cell_m  # poses closer than this align to the same place
        most, most_ties = (
            (4, 4) if self.clock.late else (round(_SHORTLIST * self.effort), round(_MOST_TIES * self.effort**2))
        )
        chosen = distinct(
            found.T_local_level, radius_m, max(radius_m / scan.reach_m, 0.03), most, found.ties, most_ties
        )
        poses = (
            found.T_local_level[chosen] if carried is None else np.concatenate([carried, found.T_local_level[chosen]])
        )
        self.clock.lap("search")
        if self.trace is not None:
            self.trace.proposed = np.concatenate([self.trace.proposed, in_map(place, scan, found.T_local_level)])
        if len(poses) == 0:
            return None
        return replace(self._aligned(scan, poses, odds), complete=found.complete and len(chosen) < most_ties)

    def _aligned(self, scan: LevelledScan, poses: Floats, odds: float) -> Standing:
        fits = align(self.place.scales, scan.points[: _ALIGN_POINTS // (1 + (len(poses) > 2 * _SHORTLIST))], poses, scan.reach_m, rough=True)
        poses = poses[np.argsort(-fits, kind="stable")]
        poses = poses[distinct(poses, 0.4 * scan.voxel_m, 0.04, len(poses))]
        self.clock.lap("align")
        log_prior = np.full(len(poses), np.log(odds))
        if self.prior is not None:
            log_prior += np.log(WRONG_HINT) * ~self.prior.allows(in_map(self.place, scan, poses))
        standing = screen(self.place, scan, poses, log_prior)
        self.clock.lap("verify")
        return standing

    def _better(self, one: Standing | None, other: Standing | None) -> Standing | None:
        """The standing with the likelier best pose, joined by those poses of the other that have a chance."""
        if one is None or other is None:
            return one or other
        tops = [log_likelihood(each.tallies[:1])[0] + each.log_prior[0] for each in (one, other)]
        winner, loser = (one, other) if tops[0] >= tops[1] else (other, one)
        behind = loser.log_odds - abs(tops[0] - tops[1])
        count = max(contenders(behind) * int(behind[0] > np.log(NEGLIGIBLE) - 4), 8 * (loser.scan is winner.scan))
        if count == 0 or max(tops) < HOPELESS:
            return winner
        poses = np.concatenate([winner.T_local_level, _relevelled(loser, winner.scan, count)])
        log_prior = np.concatenate([winner.log_prior, loser.log_prior[:count]])
        kept = distinct(poses, 0.4 * winner.scan.voxel_m, 0.04, len(poses))
        if len(kept) == len(winner.log_odds):
            return winner
        joined = screen(self.place, winner.scan, poses[kept], log_prior[kept])
        self.clock.lap("verify")
        return replace(joined, complete=winner.complete and (loser.complete or behind[0] < -3))


def _joint_odds(of_scan: Vertical, of_map: Vertical) -> float:
    """Where the surfaces mislead, as on a hillside, they do so for sweep and map alike."""
    as_given = min(of_scan.up[2], of_map.up[2]) > 0.999
    return min(of_scan.odds, of_map.odds) if as_given else of_scan.odds * of_map.odds


def _relevelled(standing: Standing, scan: LevelledScan, count: int) -> Floats:
    """The best poses, for another levelling of the same sweep."""
    return standing.T_local_level[:count] @ rigid(standing.scan.R_level_lidar @ scan.R_level_lidar.T)
