"""Undoes a lens: from pixels to rays."""

import numpy as np

from solver.arrays import Floats
from solver.camera import FISHEYE_TERMS, LENS_MODELS, PINHOLE_TERMS, Camera

_ANGLES = 4096  # in the table of a lens's radial part; interpolating it is then good to a microradian
_TANGENTIAL_ROUNDS = 4  # those terms are small, so each round gains a factor of 100


def rays_of(camera: Camera, pixels: Floats) -> Floats:
    """(n, 3) unit vectors, x forward, y left and z up. NaN for a pixel that the lens model cannot have made."""
    seen = np.linalg.solve(camera.K, np.column_stack([pixels, np.ones(len(pixels))]).T)[:2]
    terms = np.append(camera.distortion, np.zeros(len(PINHOLE_TERMS)))
    is_fisheye = LENS_MODELS[camera.distortion_model] is FISHEYE_TERMS
    angles_rad, radii = _fisheye_radii(terms) if is_fisheye else _pinhole_radii(terms)
    rising = np.append(True, np.logical_and.accumulate(np.diff(radii) > 0))  # beyond, the polynomial folds back
    p1, p2 = (0.0, 0.0) if is_fisheye else terms[2:4]
    shift = np.zeros_like(seen)
    for _ in range(_TANGENTIAL_ROUNDS if p1 or p2 else 1):
        radius = np.hypot(*(seen - shift))
        angle_rad = np.interp(radius, radii[rising], angles_rad[rising], right=np.nan)
        outward = (seen - shift) / np.maximum(radius, np.finfo(float).tiny)
        x, y = outward * np.tan(angle_rad)
        shift = np.array([2 * p1 * x * y + p2 * (3 * x * x + y * y), p1 * (x * x + 3 * y * y) + 2 * p2 * x * y])
    return np.column_stack([np.cos(angle_rad), *(-outward * np.sin(angle_rad))])


def _pinhole_radii(terms: Floats) -> tuple[Floats, Floats]:
    """Angles from the axis, and how far from the image's centre each lands, in focal lengths."""
    k1, k2, _, _, k3, k4, k5, k6 = terms[: len(PINHOLE_TERMS)]
    angles_rad = np.linspace(0, np.pi / 2, _ANGLES, endpoint=False)
    r = np.tan(angles_rad)
    return angles_rad, r * np.polyval([k3, k2, k1, 1], r * r) / np.polyval([k6, k5, k4, 1], r * r)


def _fisheye_radii(terms: Floats) -> tuple[Floats, Floats]:
    k1, k2, k3, k4 = terms[: len(FISHEYE_TERMS)]
    angles_rad = np.linspace(0, np.pi, _ANGLES, endpoint=False)
    return angles_rad, angles_rad * np.polyval([k4, k3, k2, k1, 1], angles_rad**2)
