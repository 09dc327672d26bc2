"""`Camera`, and undoing its lens."""

from dataclasses import replace

import numpy as np
import pytest

from solver import Camera, SolverError
from solver.sweep.scans.frame import sample_frame
from solver.sweep.scans.lens import rays_of

K = [400, 0, 320, 0, 410, 200, 0, 0, 1]
SQUARES = np.dstack([(np.indices((400, 640)) // 37).sum(axis=0) % 2 * 200] * 3).astype(np.uint8)
PLAIN = Camera(K, np.eye(4), lambda: SQUARES)


def pinhole(x, y, k1, k2, p1, p2, k3, k4=0, k5=0, k6=0):
    r2 = x * x + y * y
    gain = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    return x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * gain + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y


def fisheye(x, y, k1, k2, k3, k4):
    angle = np.arctan(r := np.hypot(x, y))
    gain = angle * (1 + k1 * angle**2 + k2 * angle**4 + k3 * angle**6 + k4 * angle**8) / r
    return x * gain, y * gain


@pytest.mark.parametrize(
    ("model", "project", "terms"),
    [
        ("plumb_bob", pinhole, [0, 0, 0, 0, 0]),
        ("plumb_bob", pinhole, [-0.28, 0.07, 0.001, -0.002, 0]),
        ("rational_polynomial", pinhole, [0.5, -2.6, 0.0006, -0.0002, 1.5, 0.38, -2.4, 1.43]),
        ("equidistant", fisheye, [-0.01, 0.04, -0.04, 0.007]),
    ],
)
def test_a_ray_comes_back_from_its_pixel(model, project, terms):
    x, y = np.random.default_rng(0).uniform(-0.8, 0.8, (2, 200))
    pixels = np.column_stack(project(x, y, *terms)) * [400, 410] + [320, 200]
    rays = rays_of(replace(PLAIN, distortion=terms, distortion_model=model), pixels)
    np.testing.assert_allclose(
        rays, np.column_stack([x * 0 + 1, -x, -y]) / np.sqrt(1 + x * x + y * y)[:, None], 0, 1e-5
    )


def test_corners_that_the_lens_model_cannot_reach_cost_only_the_corners():
    whole, folded = sample_frame(PLAIN), sample_frame(replace(PLAIN, distortion=[-0.3]))
    assert 0.5 * len(whole.directions) < len(folded.directions) < len(whole.directions)
    assert np.isfinite(folded.directions).all()
    steps = np.linalg.norm(np.diff(folded.directions, axis=0), axis=1)
    assert steps[folded.paired].max() < 0.3


@pytest.mark.parametrize("frame", [SQUARES[..., 0], SQUARES.astype(np.uint16) * 257, SQUARES / 255])
def test_a_frame_of_any_depth_gives_the_same_samples(frame):
    for found, expected in zip(
        sample_frame(replace(PLAIN, load_image=lambda: frame)), sample_frame(PLAIN), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


def test_an_optical_transform_is_turned_once():
    optical = [[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]
    for camera in (Camera(K, optical, PLAIN.load_image), Camera(K, optical, PLAIN.load_image, axes="optical")):
        np.testing.assert_array_equal(replace(camera).T_base_camera, np.eye(4))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("K", K[:8]),
        ("K", np.reshape(K, (3, 3)).T),
        ("K", [np.nan, *K[1:]]),
        ("T_base_camera", np.eye(3)),
        ("T_base_camera", 2 * np.eye(4)),
        ("load_image", SQUARES),
        ("distortion", "none"),
        ("distortion", [0.1] * 9),
        ("distortion_model", "omni"),
        ("axes", "ros"),
    ],
)
def test_a_camera_is_checked_when_it_is_made(field, value):
    with pytest.raises(SolverError, match=field):
        replace(PLAIN, **{field: value})
