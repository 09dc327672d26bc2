"""A sample of the map, in the frame from which the report looks down on it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from solver.arrays import Bools, Floats
from solver.errors import MapError
from solver.geometry import UP

SURVEY_POINTS = 50_000  # enough to measure the map's box, direction and spacing
STRAY_PERCENT = 0.2  # at each end of an axis; what lies far beyond the rest must not set the scale
STRAY_MARGIN = 0.25  # of the extent: how far beyond it points still belong to the map
MAX_REACH_M = 10_000.0  # beyond the bulk of the map: a lone mast or hut is searched, though it sets no scale
LEVEL_TOLERANCE_DEG = 2.0  # a smaller tilt does not show, and keeping the map's own coordinates matters more
UPSIDE_DOWN = 0.7  # the cosine of 45 degrees
ELONGATED = 3.0  # a map this many times longer than wide is laid along the page
NEIGHBOURS = 10  # on a randomly sampled surface, 1 spot in 2^10 is farther from any point than a point from its tenth


class View(NamedTuple):
    """View coordinates are `R_view_map @ (point - origin)`: z is up, and they fit float32."""

    origin: Floats
    R_view_map: Floats

    @property
    def keeps_axes(self) -> bool:
        return np.array_equal(self.R_view_map, np.eye(3))

    def of(self, points_in_map: ArrayLike) -> Floats:
        return np.asarray(np.subtract(points_in_map, self.origin, dtype=float) @ self.R_view_map.T)

    def on_page(self, xy: ArrayLike) -> Floats:
        """What the axes read: the map's own coordinates, unless the view is turned."""
        return np.asarray(np.add(xy, self.origin[:2] if self.keeps_axes else 0, dtype=float))

    def marks(self, T_map_base: ArrayLike) -> Floats:
        """For (..., 4, 4) poses: x and y on the page, and the heading there in degrees."""
        poses = np.asarray(T_map_base, float)
        forward = poses[..., :3, 0] @ self.R_view_map.T
        heading_deg = np.degrees(np.arctan2(forward[..., 1:2], forward[..., :1]))
        return np.concatenate([self.on_page(self.of(poses[..., :3, 3])[..., :2]).round(3), heading_deg.round(1)], -1)


class MapSample:
    def __init__(self, pieces: Iterable[Floats], count: int, up: Floats, max_points: int) -> None:
        random = np.random.default_rng(0)
        points = _sample(pieces, min(max_points / max(count, 1), 1.0), random)
        if not len(points):
            raise MapError("the map has no finite points")
        survey = points[random.integers(len(points), size=SURVEY_POINTS)]
        self.view = _choose_view(survey, up)
        self.box = bulk_box(self.view.of(survey))
        low, high = self.box[0] - MAX_REACH_M, self.box[1] + MAX_REACH_M
        parts = (self.view.of(part) for part in np.array_split(points, 1 + len(points) // SURVEY_POINTS))
        self.points: Floats = np.concatenate([part[is_inside(part, low, high)].astype(np.float32) for part in parts])
        del points
        if len(self.points) <= NEIGHBOURS:
            raise MapError("the map has too few points near each other to be drawn")
        self.tree = cKDTree(self.points, leafsize=64, balanced_tree=False, compact_nodes=False)
        self.spacing_m = max(float(np.median(self.spacings_m(self.view.of(survey[::10])))), 1e-3)

    def within(self, low: Floats, high: Floats) -> Floats:
        return self.points.compress(is_inside(self.points, low, high), axis=0)

    def spacings_m(self, places: Floats) -> Floats:
        """For each place, the radius that holds its nearest map points."""
        return np.asarray(self.tree.query(places, k=NEIGHBOURS + 1)[0][:, -1])


def likely_up(against_gravity: ArrayLike, base_z_axes: ArrayLike) -> Floats:
    """Which way is up in the map, which from SLAM can lie any way. Both are (n, 3), along the map's axes."""
    if np.size(against_gravity):
        up = np.median(np.asarray(against_gravity), axis=0)
    else:  # a LiDAR with no calibration hangs upside down more often than a map does
        up = np.median(np.asarray(base_z_axes), axis=0) if np.size(base_z_axes) else UP
        up = -up if up[2] < -UPSIDE_DOWN else up
    return np.asarray(up if up.any() else UP)


def bulk_box(points: Floats) -> tuple[Floats, Floats]:
    """The corners of a box that leaves out only stray points."""
    low, high = np.percentile(points, [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
    margin = STRAY_MARGIN * (high - low) + 1.0
    return low - margin, high + margin


def is_inside(points: Floats, low: Floats, high: Floats) -> Bools:
    inside = np.ones(len(points), bool)
    for column, least, most in zip(points.T, low.tolist(), high.tolist(), strict=True):
        inside &= (column >= least) & (column <= most)
    return inside


def _sample(pieces: Iterable[Floats], share: float, random: np.random.Generator) -> Floats:
    """Random, since a stride would pick the same few beams from a map that was merged from sweeps."""
    kept = (piece[random.random(len(piece), np.float32) < share] for piece in pieces)
    return np.concatenate([np.empty((0, 3), np.float32), *(part[np.isfinite(part).all(axis=1)] for part in kept)])


def _choose_view(survey: Floats, up: Floats) -> View:
    origin = np.round(np.median(survey, axis=0).astype(float))
    R_view_map = np.eye(3)
    if up[2] < np.linalg.norm(up) * math.cos(math.radians(LEVEL_TOLERANCE_DEG)):
        R_view_map = Rotation.align_vectors([0, 0, 1], up)[0].as_matrix()
    level = View(origin, R_view_map).of(survey)
    variances, directions = np.linalg.eigh(np.cov(level[is_inside(level, *bulk_box(level)), :2].T))
    along_x, along_y = directions[:, 1] * math.copysign(1, directions[0, 1])
    heading_deg = math.degrees(math.atan2(along_y, along_x))
    if variances[1] > ELONGATED**2 * variances[0] and abs(heading_deg) > LEVEL_TOLERANCE_DEG:
        R_view_map = Rotation.from_euler("z", -heading_deg, degrees=True).as_matrix() @ R_view_map
    return View(origin, R_view_map)
