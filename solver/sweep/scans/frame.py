"""Reads a camera frame along scan lines: rays to sample, and whether the image has an edge between each two."""

from typing import NamedTuple

import numpy as np

from solver.arrays import Array, Bools, Floats, Ints
from solver.camera import Camera, as_eight_bit
from solver.sweep.scans.lens import rays_of

_LINES = 24  # rows, and as many columns
_INSET_RAD = 0.009  # a sample stands at least this far from its edge, which forgives a small error in the heading
_ROOMY_INSETS = 3  # and up to this many times as far, since voxels make near things look bigger
_SPACING_RAD = 0.1  # between samples where there is no edge
_CONTRAST = 14  # of 255, in any channel
_DARK = 40  # of 255: a frame whose brightest parts are below this is mostly noise
_SHARP = 0.45  # of an edge's contrast lies within a pixel of it, in a frame that is not blurred
_FEWEST_EDGES = 20


class Samples(NamedTuple):
    directions: Floats  # (n, 3) unit vectors in the camera's frame: x forward, y left, z up
    paired: Bools  # (n - 1,) whether a sample and the next are neighbours on one line
    edge: Bools  # (n - 1,) whether the image has an edge between them


def sample_frame(camera: Camera) -> Samples | None:
    """None if the frame is missing, dark, blurred or blank."""
    image = camera.load_image()
    if image is None:
        return None
    image = as_eight_bit(image)
    inset, spacing = (max(round(angle_rad * camera.K[0, 0]), 2) for angle_rad in (_INSET_RAD, _SPACING_RAD))
    if min(image.shape[:2]) < 8 * inset or np.quantile(image[::8, ::8], 0.99) < _DARK:
        return None
    pixels, paired, edge, sharpness = [], [], [], []
    for axis, view in enumerate((image, image.swapaxes(0, 1))):
        for line in (np.arange(_LINES) * 2 + 1) * len(view) // (2 * _LINES):
            edges, sharp = _edges(view[line].astype(np.int16), inset)
            places = _places(edges, view.shape[1], inset, spacing)
            pixels.append(np.roll(np.column_stack([places, np.full_like(places, line)]), axis, axis=1))
            paired.append(np.arange(len(places)) < len(places) - 1)
            edge.append(np.diff(np.searchsorted(edges, places), append=0) > 0)
            sharpness.append(sharp)
    sharp = np.concatenate(sharpness)
    if len(sharp) < _FEWEST_EDGES or np.median(sharp) < _SHARP:
        return None
    directions = rays_of(camera, np.concatenate(pixels) + 0.5)
    kept = np.isfinite(directions).all(axis=1)  # a lens model may not reach the corners
    pairs = (np.concatenate(paired) & np.roll(kept, -1))[kept][:-1]
    return Samples(directions[kept], pairs, np.concatenate(edge)[kept][:-1]) if pairs.any() else None


def _edges(line: Array, inset: int) -> tuple[Ints, Floats]:
    """The pixels at which the colour changes most steeply, and the share of each change that lies within a pixel."""
    middle = np.arange(inset, len(line) - inset)
    steep, wide = (np.abs(line[middle + reach] - line[middle - reach]).max(axis=1) for reach in (1, inset))
    peak = (steep >= np.roll(steep, 1)) & (steep > np.roll(steep, -1)) & (steep > _CONTRAST / 2)
    peak &= np.maximum(steep, wide) > _CONTRAST
    return middle[peak], steep[peak] / np.maximum(steep, wide)[peak]


def _places(edges: Ints, length: int, inset: int, spacing: int) -> Ints:
    """Pixels on either side of each edge and at even steps between, as far from the edges as there is room for."""
    bounds = np.concatenate([[0], edges, [length - 1]])
    room = np.minimum(np.diff(bounds) // 2, _ROOMY_INSETS * inset)
    beside = np.compress(np.tile(room >= inset, 2), np.concatenate([bounds[:-1] + room, bounds[1:] - room]))
    steps, clearance = np.arange(0, length, spacing), 2 * _ROOMY_INSETS * inset
    clear = np.searchsorted(bounds, steps - clearance) == np.searchsorted(bounds, steps + clearance)
    return np.unique(np.concatenate([beside, steps[clear]]))
