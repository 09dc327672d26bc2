"""Scores every position and heading of a scan by FFT correlation of top-down height bands."""

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from solver.arrays import Array, Bools, Floats, Ints
from solver.geometry import about_z, rigid
from solver.reference.frames import LevelMap

HEADING_STEP_DEG = 3.0
BYTES_PER_CELL_AND_BAND = 64  # a scan's image and three spectra in float32, padded to at most four times the map's area
SUBCELLS = 2  # a scan is thinned to half cells before it is turned, so that turning leaves no holes in a wall


class Peaks(NamedTuple):
    """Sensor positions and headings in the grid frame, with their correlation."""

    xy_m: Floats  # (n, 2)
    yaw_rad: Floats  # (n,)
    score: Floats  # (n,)

    def take(self, index: Array | slice) -> "Peaks":
        return Peaks(*(column[index] for column in self))

    def best(self, count: int) -> "Peaks":
        return self.take(np.argsort(-self.score, kind="stable")[:count])

    def distinct(self, radius_m: float, turn_deg: float, count: int) -> Ints:
        """Indices of the first `count` that are not both this near and this alike in heading to an earlier one."""
        kept: list[int] = []
        alive = np.ones(len(self.score), bool)
        while alive.any() and len(kept) < count:
            kept.append(first := int(alive.argmax()))
            apart = np.linalg.norm(self.xy_m - self.xy_m[first], axis=1) > radius_m
            alive &= apart | (np.cos(self.yaw_rad - self.yaw_rad[first]) < np.cos(np.radians(turn_deg)))
        return np.array(kept)

    def poses(self, z_m: float) -> Floats:
        """(n, 4, 4) `T_grid_level`."""
        return rigid(about_z(self.yaw_rad), np.column_stack([self.xy_m, np.full(len(self.score), z_m)]))


class Outline(NamedTuple):
    """A scan from above: its returns in the weighted bands, about one to half a cell."""

    xy_cells: Array  # (n,) complex, so that a turn is one product
    band: Ints  # (n,) index among the weighted bands


def band_images(level_map: LevelMap, edges_m: Floats, cell_m: float) -> Bools:
    """(bands, x, y) occupancy between each pair of neighbouring edges, which are heights in the grid frame."""
    shape = level_map.grid_shape(cell_m)
    x, y, z = level_map.points.T
    images = np.zeros((len(edges_m) + 1, *shape), bool)
    rows, columns = (np.minimum((v / cell_m).astype(np.int32), n - 1) for v, n in zip((x, y), shape, strict=True))
    images[np.searchsorted(edges_m.astype(np.float32), z, side="right"), rows, columns] = True
    return images[1:-1]


class Correlator:
    """The map's band images, weighted and with their means removed. Bands of no weight cost nothing."""

    def __init__(self, images: Bools, edges_m: Floats, weights: Floats, cell_m: float) -> None:
        used = weights > 0
        self.cell_m = cell_m
        self._edges_m = edges_m
        self._band_of_slot = np.r_[-1, np.where(used, np.cumsum(used) - 1, -1), -1]
        self._images = images[used].astype(np.float32)
        self._images -= self._images.mean(axis=(1, 2), keepdims=True)
        self._images *= weights[used, None, None]
        self._spectra = lru_cache(maxsize=2)(lambda padded: fft.rfft2(self._images, padded))
        self.bytes_per_search = BYTES_PER_CELL_AND_BAND * self._images.size

    def outline(self, points: Floats, sensor_z_m: float) -> Outline:
        """`points` are in the level frame, whose origin lies at `sensor_z_m` in the grid frame."""
        band = self._band_of_slot[np.searchsorted(self._edges_m, points[:, 2] + sensor_z_m, side="right")]
        xy, band = points[band >= 0, :2] / self.cell_m, band[band >= 0]
        keys = np.rint(xy * SUBCELLS).astype(np.int64) @ [1 << 36, 1 << 12] + band
        first = np.unique(keys, return_index=True)[1]
        return Outline(xy[first] @ np.array([1, 1j]), band[first])

    def peaks(
        self, outline: Outline, window_m: float, count: int, deadline: float, step_deg: float = HEADING_STEP_DEG
    ) -> Peaks:
        """The highest local maxima over all headings, best first. Stops at `deadline`, in `time.perf_counter`."""
        kept = Peaks(np.empty((0, 2)), np.empty(0), np.empty(0))
        for yaw_rad, surface in self._surfaces(outline, window_m, step_deg):
            cells = _local_maxima(surface, kept.score[-1] if len(kept.score) == count else -np.inf)
            found = ((cells + 0.5) * self.cell_m, np.full(len(cells), yaw_rad), surface[cells[:, 0], cells[:, 1]])
            kept = Peaks(*map(np.concatenate, zip(kept, found, strict=True))).best(count)
            if time.perf_counter() > deadline:
                break
        return kept

    def climb(self, outline: Outline, peaks: Peaks, turns_deg: Floats) -> Peaks:
        """Moves each peak to the best of these turns and its neighbouring cells, summing directly, with no FFT."""
        images = np.pad(self._images, ((0, 0), (1, 1), (1, 1)))  # returns beyond the map are clipped onto this zero rim
        shifts = np.array([(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)])
        climbed = Peaks(*(column.copy() for column in peaks))
        for i, (xy_m, yaw_rad) in enumerate(zip(peaks.xy_m, peaks.yaw_rad, strict=True)):
            yaws = yaw_rad + np.radians(turns_deg)
            turned = np.exp(1j * yaws)[:, None, None] * outline.xy_cells
            centres = (xy_m / self.cell_m).astype(int) + shifts
            x = (np.rint(turned.real).astype(int) + centres[:, :1] + 1).clip(0, images.shape[1] - 1)
            y = (np.rint(turned.imag).astype(int) + centres[:, 1:] + 1).clip(0, images.shape[2] - 1)
            scores = images[outline.band, x, y].sum(axis=2)
            turn, shift = np.unravel_index(scores.argmax(), scores.shape)
            climbed.xy_m[i], climbed.yaw_rad[i] = (centres[shift] + 0.5) * self.cell_m, yaws[turn]
            climbed.score[i] = scores[turn, shift]
        return climbed.best(len(climbed.score))

    def _surfaces(self, outline: Outline, window_m: float, step_deg: float) -> Iterator[tuple[float, Floats]]:
        """Each heading, with the correlation at every sensor cell."""
        bands, width, height = self._images.shape
        # A return farther along an axis than the map is long cannot land on it, so it needs no padding.
        reach_x, reach_y = (min(int(window_m / self.cell_m) + 1, side) for side in (width, height))
        padded = (fft.next_fast_len(width + reach_x, real=True), fft.next_fast_len(height + reach_y, real=True))
        map_spectra = self._spectra(padded)
        image = np.zeros((bands, *padded), np.float32)
        for yaw_rad in np.radians(np.arange(0, 180, step_deg)):
            turned = outline.xy_cells * np.exp(1j * yaw_rad)
            x, y = np.rint(turned.real).astype(int), np.rint(turned.imag).astype(int)
            inside = (np.abs(x) <= reach_x) & (np.abs(y) <= reach_y)
            cells = (outline.band[inside], x[inside] % padded[0], y[inside] % padded[1])
            image[cells] = 1
            spectra = fft.rfft2(image)
            image[cells] = 0
            # Half a turn mirrors the image through its origin, which conjugates its spectrum: one FFT serves both.
            for heading, scan_spectra in ((yaw_rad, spectra.conj()), (yaw_rad + np.pi, spectra)):
                scan_spectra *= map_spectra
                yield heading, fft.irfft2(scan_spectra.sum(axis=0), padded)[:width, :height]


def _local_maxima(surface: Floats, above: float) -> Ints:
    """(n, 2) cells that exceed `above` and that no neighbour exceeds."""
    x, y = np.divmod(np.flatnonzero(surface > above), surface.shape[1])
    for dx, dy in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)):
        if not len(x):
            break
        neighbour = surface[(x + dx).clip(0, surface.shape[0] - 1), (y + dy).clip(0, surface.shape[1] - 1)]
        stands = surface[x, y] >= neighbour
        x, y = x[stands], y[stands]
    return np.column_stack([x, y])
