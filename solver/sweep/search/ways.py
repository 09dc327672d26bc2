"""The ways to look for a sweep: which way is up in it and in the map, and what is taken on trust."""

from collections.abc import Iterator
from typing import NamedTuple

from solver.arrays import Floats
from solver.geometry import UP, angle_between
from solver.sweep.maps.prepared import PreparedMap
from solver.sweep.maps.verticals import SECOND_THOUGHT, Vertical, any_verticals, leaning_verticals
from solver.sweep.scans.levelled import LevelledScan
from solver.sweep.scans.plumb import stacking_direction

_AS_GIVEN_RAD = 0.03  # a vertical this close to the given one needs no look of its own


class Way(NamedTuple):
    odds: float  # that this is the way that finds the robot, against the first
    scan_up: Floats | None  # in the level frame that the sweep came in; None for that along which trunks stand
    map_up: Floats
    any_height: bool = False
    over_edge: bool = False

    def levelled(self, scan: LevelledScan) -> LevelledScan:
        if self.scan_up is None:
            return scan.turned(stacking_direction(scan.points, scan.voxel_m))
        return scan if self.scan_up is UP else scan.turned(self.scan_up)


def ways_to_look(place: PreparedMap, scan: LevelledScan) -> Iterator[Way]:
    """The likeliest first. The later ones are worked out only if they are asked for."""
    has_gravity = scan.scan.gravity_in_base is not None
    ups = [Vertical(UP, 1.0)] if has_gravity else any_verticals(*scan.planes, UP)
    first = Way(1.0, ups[0].up, place.verticals[0].up)
    yield first
    if place.unmapped_share > SECOND_THOUGHT:
        yield first._replace(over_edge=True)
    for up in leaning_verticals(scan.normals, UP) if has_gravity else []:
        if angle_between(up, UP) > _AS_GIVEN_RAD:
            ups.append(Vertical(up, SECOND_THOUGHT))
    ways = [Way(0.99 * _joint_odds(a, b), a.up, b.up) for a in ups for b in place.verticals][1:]
    if not has_gravity:
        as_given = [each.up for each in place.verticals if angle_between(each.up, UP) < _AS_GIVEN_RAD]
        ways += [Way(3 * SECOND_THOUGHT, None, up) for up in as_given[:1]]
    least_m, most_m = scan.heights_m
    ways.append(first._replace(odds=SECOND_THOUGHT * (3 if least_m < most_m else 1), any_height=True))
    yield from sorted(ways, key=lambda way: -way.odds)


def _joint_odds(of_scan: Vertical, of_map: Vertical) -> float:
    """Where the surfaces mislead, as on a hillside, they do so for sweep and map alike."""
    as_given = max(angle_between(of_scan.up, UP), angle_between(of_map.up, UP)) < _AS_GIVEN_RAD
    return max(of_scan.odds, of_map.odds) if as_given else of_scan.odds * of_map.odds
