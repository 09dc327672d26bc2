"""Notices a sweep that was saved in a site's coordinates, and so does not lie around its own origin."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from io_schema.clouds.viewpoint import shows_rings
from solver.arrays import Floats
from solver.errors import ScanError
from solver.loss import FINE, pose_error
from solver.result import Result, Status
from solver.scan import Scan, is_return

SAMPLE_POINTS = 1021  # a prime, so the step falls in line with no number of beams
SECTORS = 12
# A turning LiDAR fills every sector around itself alike. These are of the emptiest, as a share of an even part.
SURROUNDED, LOPSIDED = 0.5, 0.25
NARROW_SPREADS = 3.0  # from this many times its own spread away, a sweep spans less than a LiDAR's view


def naming_site_coordinates(scan: Scan, locate: Callable[[], Result]) -> Result:
    """The answer, or the error, with that cause if it applies. It is never a reason not to try."""
    try:
        result = locate()
    except ScanError as error:
        if cause := _cause(scan.points):
            raise ScanError(f"{cause} ({error})") from error
        raise
    # A sweep in the map's own coordinates may fit surely, as it lies. Any other sure fit speaks for the frame.
    fits_as_it_lies = pose_error(result.T_map_base @ scan.T_base_lidar, np.eye(4)).within(FINE)
    if (fits_as_it_lies or result.status != Status.CONFIDENT) and (cause := _cause(scan.points)):
        return replace(result, reason=f"{result.reason} But {cause}.")
    return result


def _cause(points: Floats) -> str | None:
    sample = points[np.linspace(0, len(points), min(SAMPLE_POINTS, len(points)), endpoint=False, dtype=int)]
    sample = sample[is_return(sample)].astype(float)
    if len(sample) < 10 * SECTORS:
        return None
    centre = np.median(sample, axis=0)
    spread_m = np.median(np.linalg.norm(around := sample - centre, axis=1))
    spreads = np.linalg.norm(centre) / spread_m if spread_m else 0
    is_beside = _emptiest(sample) < LOPSIDED and (_emptiest(around) > SURROUNDED or spreads > NARROW_SPREADS)
    if not is_beside or shows_rings(sample):
        return None
    return (
        f"the sweep lies around ({', '.join(f'{value:.1f}' for value in centre)}), not around its origin, so it seems "
        "to be in site coordinates; save it in the LiDAR's frame, or as a PCD whose VIEWPOINT is the LiDAR's pose"
    )


def _emptiest(points: Floats) -> float:
    counts = np.histogram(np.arctan2(points[:, 1], points[:, 0]), SECTORS, (-np.pi, np.pi))[0]
    return float(counts.min() / counts.mean())
