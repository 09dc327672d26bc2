"""Places that pull a pose aside, and whether the covariance is honest about what is left."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from places import (
    T_MAP_WORLD,
    assert_found,
    built,
    error_of,
    localizer_in,
    localizer_of,
    samples_in,
    samples_of,
    standing_within,
)
from scipy.stats import chi2

from solver import Localizer
from solver.lab.simulate import Simulation, build_world
from solver.lab.simulate.builder import ASPHALT, PLASTER, STEEL, WHITE
from solver.lab.simulate.world import Role


@pytest.mark.parametrize("thickness_m", [0.06, 0.12])
@pytest.mark.parametrize("points_per_m2", [100, 400])
def test_a_thin_wall_does_not_pull_the_pose_to_its_far_side(thickness_m, points_per_m2):
    def divided(b):
        """Only the wall fixes x: the ends are open, and the pilaster is on the wall."""
        for z, role in ((0, Role.GROUND), (2.7, Role.SHEET)):
            b.level((0, 0), (20, 6), z, WHITE, role)
        for y in (0, 6):
            b.fence([(0, y), (20, y)], 0, 2.7, PLASTER)
        b.box((12, 3, 0), (thickness_m, 6, 2.7), PLASTER)
        b.box((11.5, 0.4, 0), (1.0, 0.8, 1.2), STEEL)

    world = built(divided, points_per_m2)
    samples = samples_in(standing_within(world, (5, 1), (11, 5)), 5)
    assert_found(localizer_in(world), samples, metres=0.01, confident=False)  # a like room may lie past either end


def test_a_road_with_only_thin_posts_is_localized_to_two_centimetres():
    def road(b):
        b.level((0, -8), (160, 8), 0, ASPHALT, Role.GROUND)
        for y in (-4.5, 4.5):
            for x in b.stations(0, 160, 7, 19):
                b.box((x, y, 0), (0.12, 0.12, 3.0), WHITE)

    world = built(road, 150)
    assert_found(localizer_in(world), samples_in(standing_within(world, (40, -3), (120, 3)), 6), metres=0.02)


def test_a_sloped_floor_is_not_taken_for_a_tilted_map():
    localizer = localizer_of("sloped_floor")
    assert localizer.constants["tilt"].value < 0.2
    assert_found(localizer, samples_of("sloped_floor", 4))


def test_the_covariance_is_widest_along_a_corridor():
    world = built(lambda b: (b.hall(200, 2.5, 2.7), b.box((100, 0.1, 1), (0.5, 0.2, 0.6), STEEL)), 150)
    localizer = localizer_in(world)
    for sample in samples_in(standing_within(world, (92, 0), (97, 2.5)), 3):
        variances, axes = np.linalg.eigh(localizer.locate(sample.scan).covariance[:3, :3])
        assert abs(axes[:, 2] @ T_MAP_WORLD[:3, 0]) > 0.99
        assert variances[2] > 4 * variances[1]


@pytest.mark.parametrize("conditions", [(), ("beams16",)], ids=str)
def test_the_covariance_is_symmetric_positive_and_consistent_with_the_errors(conditions):
    squared_sigmas = []
    for name in ("room_l", "apartment", "warehouse_small", "street"):
        for sample in samples_of(name, 6, *conditions):
            result = localizer_of(name).locate(sample.scan)
            assert_allclose(result.covariance, result.covariance.T, rtol=1e-12)
            assert np.linalg.eigvalsh(result.covariance).min() > 0
            error = error_of(result.T_map_base, sample.T_map_base)
            squared_sigmas.append(error @ np.linalg.solve(result.covariance, error))
    assert np.mean(np.less(squared_sigmas, chi2.ppf(0.99, 6))) > 0.9
    assert 1 / 3 < np.sqrt(np.median(squared_sigmas) / chi2.median(6)) < 1.5


def test_the_covariance_holds_the_errors_on_a_map_merged_from_noisy_sweeps():
    squared_sigmas = []
    for name in ("room_l", "lab", "garage"):
        simulation = Simulation(build_world(name), conditions=["surveyed"])
        localizer = Localizer(simulation.map_points())
        for sample in (simulation.sample(index, camera=False) for index in range(6)):
            result = localizer.locate(sample.scan)
            error = error_of(result.T_map_base, sample.T_map_base)
            squared_sigmas.append(error @ np.linalg.solve(result.covariance, error))
    assert np.mean(np.less(squared_sigmas, chi2.ppf(0.95, 6))) > 0.9
