"""A first look at the map's points: how many, where, and how dense."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats
from solver.errors import MapError
from solver.result import MapPoints
from solver.scan import is_return
from solver.sweep.kernels.cells import group, numbers_of, table_of
from solver.sweep.maps.indexing import build_index
from solver.sweep.maps.patches import FLAT_VOXELS, fit_patches

POINTS_PER_VOXEL = 8.0  # in a typical point's voxel; a patch spans two voxels each way, so it rests on about 30
FINEST_VOXEL_M = 0.1  # any finer, and a LiDAR's range noise carries returns out of their surface's reach
FEWEST_POINTS = 100
PIECE_POINTS = 1 << 15  # a piece stays in the CPU's cache
_PLOT_POINTS = 600  # in one plot, a cube whose every point is collected to measure the density
_PLOTS = 120


class Survey(NamedTuple):
    point_count: int
    origin: Floats  # (3,) whole metres, amid the points
    size: Floats  # (3,) of the box that holds nearly all points
    voxel_m: float  # the size that holds POINTS_PER_VOXEL, which may be below FINEST_VOXEL_M
    repeats: float  # points for each distinct one
    rounding_m: float  # the step between 32-bit floats this far from zero, or 0 if the points are finer than that


def _checked_pieces(points: MapPoints) -> Iterator[Floats]:
    rows = isinstance(points, list | tuple) and len(points) > 0 and np.ndim(points[0]) == 1
    for given in map(np.asarray, [points] if rows or isinstance(points, np.ndarray) else points):
        if np.ndim(given) != 2 or np.shape(given)[1] != 3:
            raise MapError(f"the map must be an (n, 3) array of points, not one of shape {np.shape(given)}")
        for start in range(0, len(given), PIECE_POINTS):
            yield given[start : start + PIECE_POINTS]


def pieces(points: MapPoints, origin: Floats) -> Iterator[Floats]:
    """The points less the origin, in float64. Each piece overwrites the one before."""
    shift, buffer = np.tile(origin, (PIECE_POINTS, 1)), np.empty((PIECE_POINTS, 3))
    for piece in _checked_pieces(points):
        yield np.subtract(piece, shift[: len(piece)], out=buffer[: len(piece)])


def survey(points: MapPoints) -> Survey:
    if isinstance(points, Iterator):
        raise MapError("the map's pieces are read more than once: give a list or another iterable, not an iterator")
    count, share, sample = _sample(points)
    if len(sample) < FEWEST_POINTS:
        raise MapError(f"the map has {round(len(sample) / share)} usable points; at least {FEWEST_POINTS} are needed")
    usable, origin = round(len(sample) / share), np.round(np.median(sample, axis=0))
    with np.errstate(over="ignore"):
        single = (sample.astype(np.float32) == sample).all()
    rounding_m = float(np.spacing(np.float32(np.abs(origin).max()))) if single else 0.0
    sample = _distinct(sample - origin)
    repeats = expected = 1.0
    for _ in range(2):  # where points repeat, a plot must be larger to hold enough distinct ones
        wanted = min(max(_PLOT_POINTS * share * expected, 3.0), _PLOT_POINTS, len(sample) / 16)
        plot_m = _cell_holding(sample, wanted, 2.0 ** np.arange(-6, 20, 0.25))
        collected = _collect_plots(points, origin, sample, plot_m)
        plots = _distinct(collected)
        repeats = len(collected) / len(plots)
        if repeats < 2 * expected:
            break
        expected = repeats
    voxel_m = _cell_holding(plots, POINTS_PER_VOXEL, plot_m / np.arange(64, 0, -1))  # whole voxels fill a plot
    if len(plots) >= FEWEST_POINTS:
        voxel_m *= _for_roughness(plots, max(voxel_m, FINEST_VOXEL_M))
    size = np.ptp(np.quantile(sample, [0.002, 0.998], axis=0), axis=0)
    return Survey(count, origin, size, voxel_m, repeats * count / usable, rounding_m)


def _sample(points: MapPoints) -> tuple[int, float, Floats]:
    """The number of rows, the share that was drawn, and the usable ones among those.

    Rows are drawn by the golden ratio, which falls in step with no pattern in their order.
    """
    golden, count, halvings = 2654435761, 0, 0
    steps = np.arange(PIECE_POINTS, dtype=np.uint32) * np.uint32(golden)
    taken: list[Floats] = [np.empty((0, 3))]
    lots = [steps[:0]]
    for piece in _checked_pieces(points):
        lot = steps[: len(piece)] + np.uint32(count * golden % 2**32)
        rows = np.flatnonzero(lot <= (2**32 - 1) >> halvings)
        rows = rows[is_return(piece[rows])]
        taken.append(piece[rows])
        lots.append(lot[rows])
        count += len(piece)
        while sum(map(len, lots)) > 2 * PIECE_POINTS:
            halvings += 1
            kept = np.concatenate(lots) <= (2**32 - 1) >> halvings
            taken, lots = [np.concatenate(taken)[kept]], [np.concatenate(lots)[kept]]
    return count, 0.5**halvings, np.concatenate(taken)


def _distinct(points: Floats) -> Floats:
    """Points that are closer together than a LiDAR can measure say nothing new."""
    cells = np.floor(np.clip(points * (10 / FINEST_VOXEL_M), -(2.0**60), 2.0**60)).astype(np.int64)
    return points[np.sort(np.unique(cells @ np.array([1, 2**21 + 7, 2**42 + 9]), return_index=True)[1])]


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


def _for_roughness(plots: Floats, voxel_m: float) -> float:
    """A factor on the voxel. Rough surfaces and foliage are told apart by their fine shape, and not by their planes."""
    roughness = fit_patches(build_index(lambda: iter([plots]), voxel_m)).noise_m / voxel_m
    return float(np.interp(roughness, (FLAT_VOXELS, 2 * FLAT_VOXELS), (1.0, 0.6)))


def _collect_plots(points: MapPoints, origin: Floats, sample: Floats, plot_m: float) -> Floats:
    _, occupied = group(sample, plot_m)
    keys = np.sort(occupied.keys[: occupied.used[0]])
    chosen = table_of(keys[:: max(len(keys) // _PLOTS, 1)].copy(), spare=50 * _PLOTS)  # sparse, so misses are quick
    return np.concatenate(
        [piece[np.flatnonzero(numbers_of(chosen, piece, plot_m) >= 0)] for piece in pieces(points, origin)]
    )
