"""A camera and the frame that it took during a sweep."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Array, Floats
from solver.errors import ScanError
from solver.geometry import UP, is_rigid, rigid

Axes = Literal["body", "optical"]  # x forward, y left, z up; or x right, y down, z forward
T_OPTICAL_BODY = rigid(np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]))

# Each lens model's coefficients, under the names that ROS gives the models.
PINHOLE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
FISHEYE_TERMS = ("k1", "k2", "k3", "k4")
LENS_MODELS = {
    "plumb_bob": PINHOLE_TERMS,
    "rational_polynomial": PINHOLE_TERMS,
    "radtan": PINHOLE_TERMS,
    "equidistant": FISHEYE_TERMS,
    "fisheye": FISHEYE_TERMS,
    "kannala_brandt": FISHEYE_TERMS,
}


@dataclass(frozen=True)
class Camera:
    """A camera and the frame that it took during the sweep. Values that cannot be used raise `ScanError`."""

    K: Floats  # (3, 3) or nine numbers row by row, for the optical frame
    T_base_camera: Floats  # (4, 4); it is kept with the camera's axes x forward, y left, z up
    load_image: Callable[[], Array | None]  # (height, width[, 3]), or None if unreadable; called only when needed
    distortion: Floats = field(default_factory=lambda: np.zeros(5))  # in OpenCV's order; those left out are zero
    distortion_model: str = "plumb_bob"
    axes: Axes | None = None  # of the `T_base_camera` that is given; by default, `likely_axes`

    def __post_init__(self) -> None:
        K, T_base_camera = _numbers("K", self.K), _numbers("T_base_camera", self.T_base_camera)
        if K.shape not in ((9,), (3, 3)) or min(K.flat[0], K.flat[4]) <= 0 or K.flat[6:].tolist() != [0, 0, 1]:
            raise ScanError("the camera's K must be fx 0 cx 0 fy cy 0 0 1, with positive focal lengths")
        if not is_rigid(T_base_camera):
            raise ScanError("T_base_camera must be a 4 x 4 rigid transform")
        if self.axes not in (None, "body", "optical"):
            raise ScanError(f"the camera's axes must be 'body' or 'optical', not {self.axes!r}")
        if not callable(self.load_image):
            raise ScanError("the camera's load_image must be a function that returns the frame, such as lambda: image")
        if (self.axes or likely_axes(T_base_camera)) == "optical":
            T_base_camera = T_base_camera @ T_OPTICAL_BODY
        distortion = _numbers("distortion", self.distortion).ravel()
        _check_lens(self.distortion_model, distortion)
        vars(self).update(K=K.reshape(3, 3), T_base_camera=T_base_camera, distortion=distortion, axes="body")


def likely_axes(T_base_camera: Floats, up_in_base: Floats = UP) -> Axes:
    """Cameras stand upright far more often than they lie on their side, so a y axis that points down is optical."""
    return "optical" if y_axis_lean(T_base_camera, up_in_base) < 0 else "body"


def y_axis_lean(T_base_camera: Floats, up_in_base: Floats) -> int:
    """1 or -1 if the camera's y axis is within 45 degrees of up or of down, and otherwise 0."""
    rise = T_base_camera[:3, 1] @ up_in_base / np.linalg.norm(up_in_base)
    return int(np.sign(rise)) if abs(rise) > math.sqrt(0.5) else 0


def as_eight_bit(image: Array) -> Array:
    """(height, width, 3) uint8, from grey or colour of any depth. Its values tell how many bits the sensor has."""
    image = np.atleast_3d(image)
    if image.dtype != np.uint8:
        image = np.nan_to_num(image.astype(np.float32), posinf=0, copy=False).clip(0, None)
        brightest = float(image.max(initial=0))
        bits = max(2 * math.ceil(math.log2(brightest + 1) / 2), 8)
        image = np.rint(image * (255 if brightest <= 1 else 255 / (2**bits - 1))).astype(np.uint8)
    return image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray_chkfinite(values, float)
    except (TypeError, ValueError) as error:
        raise ScanError(f"the camera's {name} must be an array of finite numbers") from error


def _check_lens(model: str, distortion: Floats) -> None:
    if model not in LENS_MODELS:
        raise ScanError(f"the camera's distortion_model must be one of {', '.join(LENS_MODELS)}, not {model!r:.40}")
    if distortion[len(terms := LENS_MODELS[model]) :].any():
        raise ScanError(f"the camera's distortion has {len(distortion)} coefficients; {model} takes {' '.join(terms)}")
