"""Decodes and encodes a camera frame."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from io_schema.errors import InputError
from io_schema.files import write_atomically

PNG_LEVEL = 1  # the fastest that compresses
# By suffix, the most usual first. The content decides which of them a file is.
IMAGE_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".ppm": "PPM",
    ".pgm": "PPM",
}
_HIGH_BYTE_OF_14_BITS = 63


def read_image(path: Path, width: int, height: int) -> NDArray[Any]:
    """The frame as (height, width, 3) RGB or, if it is deep and grey, (height, width). Deep values are not clipped.

    Another size is an error, since the camera matrix would not fit it.
    """
    from PIL import Image  # most runs decode no frame

    try:
        with Image.open(path, formats=[*IMAGE_FORMATS.values()]) as image:
            if image.size != (width, height):
                raise InputError(f"{path}: expected {width} x {height} pixels, found {image.width} x {image.height}")
            if image.mode.startswith(("I", "F")):
                return np.asarray(image)
            is_deep = image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B")
            pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        if is_deep and pixels.max() <= _HIGH_BYTE_OF_14_BITS:
            return pixels.astype(np.uint16) << 8 | _low_bytes(path)
        return pixels
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable image: {error}") from error


def _low_bytes(path: Path) -> NDArray[np.uint8]:
    """Pillow keeps the high byte of 16-bit colour, which is nearly black if the sensor has 10 or 12 bits."""
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        image.tile = [tile._replace(args=str(tile.args).replace("16B", "16L")) for tile in image.tile]
        return np.asarray(image.convert("RGB"))


def write_image(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Saves (height, width, 3) RGB as a PNG."""
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=PNG_LEVEL)
    write_atomically(path, content.getvalue())
