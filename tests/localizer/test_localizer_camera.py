"""The camera chooses only between poses that the LiDAR cannot tell apart."""

from dataclasses import replace

import numpy as np
import pytest
from places import (
    assert_found,
    assert_never_confidently_wrong,
    built,
    localizer_in,
    localizer_of,
    outcome,
    samples_in,
    standing_within,
)
from scipy.ndimage import uniform_filter

from solver import Localizer
from solver.lab.simulate import Simulation, build_world
from solver.lab.simulate.builder import BLUE, CONCRETE, PLASTER
from solver.lab.simulate.world import Role
from solver.result import Status
from solver.sweep.evidence.camera import equally_borne_out


def yard_with_a_skyline(b):
    """The same after a half turn, but for towers beyond the LiDAR's range."""
    b.level((0, 0), (24, 16), 0, CONCRETE, Role.GROUND)
    b.fence([(0, 0), (24, 0), (24, 16), (0, 16), (0, 0)], 0, 2.0, PLASTER)
    for y, width, height in [(-25, 6, 30), (-4, 4, 42), (14, 7, 24), (37, 5, 36)]:
        b.fence([(100, y), (100, y + width)], 0, height, BLUE)


@pytest.fixture(scope="module")
def tie():
    """A localizer, and samples whose camera faces the towers."""
    world = built(yard_with_a_skyline, 100)
    samples = samples_in(standing_within(world, (6, 4), (14, 12)), 24, camera=True)
    facing = [sample for sample in samples if sample.T_map_base[:3, 0] @ world.T_map_world[:3, 0] > 0.9]
    assert len(facing) >= 2
    return localizer_in(world), facing[:3]


def showing(scan, load_image):
    return replace(scan, camera=replace(scan.camera, load_image=load_image))


def test_the_camera_breaks_a_tie(tie):
    localizer, samples = tie
    for sample in samples:
        assert localizer.locate(replace(sample.scan, camera=None)).status == Status.AMBIGUOUS
    assert_found(localizer, samples, metres=0.03)
    assert "camera" in localizer.locate(samples[0].scan).reason


SPOILERS = {
    "dark": lambda frame: frame // 12,
    "blurred": lambda frame: uniform_filter(frame, (31, 31, 1)),
    "noise": lambda frame: np.random.default_rng(0).integers(256, size=frame.shape, dtype=np.uint8),
    "another place": lambda _: Simulation(build_world("lab")).sample(0).scan.camera.load_image(),
    "unreadable": lambda _: None,
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_useless_frame_changes_nothing(tie, spoiler):
    localizer, samples = tie
    for sample in samples[:2]:
        frame = SPOILERS[spoiler](sample.scan.camera.load_image())
        result = localizer.locate(showing(sample.scan, lambda frame=frame: frame))
        assert outcome(result) == outcome(localizer.locate(replace(sample.scan, camera=None)))


def test_the_frame_is_not_decoded_when_the_lidar_is_clear():
    for sample in samples_in(build_world("apartment"), 3, camera=True):
        scan = showing(sample.scan, lambda: pytest.fail("the frame was decoded"))
        assert localizer_of("apartment").locate(scan).status == Status.CONFIDENT


def hall_with_high_ducts(b):
    """The same after a half turn, as far up as a 16-beam LiDAR sees."""
    b.hall(14, 10, 7)
    for x, y, size in [(13.3, 3, (1.4, 1.6, 1)), (13.3, 7, (1.4, 1.0, 1.2)), (12, 5, (0.8, 0.8, 1.5))]:
        b.box((x, y, 3.6), size, BLUE)


@pytest.mark.parametrize("points_per_m2", [200, 400, 600])
def test_near_things_in_the_frame_never_make_a_wrong_pose_confident(points_per_m2):
    world = built(hall_with_high_ducts, points_per_m2)
    samples = samples_in(standing_within(world, (4, 2), (9, 8)), 50, "beams16", camera=True)
    assert_never_confidently_wrong(localizer_in(world), samples)


def test_a_rival_whose_own_edges_show_too_is_not_ruled_out():
    in_image = np.arange(40) < 20
    shown_and_absent = [(7, 2), (5, 23), (2, 0), (0, 0)]
    own = np.array(
        [(np.arange(40) >= 20 - shown) & (np.arange(40) < 20 + absent) for shown, absent in shown_and_absent]
    )
    assert equally_borne_out(own, in_image).tolist() == [True, False, False, False]


def test_one_edge_that_lines_up_by_chance_does_not_make_a_wrong_pose_confident():
    simulation = Simulation(build_world("warehouse_small", 11), 11, ["narrow"])
    localizer = Localizer(simulation.map_points().astype(np.float32))
    assert_never_confidently_wrong(localizer, [simulation.sample(11, camera=True)])
