"""Known poses are found, under every condition, through `Localizer` alone."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from places import (
    assert_found,
    assert_never_confidently_wrong,
    is_near,
    localizer_in,
    localizer_of,
    map_of,
    on_moved_map,
    outcome,
    samples_in,
    samples_of,
    transform,
)

from solver import Localizer
from solver.geometry import moved
from solver.lab.simulate import Sample, build_world


@pytest.mark.parametrize("name", ["room_tiny", "room_l", "apartment", "office", "warehouse_small", "street"])
def test_known_poses_are_found_to_millimetres(name):
    assert_found(localizer_of(name), samples_of(name, 4))


@pytest.mark.parametrize("name", ["apartment", "warehouse_small"])
@pytest.mark.parametrize(
    "condition", ["blocked", "changed", "noisy", "tilted", "beams16", "beams128", "nonrepeating", "no_gravity"]
)
def test_other_sensors_and_conditions(name, condition):
    assert_found(localizer_of(name), samples_of(name, 3, condition), metres=0.02, degrees=0.2)


@pytest.mark.parametrize("name", ["apartment", "warehouse_small", "street"])
def test_gravity_that_is_three_degrees_off_does_not_tilt_the_answer(name):
    lean = transform((1.8, -2.4, 0))[:3, :3]
    samples = [
        replace(sample, scan=replace(sample.scan, gravity_in_base=lean @ sample.scan.gravity_in_base))
        for sample in samples_of(name, 4)
    ]
    assert_found(localizer_of(name), samples)


def test_a_robot_on_a_wooded_hillside_without_gravity():
    world = build_world("forest", seed=11)
    assert_found(localizer_in(world), samples_in(world, 4, "no_gravity"), metres=0.02)


def test_a_leaning_robot_without_gravity():
    assert_found(localizer_of("warehouse_small"), samples_of("warehouse_small", 3, "tilted", "no_gravity"))


def test_a_bare_array_gives_the_lidars_own_pose():
    samples = samples_of("room_l", 2, "beams128")
    bare = [Sample(sample.scan.points, sample.T_map_base @ sample.scan.T_base_lidar) for sample in samples]
    assert_found(localizer_of("room_l"), bare)


def test_rotations_are_orthonormal_in_float64_even_from_a_rounded_calibration():
    scan = samples_of("room_l", 4)[0].scan
    rounded = replace(scan, T_base_lidar=transform((0, 0, 33)).round(4).astype(np.float32))
    T = Localizer(map_of("room_l").astype(np.float32)).locate(rounded).T_map_base
    assert T.dtype == np.float64
    assert_allclose(T[:3, :3] @ T[:3, :3].T, np.eye(3), atol=1e-12)
    assert np.linalg.det(T[:3, :3]) > 0
    assert T[3].tolist() == [0, 0, 0, 1]


def test_threads_give_the_same_results():
    localizer = localizer_of("apartment")
    scans = [sample.scan for sample in samples_of("apartment", 4) + samples_of("apartment", 3, "changed")]
    alone = [outcome(localizer.locate(scan)) for scan in scans]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(outcome, pool.map(localizer.locate, scans * 3))) == alone * 3


def test_a_map_in_pieces_gives_the_same_results():
    points = map_of("apartment")
    strided = np.column_stack([points, np.zeros(len(points))])[:, :3]
    in_pieces = Localizer(np.split(strided, [0, 1, 777, 50_000, 50_000, 140_001]))
    for sample in samples_of("apartment", 4):
        assert outcome(in_pieces.locate(sample.scan)) == outcome(localizer_of("apartment").locate(sample.scan))


def test_the_callers_arrays_are_left_alone():
    points, returns = map_of("room_tiny").copy(), samples_of("room_tiny", 4)[0].scan.points.astype(float)
    before = returns.copy()
    Localizer(points).locate(returns)
    assert np.array_equal(points, map_of("room_tiny"))
    assert np.array_equal(returns, before)


def test_refine_pulls_a_nearby_pose_in():
    sample = samples_of("apartment", 3, "beams16")[0]
    start = sample.T_map_base @ transform((0.2, 0, 0.8), (0.06, -0.05, 0.02))
    assert is_near(localizer_of("apartment").refine(sample.scan, start), sample.T_map_base, 0.01, 0.1)


def test_half_of_the_map_cut_away():
    name, samples = "warehouse_small", samples_of("warehouse_small", 12)
    T_world_map = np.linalg.inv(build_world(name).T_map_world)
    along_m = moved(T_world_map, map_of(name))[:, 0]
    cut_m = np.median(along_m)
    localizer = Localizer(map_of(name)[along_m < cut_m])
    inside = [sample for sample in samples if (T_world_map @ sample.T_map_base)[0, 3] < cut_m - 2]
    assert 3 <= len(inside) < len(samples)
    assert_found(localizer, inside, metres=0.02, confident=False)
    assert_never_confidently_wrong(localizer, samples)


def test_a_small_dense_room_merged_with_a_large_sparse_site():
    site, room = map_of("street"), map_of("room_small")
    T_site_room = transform((0, 0, 20), site.max(axis=0) * [1, 1, 0] + 20)
    T_site_room[:3, 3] -= T_site_room[:3, :3] @ room.mean(axis=0)
    localizer = Localizer([site, moved(T_site_room, room)])
    in_the_room = on_moved_map(samples_of("room_small", 4), T_site_room)
    assert_found(localizer, in_the_room, metres=0.02, degrees=0.3, confident=False)  # the site may hold a like room
    assert_found(localizer, samples_of("street", 4), metres=0.01)
