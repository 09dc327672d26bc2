"""A hint breaks ties and checks a pose. It never bends an answer."""

import numpy as np
import pytest
from places import built, is_near, localizer_in, localizer_of, map_of, on_moved_map, samples_in, samples_of, transform

from solver import Localizer, Prior, SolverError, Status, Tolerance
from solver.geometry import moved
from solver.result import Trace

PLACE = "warehouse_small"


def heading_deg(T):
    return np.degrees(np.arctan2(T[1, 0], T[0, 0]))


def assert_confident_of(result, sample):
    assert result.status == Status.CONFIDENT, result.reason
    assert is_near(result.T_map_base, sample.T_map_base, 0.01, 0.2)


@pytest.mark.parametrize("axes", [2, 3])
def test_a_position_breaks_the_tie_of_twin_rooms(axes):
    localizer = localizer_of("twin_rooms")
    for sample in samples_of("twin_rooms", 4):
        assert localizer.locate(sample.scan).status == Status.AMBIGUOUS
        near = sample.T_map_base[:3, 3] + (1.5, -1, 0.3)
        assert_confident_of(localizer.locate(sample.scan, Prior(near[:axes], 3)), sample)


def test_a_heading_breaks_the_tie_of_a_symmetric_room():
    world = built(lambda b: b.hall(7, 4.5, 2.6), 200)
    localizer = localizer_in(world)
    for sample in samples_in(world, 4):
        near, facing_deg = sample.T_map_base[:2, 3], heading_deg(sample.T_map_base)
        assert localizer.locate(sample.scan, Prior(near, 20)).status == Status.AMBIGUOUS
        assert_confident_of(localizer.locate(sample.scan, Prior(near, 20, facing_deg + 25 - 360)), sample)


def test_only_the_hints_surroundings_are_searched():
    sample, trace = samples_of("street", 4)[0], Trace()
    near = sample.T_map_base[:2, 3] + (2, 0)
    assert_confident_of(localizer_of("street").locate(sample.scan, Prior(near, 3), trace=trace), sample)
    assert np.linalg.norm(trace.proposed[:, :2, 3] - near, axis=1).max() < 10


def test_a_hint_is_for_the_base_and_in_the_maps_own_frame():
    T = transform((-90, 0, 0), (512_345, 312, -5_412_345))
    localizer = Localizer(moved(T, map_of("apartment")))
    for sample in on_moved_map(samples_of("apartment", 3, "beams16"), T):
        assert_confident_of(localizer.locate(sample.scan, Prior(sample.T_map_base[:3, 3], 0.1)), sample)


WRONG_HINTS = {
    "just beside": lambda T: Prior(T[:2, 3] + (1.6, 0), 1),
    "another aisle": lambda T: Prior(T[:2, 3] + 8 * towards_the_middle(T), 2),
    "off the map": lambda T: Prior(T[:2, 3] + 1000, 5),
    "facing away": lambda T: Prior(T[:2, 3], 2, heading_deg(T) + 90),
    "another height": lambda T: Prior(T[:3, 3] + (0, 0, 2.5), 1),
}


def towards_the_middle(T):
    way = map_of(PLACE)[::100, :2].mean(axis=0) - T[:2, 3]
    return way / np.linalg.norm(way)


@pytest.mark.parametrize("kind", WRONG_HINTS)
def test_a_wrong_hint_is_no_match(kind):
    for sample in samples_of(PLACE, 4):
        result = localizer_of(PLACE).locate(sample.scan, WRONG_HINTS[kind](sample.T_map_base))
        assert result.status == Status.NO_MATCH, result.reason


def test_the_answer_is_not_bent_to_a_hint_that_just_misses():
    for sample in samples_of(PLACE, 4):
        result = localizer_of(PLACE).locate(sample.scan, WRONG_HINTS["just beside"](sample.T_map_base))
        assert is_near(result.T_map_base, sample.T_map_base, 0.005, 0.1)
        assert "hint" in result.reason


def test_a_tight_prior_checks_a_pose_with_a_status_and_a_covariance():
    for sample in samples_of(PLACE, 4):
        result = localizer_of(PLACE).locate(
            sample.scan, Prior.at(sample.T_map_base @ transform((0, 0, 3), (0.3, 0, 0)))
        )
        assert_confident_of(result, sample)
        assert 0 < np.sqrt(result.covariance.diagonal()).max() < 0.02


@pytest.mark.parametrize(
    "T_true_given",
    [transform(shift_m=(1000, 0, 0)), transform(shift_m=(1.5, 0, 0)), transform((0, 0, 120)), np.full((4, 4), np.nan)],
    ids=["1 km off", "1.5 m off", "turned", "NaN"],
)
def test_refine_refuses_a_pose_that_is_not_nearly_right(T_true_given):
    for sample in samples_of(PLACE, 4):
        with pytest.raises(SolverError, match=r"hint|pose"):
            localizer_of(PLACE).refine(sample.scan, sample.T_map_base @ T_true_given)


@pytest.mark.parametrize(
    "arguments",
    [((0,), 1), ((0, np.nan), 1), ((0, 0), 0), ((0, 0), np.inf), ((0, 0), 1, np.nan), ((0, 0), 1, 0, -5)],
    ids=str,
)
def test_a_prior_that_means_nothing_is_refused(arguments):
    with pytest.raises(SolverError, match="prior"):
        Prior(*arguments)


@pytest.mark.parametrize("tolerance", [Tolerance(1e-5, 5), Tolerance(0.5, 1e-5)], ids=["position", "angle"])
def test_a_tolerance_finer_than_the_pose_is_known_is_not_met(tolerance):
    sample = samples_of(PLACE, 4)[0]
    result = localizer_of(PLACE).locate(sample.scan, tolerance=tolerance)
    assert result.status == Status.AMBIGUOUS
    assert is_near(result.T_map_base, sample.T_map_base, 0.005, 0.1)
    assert_confident_of(localizer_of(PLACE).locate(sample.scan, tolerance=Tolerance(0.05, 0.5)), sample)


def test_twins_within_the_tolerance_of_each_other_are_one_answer():
    for sample in samples_of("twin_rooms", 4):
        result = localizer_of("twin_rooms").locate(sample.scan, tolerance=Tolerance(25, 5))
        assert result.status == Status.CONFIDENT, result.reason
        assert is_near(result.T_map_base, sample.T_map_base, metres=25)
