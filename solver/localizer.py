"""The `sweep` method: try every place and heading, keep all that fit, and let precise evidence choose."""

from typing import Self

import numpy as np

from solver.arrays import Floats
from solver.errors import ScanError
from solver.loss import FINE, Tolerance, checked_tolerance
from solver.prior import Prior
from solver.result import MapPoints, Measured, Result, Status, Trace
from solver.scan import Scan
from solver.stopwatch import Stopwatch
from solver.sweep.answer import answer
from solver.sweep.evidence.camera import consult_camera
from solver.sweep.inquiry import Inquiry, in_map
from solver.sweep.maps.prepared import PreparedMap, prepare_map
from solver.sweep.scans.levelled import checked, level


class Localizer:
    """Finds where on one map a LiDAR sweep was taken. `locate` may be called from several threads at once.

    `points` is an (n, 3) array in metres, or pieces of one that can be iterated over more than once. `up` is the
    map's vertical, which is otherwise measured. The map is thinned as far as needed to fit `memory_budget_bytes`.
    """

    bytes_per_worker = 48 * 2**20

    def __init__(self, points: MapPoints, up: Floats | None = None, memory_budget_bytes: int | None = None) -> None:
        self.place = prepare_map(points, up, memory_budget_bytes)

    @classmethod
    def of(cls, place: PreparedMap) -> Self:
        """For a map that is prepared already, as a `MapCache` keeps it."""
        localizer = cls.__new__(cls)
        localizer.place = place
        return localizer

    @property
    def constants(self) -> dict[str, Measured]:
        return self.place.constants

    def locate(
        self,
        scan: Scan | Floats,
        prior: Prior | None = None,
        *,
        tolerance: Tolerance = FINE,
        time_limit_s: float | None = None,
        trace: Trace | None = None,
    ) -> Result:
        """A bare (n, 3) array stands for a sweep without calibration, so the LiDAR's own pose is the answer.

        `confident` means that the pose is within `tolerance` of the truth. With a `prior`, only its region is searched.
        """
        place, clock, tolerance = self.place, Stopwatch(time_limit_s), checked_tolerance(tolerance)
        standing = Inquiry(place, prior, tolerance, clock, trace).run(level(checked(as_scan(scan)), place.voxel_m))
        if trace is not None:
            trace.shortlist = in_map(place, standing.scan, standing.T_local_level)
        standing = consult_camera(place, standing, clock)
        clock.lap("camera")
        return answer(place, standing, prior, tolerance, clock)

    def refine(self, scan: Scan | Floats, T_map_base: Floats) -> Floats:
        """Aligns a pose that is nearly right, or raises `ScanError`. `locate` with `Prior.at` says more."""
        result = self.locate(scan, Prior.at(T_map_base))
        if result.status == Status.NO_MATCH:
            raise ScanError("the scan does not fit within 0.5 m and 5 degrees of the given pose")
        return result.T_map_base


def as_scan(scan: Scan | Floats) -> Scan:
    return scan if isinstance(scan, Scan) else Scan(np.asarray(scan))
