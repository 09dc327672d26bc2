"""A first look at the map's points: how many, where, and how dense."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.errors import MapError
from solver.result import MapPoints
from solver.sweep.kernels.cells import group, numbers_of, table_of

POINTS_PER_VOXEL = 8.0  # in a typical point's voxel; a patch spans two voxels each way, so it rests on about 30
FINEST_VOXEL_M = 0.1  # any finer, and a LiDAR's range noise carries returns out of their surface's reach
FEWEST_POINTS = 100
_PIECE_POINTS = 1 << 15  # a piece stays in the CPU's cache
_SAMPLE_POINTS = 1 << 15
_PLOT_POINTS = 600  # in one plot, a cube whose every point is collected to measure the density
_PLOTS = 120


class Survey(NamedTuple):
    point_count: int
    origin: Floats  # (3,) whole metres, amid the points
    size: Floats  # (3,) of the box that holds nearly all points
    voxel_m: float  # the size that holds POINTS_PER_VOXEL, which may be below FINEST_VOXEL_M


def _checked_pieces(points: MapPoints) -> Iterator[Floats]:
    rows = isinstance(points, list | tuple) and len(points) > 0 and np.ndim(points[0]) == 1
    for given in map(np.asarray, [points] if rows or isinstance(points, np.ndarray) else points):
        if np.ndim(given) != 2 or np.shape(given)[1] != 3:
            raise MapError(f"the map must be an (n, 3) array of points, not one of shape {np.shape(given)}")
        for start in range(0, len(given), _PIECE_POINTS):
            yield given[start : start + _PIECE_POINTS]


def pieces(points: MapPoints, origin: Floats, keep_every: float = 1) -> Iterator[Floats]:
    """The points less the origin, in float64. Each piece overwrites the one before."""
    shift, buffer = np.tile(origin, (_PIECE_POINTS, 1)), np.empty((_PIECE_POINTS, 3))
    rng = np.random.default_rng(0) if keep_every > 1 else None
    for piece in _checked_pieces(points):
        kept = piece if rng is None else piece[rng.random(len(piece)) * keep_every < 1]
        yield np.subtract(kept, shift[: len(kept)], out=buffer[: len(kept)])


def survey(points: MapPoints) -> Survey:
    if isinstance(points, Iterator):
        raise MapError("the map's pieces are read more than once: give a list or another iterable, not an iterator")
    count, sample = _sample(points)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < FEWEST_POINTS:
        raise MapError(f"the map has {len(sample)} usable points; at least {FEWEST_POINTS} are needed")
    origin = np.round(np.median(sample, axis=0))
    sample -= origin
    plot_m = _cell_holding(sample, max(_PLOT_POINTS * len(sample) / count, 3.0), 2.0 ** np.arange(-6, 20, 0.25))
    plots = _collect_plots(points, origin, sample, plot_m)
    voxel_m = _cell_holding(plots, POINTS_PER_VOXEL, plot_m / np.arange(64, 0, -1))  # whole voxels fill a plot
    return Survey(count, origin, np.ptp(np.quantile(sample, [0.002, 0.998], axis=0), axis=0), voxel_m)


def _sample(points: MapPoints) -> tuple[int, Floats]:
    """The number of points, and an evenly spaced sample of them."""
    count, stride, taken = 0, 1, [np.empty((0, 3))]
    for piece in _checked_pieces(points):
        taken.append(piece[-count % stride :: stride].astype(np.float64))
        count += len(piece)
        if count > 2 * _SAMPLE_POINTS * stride:
            stride, taken = 2 * stride, [np.concatenate(taken)[::2]]
    return count, np.concatenate(taken)


def _cell_holding(points: Floats, wanted: float, sizes_m: Floats) -> float:
    """The size at which an occupied cell holds `wanted` points, by bisection over the ascending sizes."""

    def typical_count(size_m: float) -> float:
        counts = np.bincount(group(points, size_m)[0] + 1)[1:]
        # Weighing by points discounts a recording's sparse fringe; the cap discounts the spots where it stood still.
        return float(np.exp(np.average(np.log(counts), weights=np.minimum(counts, 2 * wanted)))) if len(counts) else 0.0

    low, high = 0, len(sizes_m) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if typical_count(sizes_m[middle]) < wanted else (low, middle)
    return float(sizes_m[low] * np.sqrt(wanted / np.clip(typical_count(sizes_m[low]), wanted, 2 * wanted)))


def _collect_plots(points: MapPoints, origin: Floats, sample: Floats, plot_m: float) -> Floats:
    _, occupied = group(sample, plot_m)
    keys = np.sort(occupied.keys[: occupied.used[0]])
    chosen = table_of(keys[:: max(len(keys) // _PLOTS, 1)].copy(), spare=50 * _PLOTS)  # sparse, so misses are quick
    return np.concatenate(
        [piece[np.flatnonzero(numbers_of(chosen, piece, plot_m) >= 0)] for piece in pieces(points, origin)]
    )
