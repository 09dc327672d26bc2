"""Decodes a camera frame."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from io_schema.errors import InputError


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
