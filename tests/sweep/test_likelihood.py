"""What the likelihood of a pose may depend on, and what it may not."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from places import T_MAP_WORLD, built, error_of, localizer_of, samples_in, samples_of, standing_within, transform
from properties import seeds

from solver import Localizer
from solver.geometry import moved
from solver.lab.simulate import Simulation
from solver.lab.simulate.builder import CARDBOARD, PLASTER, STEEL
from solver.loss import FINE
from solver.result import Status
from solver.sweep.alignment.matching import Noise
from solver.sweep.evidence import things
from solver.sweep.evidence.beams import Beams
from solver.sweep.evidence.decision import Odds, rank, status_of
from solver.sweep.evidence.likelihood import Support, assess, log_foreign, log_likelihood
from solver.sweep.scans.levelled import checked, level

CONTRADICTIONS = [things.COME, things.BYSTANDERS, things.GONE, things.NEAR_MISSES, things.HIDDEN, things.SPECKS]


def nats(localizer, sample, *T_other_true):
    """The log-likelihood of the truth, and of the truth under each of these motions of the map's frame."""
    place = localizer.place
    scan = level(checked(sample.scan), place.voxel_m)
    poses = np.array([np.eye(4), *T_other_true]) @ sample.T_map_base @ np.linalg.inv(scan.T_level_base)
    poses[:, :3, 3] -= place.origin
    return assess(place, Beams.of(scan, 1500), poses, Noise(0.02, 0.005), scan.heights_m[0]).log_likelihood


def in_world(turn_deg=0, shift_m=(0, 0, 0)):
    return T_MAP_WORLD @ transform((0, 0, turn_deg), shift_m) @ np.linalg.inv(T_MAP_WORLD)


def three_rooms(b):
    """Built alike. The second has a cabinet more than the first, and the third has other furniture altogether."""
    cabinets = [[(1, 4.5), (6, 0.5)], [(1, 4.5), (6, 0.5), (3.5, 4.5)], [(0.7, 1.5), (2.5, 0.5), (5, 4.5), (6.3, 3.5)]]
    for room, feet in enumerate(cabinets):
        with b.at(10 * room, 0):
            b.hall(7, 5, 2.6)
            b.box((0.3, 0.3, 0), (0.6, 0.6, 2.6), PLASTER)
            for x, y in feet:
                b.box((x, y, 0), (1.2, 0.7, 1.9), STEEL)


@cache
def rooms():
    """The map, how far along the row each of its points is, and samples from the first room."""
    world = built(three_rooms, 400)
    points = Simulation(world).map_points()
    samples = samples_in(standing_within(world, (2, 1.5), (5, 3.3)), 3)
    return points, moved(np.linalg.inv(T_MAP_WORLD), points)[:, 0], samples


def thinned(points, share):
    return points[np.random.default_rng(0).random(len(points)) < share]


OTHER_ROOMS = in_world(shift_m=(10, 0, 0)), in_world(shift_m=(20, 0, 0))


@pytest.mark.parametrize("share", [1, 0.3, 0.1])
def test_thinning_the_map_changes_no_ranking(share):
    points, _, samples = rooms()
    localizer = Localizer(thinned(points, share))
    for sample in samples:
        own, alike, unlike, in_a_wall = nats(localizer, sample, *OTHER_ROOMS, in_world(shift_m=(1.6, 1.2, 0)))
        assert own > alike > unlike > in_a_wall


def test_a_pose_gains_nothing_by_standing_where_the_map_is_denser():
    points, along_m, samples = rooms()
    localizer = Localizer(thinned(points, np.where(along_m < 8.5, 0.1, 1)))
    for sample in samples:
        own, *others = nats(localizer, sample, *OTHER_ROOMS)
        assert own > max(others)


@pytest.mark.parametrize("mapped_m", [5, 3.5, 2, 0])
def test_a_pose_gains_nothing_by_hiding_in_unmapped_space(mapped_m):
    """The part of the second room that would contradict the scan is cut away, with more and more of the rest."""
    points, along_m, samples = rooms()
    across_m = moved(np.linalg.inv(T_MAP_WORLD), points)[:, 1]
    localizer = Localizer(points[(np.abs(along_m - 13.5) > 5) | (across_m < 0.8 * mapped_m - 0.1)])
    for sample in samples:
        own, hiding = nats(localizer, sample, OTHER_ROOMS[0])
        assert own > hiding


def test_a_pose_in_the_void_loses_even_to_one_that_a_cabinet_contradicts():
    points, _, samples = rooms()
    localizer = Localizer(points)
    for sample in samples:
        _, contradicted, in_the_void = nats(localizer, sample, OTHER_ROOMS[0], in_world(shift_m=(0, 40, 0)))
        assert contradicted > in_the_void


def stacked_boxes(b):
    """Closed boxes, each as large as the gap in which the robot stands."""
    b.hall(16, 12, 5)
    for column, row, tier in np.ndindex(5, 4, 2):
        if (column, row) != (2, 1):
            b.box((3 + 2.5 * column, 2 + 2.5 * row, 2.2 * tier), (2.4, 2.4, 2.2), CARDBOARD)


def test_a_pose_inside_a_closed_box_does_not_push_the_truth_off_the_list():
    world = built(stacked_boxes, 150)
    localizer = Localizer(Simulation(world).map_points())
    for sample in samples_in(standing_within(world, (7.4, 3.9), (8.6, 5.1)), 6):
        own, *inside = nats(localizer, sample, in_world(shift_m=(2.5, 0, 0)), in_world(shift_m=(0, 2.5, 0)))
        assert own > max(inside)
        # Neither floor nor roof is in view, so the height is open.
        errors = [error_of(each.T_map_base, sample.T_map_base) for each in localizer.locate(sample.scan).hypotheses]
        assert np.linalg.norm(np.delete(errors, 2, axis=1), axis=1).min() < 0.1


def test_a_poses_likelihood_does_not_depend_on_the_order_of_its_rivals():
    localizer, sample = localizer_of("room_l"), samples_of("room_l", 4)[0]
    rivals = [transform(shift_m=(x, 1, 0)) for x in (-2, 0.5, 3)]
    assert nats(localizer, sample, *rivals)[1:] == pytest.approx(nats(localizer, sample, *rivals[::-1])[:0:-1])


def random_tally(rng):
    tally = np.zeros(things.SPECKS + 1)
    tally[CONTRADICTIONS] = [rng.exponential(20) * (rng.random() < 0.6) for _ in CONTRADICTIONS]
    tally[things.STANDING] = tally[things.HIDDEN] + rng.integers(60, 3000)
    tally[things.BEAMS] = tally[things.STANDING] + rng.integers(3000)
    tally[things.THIN] = rng.integers(100)
    tally[things.EXCUSED] = rng.random() * tally[things.GONE]
    return tally


@given(seeds, st.floats(0.5, 50))
def test_more_contradictions_lower_the_likelihood_and_never_count_against_another_place(seed, more):
    tally, support = random_tally(np.random.default_rng(seed)), Support(rare=10.0, shapes=30.0)
    worse = tally + more * np.eye(len(tally))[CONTRADICTIONS]
    assert (log_likelihood(worse) < log_likelihood(tally[None])).all()
    assert min(log_foreign(each, support) for each in worse) >= log_foreign(tally, support)


@given(seeds)
def test_no_pose_is_likelier_than_one_that_nothing_contradicts(seed):
    tallies = np.array([random_tally(np.random.default_rng(seed))] * 2)
    tallies[1, [*CONTRADICTIONS, things.EXCUSED]] = 0
    contradicted, clean = log_likelihood(tallies)
    assert contradicted <= clean == 0


@given(seeds, st.integers(1, 40), st.floats(-20, 5), st.booleans())
def test_the_odds_become_probabilities_and_a_cut_among_ties_is_never_confident(seed, count, elsewhere, complete):
    rng = np.random.default_rng(seed)
    poses = np.array([transform(shift_m=(3 * place, 0, 0)) for place in range(count)])
    log_odds = np.append(0, -np.sort(rng.exponential(rng.choice([1, 50]), count - 1)))
    odds = Odds(poses, log_odds, elsewhere, -50.0, complete, np.array([1.0, 0, 0, 0]), 0.0)
    listed, probabilities, evidence = rank(odds)
    status, reason = status_of(odds, probabilities, evidence, 1e-8 * np.eye(6), FINE)
    assert 0.99 < probabilities.sum() + evidence.elsewhere_probability < 1 + 1e-9
    assert probabilities / probabilities[0] == pytest.approx(np.exp(log_odds[listed]))
    assert evidence.ties_cut == (not complete)
    assert (status == Status.CONFIDENT) == (complete and probabilities[0] >= 0.99)
    assert complete or f" {len(listed) - 1} other pose" in reason
