"""Undoing a sweep's motion, and the choice of its returns, against plain NumPy and SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from properties import direction, seeds
from scipy.spatial.transform import Rotation

from solver.sweep.alignment.motion import _gram, undo_motion
from solver.sweep.scans.thinning import drawn, thin, usable_returns


@given(seeds, st.floats(0, 15), st.floats(0, 90))
def test_undoing_a_motion_gives_the_points_as_seen_at_time_zero(seed, speed_m_s, turn_deg_s):
    rng = np.random.default_rng(seed)
    still, times_s = direction(rng, 200) * rng.uniform(1, 50, (200, 1)), rng.uniform(-0.05, 0.05, 200)
    velocity, turn = speed_m_s * direction(rng), np.radians(turn_deg_s) * direction(rng)
    seen = Rotation.from_rotvec(times_s[:, None] * turn).inv().apply(still - times_s[:, None] * velocity)
    third_order_m = 51 * (0.05 * np.radians(turn_deg_s)) ** 3 / 6
    assert_allclose(undo_motion(seen, times_s, np.append(velocity, turn)), still, rtol=0, atol=third_order_m + 1e-12)


@given(seeds, st.integers(1, 70))
def test_the_normal_equations_of_pose_and_twist_are_a_matrix_product(seed, count):
    rng, system = np.random.default_rng(seed), np.empty((13, 13))
    rows, times_s = rng.normal(size=(7, count)), rng.uniform(-1, 1, count)
    _gram(rows, times_s, np.empty((13, count)), system)
    columns = np.vstack([rows[:6], rows[:6] * times_s, rows[6]])
    assert_allclose(system, columns @ columns.T, atol=1e-12)


@given(st.integers(2000, 5000), st.integers(1, 64), st.sampled_from([2, 16, 32, 128]))
def test_drawn_rows_are_in_order_and_fall_in_step_with_no_beam(most, stretch, beams):
    rows = drawn(most * stretch, most)
    assert np.array_equal(rows // stretch, np.arange(most))
    assert np.bincount(rows % beams, minlength=beams).min() > 0.4 * most / beams


@given(seeds, st.sampled_from([100, 1000]))
def test_each_usable_return_keeps_its_own_time(seed, most):
    rng = np.random.default_rng(seed)
    points, R = rng.normal(0, 10, (500, 3)), Rotation.from_quat(rng.normal(size=4)).as_matrix()
    spoilt = rng.random(500) < 0.3
    points[spoilt] = rng.choice([np.nan, np.inf, 0, 1e30], (spoilt.sum(), 1))
    kept, times_s = usable_returns(points, np.arange(500), R, most)
    rows = drawn(500, min(most, 500))
    assert np.array_equal(times_s, rows[~spoilt[rows]])
    assert_allclose(kept, points[times_s.astype(int)] @ R.T, atol=1e-12)


@given(seeds)
def test_thinning_keeps_the_first_return_of_each_voxel(seed):
    points = np.random.default_rng(seed).uniform(-3, 3, (1500, 3))
    rows, _, voxels = thin(points, 0.5)
    firsts = np.unique(np.floor(points / 0.5), axis=0, return_index=True)[1]
    assert np.array_equal(np.sort(rows), np.sort(firsts))
    assert voxels.used[0] == len(firsts)
