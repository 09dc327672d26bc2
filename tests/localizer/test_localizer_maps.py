"""Every mapped place stays on the map, and a gap in the map never makes a wrong pose confident."""

import re
from dataclasses import astuple

import numpy as np
import pytest
from places import (
    assert_found,
    assert_never_confidently_wrong,
    is_near,
    localizer_of,
    map_of,
    on_moved_map,
    samples_of,
    transform,
)

from solver import Localizer, Status
from solver.geometry import moved
from solver.lab.simulate import Simulation, build_world
from solver.sweep.maps.walls import BINS
from solver.sweep.search.headings import heading_merit

UTM_M = (512_345.678, 5_412_345.678, 312.5)


@pytest.mark.parametrize("order", ["in a row", "whole copies"])
def test_a_map_with_every_point_ten_times(order):
    points = map_of("room_l")
    localizer = Localizer(points.repeat(10, axis=0) if order == "in a row" else [points] * 10)
    assert localizer.constants["points_used"].value == pytest.approx(len(points), rel=0.02)
    assert_found(localizer, samples_of("room_l", 4))


def test_a_map_in_which_every_sixteenth_row_is_nan():
    points = map_of("apartment").copy()
    points[::16] = np.nan
    assert_found(Localizer(points), samples_of("apartment", 4))


@pytest.mark.parametrize("budget_bytes", [None, 20_000_000])
def test_a_small_hut_far_from_a_dense_site(budget_bytes):
    site = Simulation(build_world("apartment").with_density(3000)).map_points()
    T_site_hut = transform((0, 0, 20), (300, 40, 0))
    hut = moved(T_site_hut, Simulation(build_world("room_tiny").with_density(110)).map_points())
    assert len(hut) < 8000 < len(site) / 200
    localizer = Localizer([site, hut], memory_budget_bytes=budget_bytes)
    samples = on_moved_map(samples_of("room_tiny", 4), T_site_hut)
    assert_found(localizer, samples, metres=0.05, degrees=1, confident=False)


def held_bytes(held):
    if isinstance(held, np.ndarray):
        return held.nbytes
    return sum(map(held_bytes, held)) if isinstance(held, tuple | list) else 0


def test_memory_follows_the_surfaces_of_buildings_that_are_kilometres_apart():
    sites = {
        "room_l": np.eye(4),
        "apartment": transform((0, 0, 40), (5000, 300, 50)),
        "room_small": transform((0, 0, 75), (2200, 4600, 0)),
    }
    localizer = Localizer([moved(T, map_of(name)) for name, T in sites.items()], memory_budget_bytes=100_000_000)
    apart = sum(held_bytes(list(vars(localizer_of(name).place).values())) for name in sites)
    assert held_bytes(list(vars(localizer.place).values())) < min(2 * apart, 100_000_000)
    for name, T in sites.items():
        assert_found(localizer, on_moved_map(samples_of(name, 4), T), metres=0.01, degrees=0.2)


def test_a_utm_map_in_float32_says_why_it_is_unsure():
    T = transform(shift_m=UTM_M)
    localizer = Localizer(moved(T, map_of("apartment")).astype(np.float32))
    assert localizer.constants["rounding"].value == 0.5
    results = assert_never_confidently_wrong(localizer, on_moved_map(samples_of("apartment", 6), T))
    assert all(result.status != Status.CONFIDENT for result in results)  # the map itself may be 0.25 m off on each axis
    assert all("32-bit floats" in result.reason and "0.5 m" in result.reason for result in results)


def test_a_map_near_zero_in_float32_is_not_blamed():
    result = Localizer(map_of("room_l").astype(np.float32)).locate(samples_of("apartment", 4)[0].scan)
    assert result.status != Status.CONFIDENT
    assert "32-bit" not in result.reason


@pytest.mark.parametrize("name", ["room_tiny", "room_l", "apartment", "office", "warehouse_small"])
def test_a_closed_building_has_no_unmapped_ground(name):
    assert localizer_of(name).constants["unmapped_share"].value < 0.02


@pytest.mark.parametrize("wall_area_m2", [0.0, 1e-3, 1e6])
def test_some_heading_is_left_whatever_walls_the_map_has(wall_area_m2):
    normals = np.repeat(np.eye(3)[:2], 200, axis=0)
    for mapped in (np.full(BINS, wall_area_m2), wall_area_m2 * np.eye(BINS)[17]):
        assert heading_merit(normals, 1.0, mapped).max() > 0


def test_a_scan_with_far_more_wall_than_the_whole_map_is_no_match():
    assert localizer_of("room_tiny").locate(samples_of("office", 4)[0].scan).status == Status.NO_MATCH


def in_world(name, points):
    return moved(np.linalg.inv(build_world(name).T_map_world), points)


@pytest.mark.parametrize("thin_side", [-1, 1])
def test_of_twin_rooms_the_one_that_is_mapped_ten_times_more_thinly_stays_a_rival(thin_side):
    points, samples = map_of("twin_rooms"), samples_of("twin_rooms", 12)
    along_m = in_world("twin_rooms", points)[:, 0]
    middle_m = (along_m.min() + along_m.max()) / 2
    localizer = Localizer(points[(thin_side * (along_m - middle_m) < 0) | (np.arange(len(points)) % 10 == 0)])
    for sample in samples:
        result = localizer.locate(sample.scan)
        assert result.status == Status.AMBIGUOUS, result.reason
        assert any(is_near(each.T_map_base, sample.T_map_base) for each in result.hypotheses)


@pytest.mark.parametrize("gap", ["thin_part", "missing_part", "stations"])
@pytest.mark.parametrize("name", ["hotel", "apartment"])
def test_a_map_with_gaps_is_never_confidently_wrong(name, gap):
    localizer = Localizer(Simulation(build_world(name), conditions=[gap]).map_points())
    assert_never_confidently_wrong(localizer, samples_of(name, 8))


def test_the_reason_counts_the_rivals_that_are_listed_and_the_figures_add_up():
    counted = 0
    for name in ("twin_rooms", "hotel"):
        for sample in samples_of(name, 4, "narrow"):
            result = localizer_of(name).locate(sample.scan)
            for count in re.findall(r"(\d+) other pose", result.reason):
                assert int(count) == len(result.hypotheses) - 1
                counted += 1
            total = sum(each.probability for each in result.hypotheses) + result.evidence.elsewhere_probability
            assert total == pytest.approx(1, abs=0.005)
            assert sum(astuple(result.evidence)[:4]) == pytest.approx(1)
            assert f"{result.evidence.on_map:.0%} of the returns" in result.reason
    assert counted >= 4
