"""The constants that `bands` measures from the map: grid, floor level, bands, weights and suppression radius."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from solver.arrays import Bools, Floats
from solver.errors import MapError
from solver.reference.correlator import band_images
from solver.reference.frames import LevelMap

EDGES_ABOVE_FLOOR_M = (0.12, 0.6, 1.5, 2.5, 5.0, 10.0)
SHEET_HALF_THICKNESS_M = 0.12  # of the band that holds a floor or a deck: its noise, and a little unevenness
GRID_CELLS = 250_000  # in the map's bounding box: about a second of FFTs for a scan
MIN_CELL_M = 0.08  # finer cells hold too few points of a usual map to show a surface whole
LEVEL_BIN_M = 0.04  # twice a usual map's noise
COLUMN_M = 0.5  # wide enough that a sparse floor still has a point in each column
SOLID_SHARE = 0.6  # of the footprint; a sheet that covers more is a deck, and looks the same from everywhere
MIN_WEIGHT = 0.05  # a band that repeats perfectly still fixes the pose within one period


@dataclass(frozen=True)
class BandPlan:
    cell_m: float
    floor_m: float  # in the grid frame
    edges_m: Floats  # (bands + 1,) in the grid frame; the first band is the floor's
    images: Bools  # (bands, x, y)
    weights: Floats  # (bands,), at most 1
    suppression_radius_m: float


def plan_bands(level_map: LevelMap, max_cells: float) -> BandPlan:
    area_m2 = float(np.prod(level_map.size_m[:2]))
    cell_m = max(MIN_CELL_M, float(np.sqrt(area_m2 / min(GRID_CELLS, max_cells))))
    floor_m, decks_m = _levels(level_map, max(COLUMN_M, cell_m))
    edges_m, solid = _edges(floor_m, decks_m, float(level_map.size_m[2]))
    images = band_images(level_map, edges_m, cell_m)
    useful = ~solid & images.any(axis=(1, 2)) & ~images.all(axis=(1, 2))
    if not useful.any():
        raise MapError("the map has nothing between its floor and its roof to correlate")
    weights, peak = np.zeros(len(images)), np.zeros(())
    for band in np.flatnonzero(useful):
        echo = _autocorrelation(images[band])
        weights[band] = max(MIN_WEIGHT, 1 - _repetition(echo))
        peak = peak + weights[band] * echo
    return BandPlan(cell_m, floor_m, edges_m, images, weights / weights.max(), cell_m * _half_width(peak))


def _levels(level_map: LevelMap, column_m: float) -> tuple[float, Floats]:
    """The floor's height, which is the commonest bottom of a column, and the heights of the decks above it."""
    x, y, z = level_map.points.T
    columns_along_y = int(level_map.size_m[1] / column_m) + 2
    column = (x / column_m).astype(np.int32) * columns_along_y + (y / column_m).astype(np.int32)
    bottoms = np.full(column.max() + 1, np.inf, np.float32)
    np.minimum.at(bottoms, column, z)
    bottoms = bottoms[np.isfinite(bottoms)]
    floor_m = densest(bottoms)
    floor_m = float(np.median(z[np.abs(z - floor_m) <= SHEET_HALF_THICKNESS_M]))

    counts = ndimage.uniform_filter1d(np.bincount((z / LEVEL_BIN_M).astype(np.int32)).astype(float), 3, mode="constant")
    sheet_bins = 2 * round(SHEET_HALF_THICKNESS_M / LEVEL_BIN_M) + 1
    crowded = (counts == ndimage.maximum_filter1d(counts, sheet_bins)) & (counts > 2 * np.median(counts))
    decks_m = [
        height_m
        for height_m in (np.flatnonzero(crowded) + 0.5) * LEVEL_BIN_M
        if height_m > floor_m + 2 * SHEET_HALF_THICKNESS_M
        and np.count_nonzero(np.bincount(column[np.abs(z - np.float32(height_m)) <= LEVEL_BIN_M]))
        > SOLID_SHARE * len(bottoms)
    ]
    return floor_m, np.array(decks_m)


def densest(heights_m: Floats) -> float:
    """The middle one of the most heights that fit in a sheet's thickness."""
    ordered = np.sort(heights_m)
    ends = np.searchsorted(ordered, ordered + 2 * SHEET_HALF_THICKNESS_M)
    first = int(np.argmax(ends - np.arange(len(ordered))))
    return float(np.median(ordered[first : ends[first]]))


def _edges(floor_m: float, decks_m: Floats, top_m: float) -> tuple[Floats, Bools]:
    """The bands' edges, and which bands hold the floor or a deck."""
    sheets_m = np.r_[floor_m, decks_m]
    fixed_m = floor_m + np.array(EDGES_ABOVE_FLOOR_M)
    loose_m = np.r_[fixed_m[fixed_m < top_m], top_m + LEVEL_BIN_M]
    loose_m = loose_m[np.abs(loose_m[:, None] - sheets_m).min(axis=1) > 2 * SHEET_HALF_THICKNESS_M]
    edges_m = np.unique(np.r_[loose_m, sheets_m - SHEET_HALF_THICKNESS_M, sheets_m + SHEET_HALF_THICKNESS_M])
    middles_m = (edges_m[:-1] + edges_m[1:]) / 2
    return edges_m, np.abs(middles_m[:, None] - sheets_m).min(axis=1) < SHEET_HALF_THICKNESS_M


def _autocorrelation(image: Bools) -> Floats:
    """How well the image matches itself at each shift: 1 at no shift, which is in the middle."""
    padded = [fft.next_fast_len(2 * side, real=True) for side in image.shape]
    spectrum = fft.rfft2(image.astype(np.float32) - np.float32(image.mean()), padded)
    echo = fft.irfft2(np.abs(spectrum) ** 2, padded)
    return np.asarray(fft.fftshift(echo / echo[0, 0]))


def _half_width(echo: Floats) -> float:
    """The shortest shift, in cells, that halves the match: along a rack or a wall the peak has no end."""
    middle = np.array(echo.shape) // 2
    return float(np.linalg.norm(np.argwhere(echo < echo[tuple(middle)] / 2) - middle, axis=1).min())


def _repetition(echo: Floats) -> float:
    """The best match at any other local peak than that of no shift."""
    others = echo == ndimage.maximum_filter(echo, 3)
    others[echo.shape[0] // 2, echo.shape[1] // 2] = False
    return float(echo[others].max(initial=0))
