"""Decodes and encodes a camera frame."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from io_schema.errors import InputError
from io_schema.files import write_atomically

PNG_LEVEL = 1  # the fastest that compresses


def read_image(path: Path, width: int, height: int) -> NDArray[np.uint8]:
    """The frame as (height, width, 3) RGB. Another size is an error, since the camera matrix would not fit it."""
    from PIL import Image  # most runs decode no frame

    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            if image.size != (width, height):
                raise InputError(f"{path}: expected {width} x {height} pixels, found {image.width} x {image.height}")
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable image: {error}") from error


def write_image(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Saves (height, width, 3) RGB as a PNG."""
    from PIL import Image

    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=PNG_LEVEL)
    write_atomically(path, content.getvalue())
