"""The constants that `bands` measures from the map: grid, floor level, bands, weights and suppression radius."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from solver.arrays import Bools, Floats
from solver.errors import MapError
from solver.reference.correlator import band_images
from solver.reference.floor import SHEET_M, Floor
from solver.reference.frames import LevelMap

EDGES_ABOVE_FLOOR_M = (0.12, 0.6, 1.5, 2.5, 5.0, 10.0)
GRID_CELLS = 250_000  # in the map's bounding box: about a second of FFTs for a scan
MIN_CELL_M = 0.08  # finer cells hold too few points of a usual map to show a surface whole
COLUMN_M = 0.5  # wide enough that a sparse floor still has a point in each column
MIN_WEIGHT = 0.05  # a band that repeats perfectly still fixes the pose within one period


@dataclass(frozen=True)
class BandPlan:
    cell_m: float
    floor: Floor
    edges_m: Floats  # (bands + 1,) in the grid frame; the first band is the floor's
    images: Bools  # (bands, x, y)
    weights: Floats  # (bands,), at most 1
    suppression_radius_m: float


def plan_bands(level_map: LevelMap, max_cells: float) -> BandPlan:
    area_m2 = float(np.prod(level_map.size_m[:2]))
    cell_m = max(MIN_CELL_M, float(np.sqrt(area_m2 / min(GRID_CELLS, max_cells))))
    floor = Floor.of(level_map, max(COLUMN_M, cell_m))
    edges_m, solid = _edges(floor, float(level_map.size_m[2]))
    images = band_images(level_map, edges_m, cell_m)
    useful = ~solid & images.any(axis=(1, 2)) & ~images.all(axis=(1, 2))
    if not useful.any():
        raise MapError("the map has nothing between its floor and its roof to correlate")
    weights, peak = np.zeros(len(images)), np.zeros(())
    for band in np.flatnonzero(useful):
        echo = _autocorrelation(images[band])
        weights[band] = max(MIN_WEIGHT, 1 - _repetition(echo))
        peak = peak + weights[band] * echo
    return BandPlan(cell_m, floor, edges_m, images, weights / weights.max(), cell_m * _half_width(peak))


def _edges(floor: Floor, top_m: float) -> tuple[Floats, Bools]:
    """The bands' edges, and which bands hold the floor or a deck."""
    sheets_m = np.r_[floor.level_m, floor.decks_m]
    fixed_m = floor.level_m + np.array(EDGES_ABOVE_FLOOR_M)
    loose_m = np.r_[fixed_m[fixed_m < top_m - SHEET_M], top_m + SHEET_M / 4]
    loose_m = loose_m[np.abs(loose_m[:, None] - sheets_m).min(axis=1) > SHEET_M]
    edges_m = np.unique(np.r_[loose_m, sheets_m - SHEET_M / 2, sheets_m + SHEET_M / 2])
    middles_m = (edges_m[:-1] + edges_m[1:]) / 2
    return edges_m, np.abs(middles_m[:, None] - sheets_m).min(axis=1) < SHEET_M / 2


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
