"""The page's images: the map from above, and a camera frame."""

import base64
import io
import math
from typing import Any, TypedDict

import numpy as np
from PIL import Image
from scipy import ndimage

from solver.arrays import Array, Floats
from solver.report.view import View

MAX_SIDE_PX = 16_000  # browsers draw no longer image
PIXELS_PER_SPACING = 2.5  # any finer, and a wall has too few points in a pixel to stand out
LAYERS = 32  # of height, one bit each
FLAT_LAYERS = 2  # a floor and a ceiling, which should not hide what stands between them
GREYS = np.linspace(232, 70, 7).round().astype(np.uint8)  # from a bare floor to a full wall; white is unmapped
SPARSE_SHARE = 0.01  # where less of the ground is built on, posts and signs are enlarged to be seen
SPARSE_MARKS = 600  # so that about this many fit along a side
FRAME_PX = 560
FRAME_QUALITY = 60


class Backdrop(TypedDict):
    source: str
    box: list[float]  # left, bottom, right, top, in the page's coordinates


def backdrop(points: Floats, view: View, spacing_m: float, max_pixels: int) -> Backdrop:
    image, box = top_view(points, view, spacing_m, max_pixels)
    return Backdrop(source=_data_url(image, "png", bits=4), box=box)


def top_view(points: Floats, view: View, spacing_m: float, max_pixels: int) -> tuple[Image.Image, list[float]]:
    """The image and its box. Darker where more layers of height are occupied, so walls show through a roof."""
    columns = list(points.T)
    low, high = (np.array([float(extreme(column)) for column in columns]) for extreme in (np.min, np.max))
    width_m, depth_m, height_m = (high - low).tolist()
    pixel_m = max(
        spacing_m / PIXELS_PER_SPACING, math.sqrt(width_m * depth_m / max_pixels), max(width_m, depth_m) / MAX_SIDE_PX
    )
    layer_m = max(height_m / (LAYERS - 1), spacing_m / PIXELS_PER_SPACING)
    steps = zip(columns, low.tolist(), (pixel_m, pixel_m, layer_m), strict=True)
    x, y, layer = (((column - start) / step).astype(np.uint32) for column, start, step in steps)
    occupied = np.zeros((int(y.max()) + 1, int(x.max()) + 1), np.uint32)
    np.bitwise_or.at(occupied.reshape(-1), y * occupied.shape[1] + x, np.uint32(1) << layer)

    image = Image.fromarray(_shades(np.bitwise_count(occupied))[::-1])
    image.putpalette(np.repeat([255, *GREYS], 3).tolist())
    corners = view.on_page([low[:2], low[:2] + pixel_m * np.array(image.size)])
    return image, corners.ravel().tolist()


def camera_frame(pixels: Array) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((FRAME_PX, FRAME_PX))
    return _data_url(image, "jpeg", quality=FRAME_QUALITY, optimize=True)


def _shades(layers: Array) -> Array:
    """Indices into the palette. The gaps between a floor's points are closed, since speckle is only noise."""
    mapped = ndimage.grey_closing(np.minimum(layers, 1), size=5)
    standing = layers[layers > FLAT_LAYERS]
    full = float(np.percentile(standing, 85)) if standing.size else LAYERS
    if standing.size < SPARSE_SHARE * np.count_nonzero(mapped):
        layers = ndimage.maximum_filter(layers, size=[max(3, side // SPARSE_MARKS) for side in layers.shape])
    darkness = np.clip((layers.astype(np.float32) - FLAT_LAYERS) / (full - FLAT_LAYERS), 0, 1)
    shades: Array = mapped + np.ceil(darkness * (len(GREYS) - 1)).astype(np.uint8)
    return shades


def _data_url(image: Image.Image, kind: str, **settings: Any) -> str:
    image.save(content := io.BytesIO(), kind, **settings)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
