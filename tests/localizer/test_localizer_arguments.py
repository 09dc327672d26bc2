"""Odd arguments give the usual answer, an honest doubt, or an error that names the cause."""

from dataclasses import replace

import numpy as np
import pytest
from places import assert_found, assert_never_confidently_wrong, localizer_of, map_of, outcome, samples_of, transform

from solver import Localizer, Scan
from solver.errors import BudgetError, MapError, ScanError
from solver.lab.simulate import Simulation, build_world
from solver.result import Status

PLACE = "room_l"

UNUSABLE_MAPS = {
    "transposed": (lambda points: points.T, r"\(n, 3\)"),
    "flattened": (lambda points: points.ravel(), r"\(n, 3\)"),
    "empty": (lambda points: points[:0], "0 usable points"),
    "all NaN": (lambda points: points * np.nan, "0 usable points"),
    "one point": (np.ones_like, "only 0 across"),
    "in kilometres": (lambda points: points / 1000, "in metres"),
    "an iterator": (lambda points: iter([points]), "more than once"),
}
UNUSABLE_SCANS = {
    "transposed": (lambda points: points.T, r"\(n, 3\)"),
    "empty": (lambda points: points[:0], "0 usable returns"),
    "all NaN": (lambda points: points * np.nan, "0 usable returns"),
    "all zero": (np.zeros_like, "0 usable returns"),
    "in millimetres": (lambda points: points * 1000, "metres"),
}
BAD_CALIBRATIONS = {
    "3 x 3": np.eye(3),
    "scaled": np.diag([2.0, 2, 2, 1]),
    "mirrored": np.diag([1.0, -1, 1, 1]),
    "transposed": transform(shift_m=(0.5, 0.3, 0.8)).T,
    "zero": np.zeros((4, 4)),
    "nan": np.full((4, 4), np.nan),
}
SHAPELESS_MAPS = {
    "a line": lambda points: points[:, :1] * [1, 2, 0.5],
    "a plane": lambda points: points * [1, 1, 0],
    "a filled volume": lambda _: np.random.default_rng(0).uniform(0, 12, (100_000, 3)),
    "in feet": lambda points: points * 3.28,
}


@pytest.mark.parametrize("kind", UNUSABLE_MAPS)
def test_an_unusable_map_is_refused(kind):
    spoil, cause = UNUSABLE_MAPS[kind]
    with pytest.raises(MapError, match=cause):
        Localizer(spoil(map_of(PLACE)))


@pytest.mark.parametrize("kind", UNUSABLE_SCANS)
def test_an_unusable_scan_is_refused(kind):
    spoil, cause = UNUSABLE_SCANS[kind]
    with pytest.raises(ScanError, match=cause):
        localizer_of(PLACE).locate(spoil(samples_of(PLACE, 4)[0].scan.points))


@pytest.mark.parametrize("up", [[0, 0, 0], [0, np.nan, 1], [0, 1]], ids=str)
def test_an_up_that_is_no_direction_is_refused(up):
    with pytest.raises(MapError, match="up"):
        Localizer(map_of("room_tiny"), up=up)


@pytest.mark.parametrize("kind", BAD_CALIBRATIONS)
def test_a_calibration_that_is_not_rigid_is_refused(kind):
    with pytest.raises(ScanError, match="T_base_lidar"):
        localizer_of(PLACE).locate(replace(samples_of(PLACE, 4)[0].scan, T_base_lidar=BAD_CALIBRATIONS[kind]))


@pytest.mark.parametrize("kind", SHAPELESS_MAPS)
def test_a_map_that_is_no_such_place_is_never_confident(kind):
    localizer = Localizer(SHAPELESS_MAPS[kind](map_of(PLACE)))
    try:
        assert localizer.locate(samples_of(PLACE, 4)[0].scan).status != Status.CONFIDENT
    except ScanError as error:
        assert "fits nowhere" in str(error)


def test_a_scan_of_one_repeated_point_is_not_confident():
    assert localizer_of(PLACE).locate(np.tile([2, 1, 0], (1000, 1))).status != Status.CONFIDENT


def test_lists_and_integers_are_as_good_as_float_arrays():
    points, localizer = samples_of(PLACE, 4)[0].scan.points, localizer_of(PLACE)
    plain = Scan(points.tolist(), np.eye(4, dtype=int).tolist(), [0, 0, -1])
    assert outcome(localizer.locate(plain)) == outcome(localizer.locate(Scan(points, np.eye(4), -np.eye(3)[2])))


def test_a_very_dense_tiny_map_is_thinned():
    points = Simulation(build_world("room_tiny").with_density(20_000)).map_points()
    localizer = Localizer(points)
    assert localizer.constants["points_used"].value < len(points) / 4
    assert_found(localizer, samples_of("room_tiny", 4), metres=0.02, degrees=0.5)


def test_a_refused_memory_budget_names_one_that_is_enough():
    with pytest.raises(BudgetError) as refusal:
        Localizer(map_of("warehouse_small"), memory_budget_bytes=1000)
    localizer = Localizer(map_of("warehouse_small"), memory_budget_bytes=int(refusal.value.needed_bytes) + 1)
    assert_found(localizer, samples_of("warehouse_small", 4), metres=0.1, degrees=1, confident=False)


def test_without_any_time_the_answer_is_hurried_and_never_confidently_wrong():
    results = assert_never_confidently_wrong(localizer_of("office"), samples_of("office", 4), time_limit_s=0)
    assert all(result.hurried for result in results)
