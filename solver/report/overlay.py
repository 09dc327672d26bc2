"""One scan laid over the map, with the returns that fit no mapped surface told apart.

This is measured afresh from the files, so it checks a method's answer and does not repeat it.
"""

from typing import TypedDict

import numpy as np

from solver.arrays import Bools, Floats
from solver.errors import ScanError
from solver.geometry import moved
from solver.report.pictures import Backdrop, backdrop
from solver.report.view import MapSample
from solver.scan import Scan, is_return

MAX_RETURNS = 4000  # a browser redraws this many markers at once without lag
CELLS_ALONG_SCAN = 200  # cells take turns to give a return, so that near walls do not use up the markers
MIN_TOLERANCE_M = 0.1  # several times a LiDAR's range noise
MAX_TOLERANCE_SPACINGS = 3.0  # a lone map point, far from any other, does not vouch for all the space around it
VOXEL_M = np.array([0.15, 0.15, 0.2])  # a return is upright if its column of these holds another return...
UPRIGHT_LAYERS = range(2, 7)  # ...this far above or below: more than a floor's noise, and less than a room's height
STRAY_RANGE = 3.0  # times the range of nearly all returns; one beyond this would shrink the rest to a dot
PLOT_ASPECT = 1.4  # width to height; the map is drawn across the whole plot, since white reads as unmapped
BACKDROP_PIXELS = 360_000
MARGIN = 0.05  # of the scan's extent, on each side


class Overlay(TypedDict):
    backdrop: Backdrop | None  # None if the scan lies wholly off the map
    origin: list[float]  # in the page's coordinates
    box: list[float]  # left, bottom, right, top
    returns_cm: dict[str, list[list[int]]]  # x and y from the origin, for "level", "upright" and "misfit"
    fit_share: float
    upright_fit_share: float | None  # ground fits wherever the robot is put, so only these returns show a miss
    tolerance_m: float


def lay_over(sample: MapSample, scan: Scan, T_map_base: Floats) -> Overlay:
    T_map_lidar = T_map_base @ scan.T_base_lidar
    whole, sensor = sample.view.of(moved(T_map_lidar, _returns(scan.points))), sample.view.of(T_map_lidar[:3, 3])
    returns = _thinned(whole)
    upright = _is_upright(returns - sensor, whole - sensor)

    limit_m = max(MAX_TOLERANCE_SPACINGS * sample.spacing_m, MIN_TOLERANCE_M)
    distance_m, nearest = sample.tree.query(returns, distance_upper_bound=limit_m)
    radius_m = sample.spacings_m(sample.points[np.where(np.isfinite(distance_m), nearest, 0)])
    tolerance_m = np.clip(radius_m, MIN_TOLERANCE_M, limit_m)
    fits = distance_m <= tolerance_m

    seen = np.vstack([returns, sensor])
    margin_m = MARGIN * np.ptp(seen, axis=0).max() * np.array([1, 1, 0]) + sample.spacing_m
    width_m, depth_m, _ = np.ptp(seen, axis=0) + 2 * margin_m
    margin_m[0] += max(PLOT_ASPECT * depth_m - width_m, 0) / 2
    low, high = seen.min(axis=0) - margin_m, seen.max(axis=0) + margin_m
    around = sample.within(low, high)  # in height too, which leaves out other storeys
    xy_cm = np.round(100 * (returns - sensor)[:, :2]).astype(int)
    kinds = {"level": fits & ~upright, "upright": fits & upright, "misfit": ~fits}
    return Overlay(
        backdrop=backdrop(around, sample.view, sample.spacing_m, BACKDROP_PIXELS) if len(around) else None,
        origin=sample.view.on_page(sensor[:2]).tolist(),
        box=sample.view.on_page([low[:2], high[:2]]).ravel().tolist(),
        returns_cm={kind: xy_cm[chosen].T.tolist() for kind, chosen in kinds.items()},
        fit_share=float(fits.mean()),
        upright_fit_share=float(fits[upright].mean()) if upright.any() else None,
        tolerance_m=float(np.median(tolerance_m[fits])) if fits.any() else max(sample.spacing_m, MIN_TOLERANCE_M),
    )


def _returns(points: Floats) -> Floats:
    returns = points[is_return(points)].astype(float)
    if not len(returns):
        raise ScanError("the scan has no returns")
    ranges_m = np.abs(returns).max(axis=1)
    return np.asarray(returns[ranges_m <= STRAY_RANGE * np.percentile(ranges_m, 99, method="lower")])


def _is_upright(chosen: Floats, whole: Floats) -> Bools:
    """By the scan alone, since a return that misses the map has no surface there to tell."""
    keys, occupied = (np.floor(points / VOXEL_M) @ [2.0**32, 2.0**16, 1] for points in (chosen, whole))
    layers = [sign * layer for layer in UPRIGHT_LAYERS for sign in (-1, 1)]
    return np.asarray(np.isin(keys[:, None] + layers, occupied).any(axis=1))


def _thinned(returns: Floats) -> Floats:
    low, high = returns.min(axis=0), returns.max(axis=0) + MIN_TOLERANCE_M
    cells = ((returns - low) * (CELLS_ALONG_SCAN / (high - low).max())).astype(int)
    keys = np.ravel_multi_index(tuple(cells.T), (CELLS_ALONG_SCAN + 1,) * 3)
    _, cell, crowd = np.unique(keys, return_inverse=True, return_counts=True)
    turn = np.random.default_rng(0).random(len(returns)) * crowd[cell]
    return np.take(returns, np.sort(np.argsort(turn)[:MAX_RETURNS]), axis=0)
