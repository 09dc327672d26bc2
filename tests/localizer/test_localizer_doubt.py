"""Where the data cannot tell, the answer says so."""

from dataclasses import replace

import numpy as np
import pytest
from places import (
    T_MAP_WORLD,
    assert_found,
    assert_never_confidently_wrong,
    built,
    is_near,
    localizer_in,
    localizer_of,
    samples_in,
    samples_of,
    standing_within,
    transform,
)

from solver import Localizer
from solver.geometry import moved
from solver.lab.simulate import Sample, Simulation, build_world
from solver.lab.simulate.builder import CONCRETE, PLASTER, STEEL, WHITE
from solver.lab.simulate.places import props
from solver.lab.simulate.rays import RayCaster
from solver.lab.simulate.world import Role
from solver.result import Status


def test_a_symmetric_room_is_ambiguous_and_lists_the_rival():
    world = built(lambda b: b.hall(7, 4.5, 2.6), 400)
    localizer = localizer_in(world)
    half_turn = T_MAP_WORLD @ transform((0, 0, 180), (7, 4.5, 0)) @ np.linalg.inv(T_MAP_WORLD)
    for sample in samples_in(world, 10):
        result = localizer.locate(sample.scan)
        assert result.status == Status.AMBIGUOUS
        assert "1 other pose" in result.reason
        assert [each.probability for each in result.hypotheses] == pytest.approx([0.5, 0.5], abs=0.2)
        for T in (sample.T_map_base, half_turn @ sample.T_map_base):
            assert any(is_near(each.T_map_base, T, 0.03, 0.3) for each in result.hypotheses)


@pytest.mark.parametrize(
    ("mapped", "scanned"),
    [("apartment", "lab"), ("office", "apartment"), ("warehouse_small", "garage"), ("street", "room_l")],
)
def test_a_scan_from_another_building_is_no_match(mapped, scanned):
    for sample in samples_of(scanned, 4):
        result = localizer_of(mapped).locate(sample.scan)
        assert result.status == Status.NO_MATCH, result.reason
        assert result.evidence.elsewhere_probability > 0.5


@pytest.mark.parametrize("name", ["room_l", "warehouse_small"])
def test_a_scan_from_another_building_of_the_same_kind_is_never_confident(name):
    for sample in samples_of(name, 4, seed=2):
        assert localizer_of(name).locate(sample.scan).status != Status.CONFIDENT


def test_bare_floor_is_not_confident():
    ground = built(lambda b: b.level((0, 0), (60, 60), 0, CONCRETE, Role.GROUND), 50)
    bare = localizer_in(ground)
    for sample in samples_of("warehouse_small", 2):
        floor = sample.scan.points[np.abs(sample.scan.points[:, 2] + 1) < 0.02]
        for localizer in (bare, localizer_of("warehouse_small"), localizer_of("street")):
            assert localizer.locate(replace(sample.scan, points=floor)).status != Status.CONFIDENT


@pytest.mark.parametrize("name", ["apartment", "warehouse_small"])
def test_a_planar_lidar_is_never_confidently_wrong(name):
    world, angles = build_world(name), np.linspace(0, 2 * np.pi, 1440)
    caster, beams, samples = RayCaster(world.unpainted()), np.c_[np.cos(angles), np.sin(angles), 0 * angles], []
    for sample in samples_of(name, 8):
        T = np.linalg.inv(world.T_map_world) @ sample.T_map_base
        ranges_m = caster.cast(T[:3, 3], beams @ T[:3, :3].T).distances + np.random.default_rng(0).normal(0, 0.02, 1440)
        samples.append(Sample(beams * ranges_m[:, None], sample.T_map_base))
    assert_never_confidently_wrong(localizer_of(name), samples)


def ring(b):
    """Four corridors that are the same after a half turn, but for a shallow cabinet in each."""
    length, width, wide = 90.0, 40.0, 2.4
    for x, y, yaw_deg, run, cabinet_x in [
        (0, 0, 0, length, 38),
        (length, 0, 90, width, 12),
        (length, width, 180, length, 55),
        (0, width, 270, width, 26),
    ]:
        with b.at(x, y, yaw_deg):
            b.level((0, 0), (run - wide, wide), 0, CONCRETE, Role.GROUND)
            b.level((0, 0), (run - wide, wide), 2.7, WHITE)
            b.fence([(0, 0), (run, 0)], 0, 2.7, PLASTER)
            b.fence([(wide, wide), (run - wide, wide)], 0, 2.7, PLASTER)
            b.box((cabinet_x, 0.2, 0), (0.8, 0.4, 1.8), STEEL)


def test_a_ring_corridor_is_not_answered_with_its_mirror_image():
    world = built(ring, 200)
    localizer = localizer_in(world)
    assert_found(localizer, samples_in(standing_within(world, (25, 0), (65, 2.4)), 8), metres=0.05, confident=False)
    assert_never_confidently_wrong(localizer, samples_in(world, 10))


def corridor_with_pilasters(b):
    """The same after a half turn."""
    b.hall(70, 3, 3)
    for x, y in [(x, 0.1) for x in range(5, 36, 6)] + [(x, 2.9) for x in range(35, 66, 6)]:
        b.box((x, y, 0), (0.4, 0.2, 3), CONCRETE)


def test_a_twin_on_a_cells_border_is_not_lost_in_a_long_corridor():
    world = built(corridor_with_pilasters, 250)
    localizer, simulation = localizer_in(world), Simulation(world)
    for index in (6, 40, 110):
        result = localizer.locate(simulation.sample(index, camera=False).scan)
        assert (result.status, len(result.hypotheses)) == (Status.AMBIGUOUS, 2)


def garage(b, gone=(), people=0):
    """The same after a half turn, but for the cars that have gone."""
    b.hall(32, 20, 2.7)
    for side, (x, y, yaw_deg) in enumerate([(0, 0, 0), (32, 20, 180)]):
        with b.at(x, y, yaw_deg):
            for column_x in (4, 12, 20, 28):
                b.box((column_x, 5.2, 0), (0.45, 0.6, 2.7), CONCRETE)
            for bay in (0, 1, 3, 5, 6, 9):
                if (side, bay) not in gone:
                    b.box((2.7 + 2.7 * bay, 2.6, 0.2), (1.8, 4.4, 0.7), STEEL)
                    b.box((2.7 + 2.7 * bay, 2.4, 0.9), (1.6, 2.4, 0.6), STEEL)
    for _ in range(people):
        with b.at(b.between(6, 26), b.between(5.5, 14.5)):
            props.person(b)


@pytest.mark.parametrize("gone_when_mapped", [[], [(1, 3)]], ids=["symmetric map", "the twin bay was empty"])
def test_a_symmetric_garage_with_a_car_gone_and_people_near_is_never_confidently_wrong(gone_when_mapped):
    localizer = localizer_in(built(lambda b: garage(b, gone_when_mapped), 120))
    today = built(lambda b: garage(b, [*gone_when_mapped, (0, 3)], people=8), 120)
    samples = samples_in(standing_within(today, (6, 6), (26, 14)), 10)
    for result, sample in zip(assert_never_confidently_wrong(localizer, samples), samples, strict=True):
        assert any(is_near(each.T_map_base, sample.T_map_base) for each in result.hypotheses)


def hall_with_ducts(b):
    """Every seed has the same walls and crates, and other ducts under the roof."""
    b.hall(30, 18, 7)
    for x, y in [(4, 3), (11, 14), (19, 4), (26, 9), (27, 15)]:
        b.box((x, y, 0), (2.5, 1.5, 2.4), STEEL)
    for _ in range(4):
        b.box((b.between(4, 26), b.between(3, 15), 5.2), (1.4, 0.9, 0.5), STEEL)


def test_a_twin_building_with_other_things_overhead_is_not_confident_and_says_why():
    localizer = localizer_in(built(hall_with_ducts, 100))
    assert_found(localizer, samples_in(built(hall_with_ducts, 100), 6, "changed"))
    results = [localizer.locate(sample.scan) for sample in samples_in(built(hall_with_ducts, 100, seed=2), 6)]
    assert [result.status for result in results if result.status == Status.CONFIDENT] == []
    assert all("that the map does not show" in result.reason for result in results)


def test_restocked_racks_and_dust_are_not_taken_for_a_twin_building():
    for condition in ("changed", "noisy"):
        assert_found(localizer_of("warehouse_small"), samples_of("warehouse_small", 4, condition), metres=0.01)


def bare_road(b, people=0):
    b.level((0, -6), (240, 6), 0, CONCRETE, Role.GROUND)
    for y in (-4.5, 4.5):
        for x in b.stations(0, 240, 12, 35):
            b.box((x, y, 0), (0.15, 0.15, 1.5), WHITE)
    for angle in np.linspace(0, 2 * np.pi, people, endpoint=False):
        with b.at(120 + 3.5 * np.cos(angle), 2.5 * np.sin(angle)):
            props.person(b)


def test_a_crowd_around_the_robot_does_not_drown_the_posts_of_a_bare_road():
    today = standing_within(built(lambda b: bare_road(b, people=7), 200), (119, -0.5), (121, 0.5))
    localizer, samples = localizer_in(built(bare_road, 200)), samples_in(today, 4)
    assert_found(localizer, samples, metres=0.05, confident=False)
    assert [localizer.locate(sample.scan).status for sample in samples].count(Status.CONFIDENT) >= 3


def test_holes_in_a_roads_surface_do_not_outvote_its_posts():
    world = built(bare_road, 200)
    points = Simulation(world).map_points()
    x, _, z = moved(np.linalg.inv(T_MAP_WORLD), points).T
    localizer = Localizer(points[(z > 0.02) | (x % 6 > 1) | (np.abs(x - 120) > 30)])
    assert_found(localizer, samples_in(standing_within(world, (105, -3), (135, 3)), 6), metres=0.05, confident=False)


def furnished_room(b):
    b.hall(6, 5, 2.7)
    for _ in range(3):
        b.box((b.between(0.6, 5.4), b.between(0.6, 4.4), 0), (0.8, 0.6, b.between(0.5, 1.9)), STEEL)


def test_a_symmetric_room_with_all_its_furniture_moved_is_never_confidently_wrong():
    localizer = localizer_in(built(furnished_room, 400))
    for seed in range(2, 10):
        assert_never_confidently_wrong(localizer, samples_in(built(furnished_room, 400, seed), 4))


def test_a_room_that_the_survey_barely_saw_is_not_taken_for_a_well_mapped_one():
    simulation = Simulation(build_world("apartment"), conditions=["surveyed"])
    samples = [simulation.sample(index, camera=False) for index in range(12)]
    assert_never_confidently_wrong(Localizer(simulation.map_points()), samples)
