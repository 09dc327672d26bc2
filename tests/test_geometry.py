"""Transforms against SciPy, and the vertical of known normals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from properties import direction, seeds
from scipy.spatial.transform import Rotation

from solver import geometry
from solver.geometry import UP, angle_between, levelling, rigid
from solver.sweep.maps.verticals import leaning_verticals


def turns(rng, count):
    return Rotation.from_quat(rng.normal(size=(count, 4)))


@given(seeds)
def test_transforms_turn_and_then_shift(seed):
    yaw_rad, shift, point = np.random.default_rng(seed).normal(0, 5, (3, 3))
    turned = Rotation.from_rotvec(yaw_rad[:, None] * UP).apply(point)
    assert_allclose(rigid(geometry.about_z(yaw_rad), shift) @ [*point, 1], np.c_[turned + shift, np.ones(3)])
    assert_allclose(geometry.skew(shift) @ point, np.cross(shift, point))


@given(seeds, st.sampled_from([0, 1e-9, 1, 3]), st.sampled_from([-1, 1]))
def test_levelling_turns_any_vector_onto_z(seed, spread, side):
    up = 9.81 * (side * UP + spread * direction(np.random.default_rng(seed)))
    R, unit = levelling(up), up / np.linalg.norm(up)
    assert_allclose(R @ unit, UP, atol=1e-12)
    assert_allclose(R @ R.T, np.eye(3), atol=1e-12)
    assert np.linalg.det(R) > 0
    if unit[2] > 0:
        assert Rotation.from_matrix(R).magnitude() == pytest.approx(angle_between(unit, UP), abs=1e-7)


@given(seeds)
def test_a_rounded_rotation_is_made_exact_again(seed):
    rng = np.random.default_rng(seed)
    T = rigid(turns(rng, 4).as_matrix(), rng.normal(0, 1e6, (4, 3))).round(3)
    exact = geometry.orthonormalized(T)
    assert_allclose(exact[:, :3, :3] @ exact[:, :3, :3].mT, np.tile(np.eye(3), (4, 1, 1)), atol=1e-14)
    assert np.abs(exact - T).max() < 1e-3
    assert np.array_equal(exact[:, :, 3], T[:, :, 3])


@given(seeds)
def test_separations_are_distances_and_angles(seed):
    rng = np.random.default_rng(seed)
    rotations, places = turns(rng, 5), rng.normal(size=(5, 3))
    poses = rigid(rotations.as_matrix(), places)
    metres, radians = geometry.separations(poses[:3], poses)
    for i in range(3):
        assert_allclose(metres[i], np.linalg.norm(places - places[i], axis=1))
        assert_allclose(radians[i], (rotations[i].inv() * rotations).magnitude(), atol=1e-6)


@given(seeds, st.sampled_from([0, 1e-9, 0.1, 3]))
def test_a_step_shifts_and_turns_in_the_poses_own_frame_and_can_be_read_back(seed, angle_rad):
    rng = np.random.default_rng(seed)
    T = rigid(turns(rng, 1).as_matrix()[0], rng.normal(0, 50, 3))
    step = np.append(rng.normal(size=3), angle_rad * direction(rng))
    after = geometry.stepped(T, step)
    assert_allclose(after, T @ rigid(Rotation.from_rotvec(step[3:]).as_matrix(), step[:3]), atol=1e-12)
    assert_allclose(geometry.step_of(geometry.inverse(T) @ after), step, atol=1e-10)


@given(seeds)
def test_the_adjoint_carries_a_small_step_into_another_frame(seed):
    rng = np.random.default_rng(seed)
    T_a_b, step = rigid(turns(rng, 1).as_matrix()[0], rng.normal(size=3)), rng.normal(0, 1e-6, 6)
    in_a = geometry.stepped(np.eye(4), geometry.adjoint(T_a_b) @ step)
    assert_allclose(in_a @ T_a_b, geometry.stepped(T_a_b, step), rtol=0, atol=1e-10)


def vertical_errors_deg(rng, faces, tilt):
    """Of each candidate, likeliest first."""
    normals = tilt.apply(np.repeat(faces, 300, axis=0)) + rng.normal(0, 0.003, (300 * len(faces), 3))
    normals *= rng.choice([-1, 1], (len(normals), 1)) / np.linalg.norm(normals, axis=1, keepdims=True)
    verticals = leaning_verticals(normals, UP)
    return np.degrees([angle_between(vertical, tilt.apply(UP)) for vertical in verticals])


@given(seeds, st.floats(2, 40), st.sampled_from([[2], [0, 2], [0, 1, 2]]))
def test_the_vertical_of_a_tilted_place_is_found(seed, tilt_deg, axes):
    rng = np.random.default_rng(seed)
    tilt = Rotation.from_euler("zx", [rng.uniform(0, 360), tilt_deg], degrees=True)
    errors_deg = vertical_errors_deg(rng, np.eye(3)[axes], tilt)
    # A corridor tilted along its length looks like a ramp, so there the truth need only be a candidate.
    assert (errors_deg.min() if axes == [0, 2] else errors_deg[0]) < 0.2


@given(seeds, st.floats(0.03, 0.15))
def test_plumb_walls_outvote_a_sloping_floor(seed, slope):
    faces = np.array([[1, 0, 0], [0, 1, 0], *[[slope, 0, 1]] * 4])
    assert vertical_errors_deg(np.random.default_rng(seed), faces, Rotation.identity())[0] < 0.2
