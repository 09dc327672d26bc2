"""Tells which of two frames is the sensor's, from how a sweep's points lie in each."""

import numpy as np

from io_schema.clouds.source import Points

SAMPLE_POINTS = 8192
ELEVATION_BIN_RAD = 0.001  # a step of 5 cm moves a return at 10 m across several
SHARPER = 2.0  # the beams' rings are that much sharper from the sensor than from beside it
BESIDE = 0.05  # of the usual range
NEARER = 3.0  # without rings: the returns are that much nearer to the sensor, around which they crowd


def was_moved(stored: Points, moved_back: Points) -> bool | None:
    """Whether the sensor's frame is that of `moved_back`, not that of `stored`. None if the points do not tell."""
    returns = np.flatnonzero(np.isfinite(stored).all(axis=1) & stored.any(axis=1) & moved_back.any(axis=1))
    if not len(returns):
        return False
    sample = returns[:: len(returns) // SAMPLE_POINTS + 1]
    before, after = stored[sample].astype(float), moved_back[sample].astype(float)
    if (rings_after := shows_rings(after)) != shows_rings(before):
        return rings_after
    ratio = _nearness(after) / _nearness(before)
    return None if 1 / NEARER < ratio < NEARER else ratio > 1


def shows_rings(returns: Points) -> bool:
    """Whether the origin is where a spinning LiDAR's beams meet. If not, it may still be that of another kind."""
    aside = np.array([BESIDE, BESIDE, 0]) / _nearness(returns)
    return _sharpness(returns) > SHARPER * _sharpness(returns + aside)


def _nearness(points: Points) -> float:
    return 1 / float(np.median(np.linalg.norm(points, axis=1)))


def _sharpness(points: Points) -> float:
    """The chance that two points have the same elevation."""
    elevations_rad = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1]))
    counts = np.unique(np.rint(elevations_rad / ELEVATION_BIN_RAD), return_counts=True)[1]
    return float(np.square(counts / len(points)).sum())
