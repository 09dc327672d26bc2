"""The `sweep` method: try every place and heading, keep all that fit, and let precise evidence choose."""

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.result import Hypothesis, MapPoints, Measured, Result, Trace
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.alignment.align import align
from solver.sweep.alignment.matching import learn_noise
from solver.sweep.alignment.polish import polish
from solver.sweep.evidence.camera import consult_camera
from solver.sweep.evidence.contest import Standing, finalists, run_contest
from solver.sweep.evidence.decision import rank, status_of
from solver.sweep.evidence.overhead import check_overhead
from solver.sweep.maps.prepared import prepare_map
from solver.sweep.scans.levelled import LevelledScan, levellings
from solver.sweep.search.attempts import attempts
from solver.sweep.search.shortlist import shortlist

_Y_UP_HINT = " The map seems to have y up; if so, give it --map-up y."


class Localizer:
    """Finds where on one map a LiDAR sweep was taken. `locate` may be called from several threads at once.

    `points` is an (n, 3) array in metres, or pieces of one that can be iterated over more than once. `up` is the
    map's vertical, if it is not roughly z. The map is thinned as far as needed to fit `memory_budget_bytes`.
    """

    bytes_per_worker = 48 * 2**20

    def __init__(self, points: MapPoints, up: Floats | None = None, memory_budget_bytes: int | None = None) -> None:
        self._place = prepare_map(points, up, memory_budget_bytes)

    @property
    def constants(self) -> dict[str, Measured]:
        return self._place.constants

    def locate(self, scan: Scan | Floats, *, time_limit_s: float | None = None, trace: Trace | None = None) -> Result:
        """A bare (n, 3) array stands for a sweep from a roughly upright LiDAR, whose own pose is then the answer."""
        place, clock = self._place, Stopwatch(time_limit_s)
        standing, searched = self._search(_as_scan(scan), clock, trace)
        hurried = clock.late
        if not hurried:
            standing = consult_camera(place, standing)
            clock.lap("camera")
        standing = check_overhead(place, standing)
        clock.lap("verify")
        listed, probabilities = rank(standing, searched)
        poses = standing.T_local_level[listed]
        poses[0], covariance = polish(place.surface, standing.scan, poses[0], standing.noise)
        clock.lap("polish")
        status, reason = status_of(standing, probabilities, covariance, searched)
        if not standing.fit.fair and place.seems_y_up:
            reason += _Y_UP_HINT
        hypotheses = tuple(map(Hypothesis, self._in_map(poses, standing.scan), probabilities.tolist()))
        return Result(status, hypotheses, reason, covariance, hurried, clock.seconds)

    def _search(self, scan: Scan, clock: Stopwatch, trace: Trace | None) -> tuple[Standing, bool]:
        """Widens the search until a pose fits well enough. Also says whether every rival got its hearing."""
        standings: list[Standing] = []
        searched = False
        for attempt in attempts(self._place, scan):
            clock.lap("level")
            found = shortlist(self._place, attempt, finalists(standings, attempt.scan), clock.deadline)
            clock.lap("search")
            if len(found.fits) == 0:
                continue
            standing = run_contest(self._place, attempt.scan, found.T_local_level, found.fits, clock.deadline)
            standings.append(standing)
            clock.lap("verify")
            if trace is not None:
                trace.proposed = np.concatenate([trace.proposed, self._in_map(found.proposed, attempt.scan)])
                trace.shortlist = self._in_map(standing.T_local_level, attempt.scan)
            settled = standing.fit.clean or (attempt.thorough and standing.fit.fair)
            searched = settled and found.complete and standing.finished
            if settled or clock.late:
                break
        if not standings:
            raise ScanError("the scan fits nowhere on the map, not even roughly; are both in metres?")
        return standings[-1], searched

    def refine(self, scan: Scan | Floats, T_map_base: Floats) -> Floats:
        """Aligns a pose that is already within a voxel or so."""
        surface = self._place.surface
        levelled = next(levellings(_as_scan(scan), surface.voxels.voxel_m))
        poses = (T_map_base @ np.linalg.inv(levelled.T_level_base))[None]
        poses[:, :3, 3] -= self._place.origin
        align(surface, levelled.points[:1000], poses, levelled.reach_m, rough=True)
        poses[0], _ = polish(surface, levelled, poses[0], learn_noise(surface, levelled.points, poses[0]))
        return np.array(self._in_map(poses, levelled)[0])

    def _in_map(self, T_local_level: Floats, scan: LevelledScan) -> Floats:
        T_map_base = T_local_level @ scan.T_level_base
        T_map_base[:, :3, 3] += self._place.origin
        return T_map_base


def _as_scan(scan: Scan | Floats) -> Scan:
    return scan if isinstance(scan, Scan) else Scan(np.asarray(scan))
