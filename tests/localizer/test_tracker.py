"""`Tracker`, on simulated drives."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from drives import drive_of, errors_m, follow, halls, past_the_partition, story, without
from places import is_near, localizer_of, outcome, transform

from solver import Prior, Status, Tolerance, Tracker
from solver.errors import ScanError

PLACE = "warehouse_small"


def usual_drive(name=PLACE):
    return drive_of(name, 40, parked_s=0.2)


@pytest.mark.parametrize(
    "withheld",
    [(), ("T_odom_base",), ("T_odom_base", "gravity_in_base", "stamp_s")],
    ids=["with odometry", "without odometry", "with points and times alone"],
)
@pytest.mark.parametrize("name", ["apartment", PLACE, "street"])
def test_it_finds_itself_and_follows(name, withheld):
    samples = without(usual_drive(name), *withheld)
    results = follow(Tracker(localizer_of(name)), samples)
    assert story(results)[3:] == "c" * 37
    assert np.median(errors_m(results, samples)) < (0.03 if withheld else 0.02)


def test_sweeps_without_times_are_followed_to_within_their_own_motion():
    samples = without(usual_drive(), "times_s")
    results = follow(Tracker(localizer_of(PLACE)), samples)
    assert story(results).count("c") >= 0.97 * len(samples)
    assert errors_m(results, samples).max() < 0.15


def test_it_gathers_evidence_until_one_place_is_left():
    samples = past_the_partition(0.5)
    results = follow(Tracker(halls()), samples)
    assert story(results)[:6] + story(results)[-4:] == "aaaaaacccc"
    assert [each.probability for each in results[5].hypotheses] == pytest.approx([0.5, 0.5], abs=0.2)


def test_it_stays_sure_where_one_sweep_alone_could_not_tell():
    back = past_the_partition(0.5)[::-1]
    samples = [replace(each, scan=replace(each.scan, stamp_s=-each.scan.stamp_s)) for each in back]
    assert halls().locate(samples[-1].scan).status == Status.AMBIGUOUS
    assert set(story(follow(Tracker(halls()), samples))[3:]) == {"c"}


@pytest.mark.parametrize("route", [0, 3])
@pytest.mark.parametrize("withheld", [(), ("times_s",), ("times_s", "T_odom_base")], ids=str)
def test_twin_rooms_stay_ambiguous_however_far_the_robot_drives(withheld, route):
    samples = without(drive_of("twin_rooms", 40, index=route, parked_s=0.2), *withheld)
    assert set(story(follow(Tracker(localizer_of("twin_rooms")), samples))) == {"a"}


def test_a_prior_breaks_the_tie_for_the_whole_drive_and_a_reset_forgets_it():
    samples = usual_drive("twin_rooms")
    tracker = Tracker(localizer_of("twin_rooms"), Prior(samples[0].T_map_base[:2, 3] + 1, 3))
    assert set(story(follow(tracker, samples))[3:]) == {"c"}
    tracker.reset()
    assert story(follow(tracker, samples[:3])) == "aaa"


def test_a_prior_that_just_misses_does_not_bend_the_pose():
    sample = usual_drive()[0]
    result = Tracker(localizer_of(PLACE), Prior(sample.T_map_base[:2, 3] + (1.6, 0), 1)).update(sample.scan)
    assert is_near(result.T_map_base, sample.T_map_base, 0.03, 0.3)


def test_a_tolerance_finer_than_the_pose_is_known_is_not_met():
    tracker = Tracker(localizer_of(PLACE), tolerance=Tolerance(1e-4, 5))
    assert set(story(follow(tracker, usual_drive()[:5]))) == {"a"}


@pytest.mark.parametrize("withheld", [(), ("T_odom_base",)], ids=["with odometry", "without odometry"])
@pytest.mark.parametrize("name", ["apartment", "office", PLACE])
def test_carried_off_it_is_never_confident_of_the_old_place_and_finds_itself_again(name, withheld):
    samples = without(drive_of(name, 30, parked_s=0.2, carried_off=True), *withheld)
    assert not is_near(samples[14].T_map_base, samples[15].T_map_base, 3, 180)
    told = story(follow(Tracker(localizer_of(name)), samples))
    assert told[10:15] + told[25:] == "c" * 10


@pytest.mark.parametrize("conditions", [(), ("noisy",), ("changed",)], ids=str)
def test_a_parked_robot_gains_no_certainty(conditions):
    """Neither each sweep's own noise nor the same thing seen again may add up to evidence."""
    first, *later = follow(Tracker(localizer_of("twin_rooms")), drive_of("twin_rooms", 30, *conditions, parked_s=10))
    assert "c" not in story([first, *later])
    assert max(result.hypotheses[0].probability for result in later) < first.hypotheses[0].probability + 0.01


def test_off_the_map_it_says_no_match_and_goes_by_odometry_with_a_growing_covariance():
    samples, abroad = list(usual_drive()), usual_drive("street")
    for index in range(15, 28):
        seen = {"points": abroad[index].scan.points, "times_s": abroad[index].scan.times_s}
        samples[index] = replace(samples[index], scan=replace(samples[index].scan, **seen))
    results = follow(Tracker(localizer_of(PLACE)), samples)
    assert story(results)[14:28] + story(results)[-5:] == "c" + "n" * 13 + "c" * 5
    assert (np.diff([np.trace(result.covariance) for result in results[14:28]]) > 0).all()
    assert not is_near(samples[14].T_map_base, samples[27].T_map_base, 0.3, 10)
    assert errors_m(results, samples)[15:28].max() < 0.1


def test_a_drive_through_another_place_is_never_confident():
    tracker = Tracker(localizer_of("apartment"))
    told = story([tracker.update(sample.scan) for sample in usual_drive()[:20]])
    assert set(told) == {"n"}


BAD_ODOMETRY = {
    "in feet": lambda T, _: transform(shift_m=2.28 * T[:3, 3]) @ T,
    "backwards": lambda T, _: transform(shift_m=-2 * T[:3, 3]) @ T,
    "jumping": lambda T, index: T @ transform((0, 0, 20 * (index % 2)), (index % 3, 0, 0)),
}


def with_odometry(samples, spoil):
    scans = [replace(each.scan, T_odom_base=spoil(each.scan.T_odom_base, index)) for index, each in enumerate(samples)]
    return [replace(sample, scan=scan) for sample, scan in zip(samples, scans, strict=True)]


@pytest.mark.parametrize("kind", BAD_ODOMETRY)
def test_odometry_that_contradicts_the_lidar_is_set_aside(kind):
    tracker, samples = Tracker(localizer_of(PLACE)), with_odometry(usual_drive(), BAD_ODOMETRY[kind])
    results = follow(tracker, samples)
    assert not tracker.trusts_odometry
    assert story(results)[-15:] == "c" * 15
    assert errors_m(results, samples)[-15:].max() < 0.05


@pytest.mark.parametrize(
    "spoil",
    [
        lambda T, _: T,
        lambda T, index: T * np.nan if index % 7 == 3 else T,
        lambda T, index: transform((0, 0, 90), (500, 0, 0)) @ T if index > 20 else T,
    ],
    ids=["sound", "sometimes NaN", "restarted once"],
)
def test_odometry_that_is_mostly_good_stays_trusted(spoil):
    tracker = Tracker(localizer_of(PLACE))
    assert story(follow(tracker, with_odometry(usual_drive(), spoil)))[3:].count("c") >= 36
    assert tracker.trusts_odometry


UNUSABLE = {
    "empty": {"points": np.empty((0, 3)), "times_s": None},
    "late": {"stamp_s": 0.05},
    "stamped NaN": {"stamp_s": np.nan},
    "badly mounted": {"T_base_lidar": np.zeros((4, 4))},
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_a_sweep_that_cannot_be_used_is_refused_and_changes_nothing(kind):
    samples, plain, troubled = usual_drive()[:12], Tracker(localizer_of(PLACE)), Tracker(localizer_of(PLACE))
    follow(troubled, samples[:8])
    with pytest.raises(ScanError):
        troubled.update(replace(samples[8].scan, **UNUSABLE[kind]))
    assert list(map(outcome, follow(troubled, samples[8:]))) == list(map(outcome, follow(plain, samples)[8:]))


@pytest.mark.parametrize("name", [PLACE, "twin_rooms"], ids=["sure", "with a rival"])
def test_memory_does_not_grow_with_the_drive(name):
    samples, tracker = without(usual_drive(name)[:20], "stamp_s"), Tracker(localizer_of(name))
    held_bytes = []
    for _ in range(4):
        for sample in samples + samples[::-1]:
            tracker.update(sample.scan)
        held_bytes.append(len(pickle.dumps(tracker)))
    assert held_bytes[-1] - held_bytes[0] < 2000
