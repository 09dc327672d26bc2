"""What is found in a bag: the LiDAR, the odometry, gravity and the frames."""

import numpy as np
import pytest
from bags import START_NS, TICK_NS, cloud, imu, odometry, rows_of, static, write_bag
from places import transform

from io_schema.errors import InputError
from io_schema.recordings import Choices, open_recording

POINTS = np.random.default_rng(0).normal(0, 5, (300, 3))
T_BASE_MAST, T_MAST_LIDAR = transform((0, 0, 90), (0.2, 0, 1)), transform((180, 0, 0), (0, 0.1, 0.3))
MOUNTED = [
    static("footprint", "base_link", transform(shift_m=(0, 0, 0.1))),
    static("/base_link", "/mast", T_BASE_MAST),
    static("mast", "lidar", T_MAST_LIDAR),
]


def sweeps(topic="/points", points=POINTS, count=10):
    stamps_ns = START_NS + TICK_NS * np.arange(count)
    return [(topic, stamp_ns + TICK_NS, cloud(stamp_ns, rows_of(points))) for stamp_ns in stamps_ns.tolist()]


def turning(seconds):
    return transform((0, 0, 170 + 40 * seconds), (1.5 * seconds, 0, 0))


def wheels(topic="/odom", late_ns=0, clock_ns=START_NS, offsets_ms=range(-13, 1000, 40)):
    return [
        (topic, START_NS + ms * 10**6 + late_ns, odometry(clock_ns + ms * 10**6, turning(ms / 1e3)))
        for ms in offsets_ms
    ]


def opened(tmp_path, *entries, **choices):
    bag = write_bag(tmp_path / "mcap", sorted((each for part in entries for each in part), key=lambda each: each[1]))
    return open_recording(bag, Choices(**choices))


@pytest.mark.parametrize(
    ("entries", "choices", "base", "T_base_lidar"),
    [
        (MOUNTED + wheels(), {}, "base_link", T_BASE_MAST @ T_MAST_LIDAR),
        (MOUNTED, {}, "footprint", transform(shift_m=(0, 0, 0.1)) @ T_BASE_MAST @ T_MAST_LIDAR),
        (MOUNTED[1:] + wheels(), {"use_odometry": False}, "base_link", T_BASE_MAST @ T_MAST_LIDAR),
        ([], {}, "lidar", np.eye(4)),
        (wheels(), {"T_base_lidar": T_BASE_MAST}, "base_link", T_BASE_MAST),
        (MOUNTED + wheels(), {"T_base_lidar": T_BASE_MAST}, "base_link", T_BASE_MAST),
        (MOUNTED[2:] + wheels(), {"T_base_lidar": T_BASE_MAST}, "base_link", T_BASE_MAST),
        ([], {"T_base_lidar": T_BASE_MAST}, "base_link", T_BASE_MAST),
    ],
)
def test_the_base_is_the_odometrys_child_or_the_root_or_the_lidar(tmp_path, entries, choices, base, T_base_lidar):
    recording = opened(tmp_path, entries, sweeps(), **choices)
    assert (recording.sources.base_frame, recording.warnings) == (base, [])
    np.testing.assert_allclose(recording.sweep_at().T_base_lidar, T_base_lidar, atol=1e-12)


@pytest.mark.parametrize("late_ns", [0, 4 * TICK_NS])
def test_the_odometry_is_that_of_the_sweeps_stamp(tmp_path, late_ns):
    poses = [sweep.T_odom_base for sweep in opened(tmp_path, MOUNTED, sweeps(), wheels(late_ns=late_ns))]
    np.testing.assert_allclose(poses, [turning(index / 10) for index in range(10)], atol=1e-5)


def test_the_odometry_is_not_invented_across_a_gap(tmp_path):
    recording = opened(tmp_path, MOUNTED, sweeps(count=30), wheels(offsets_ms=[0, 100, 150, 2000, 2100]))
    assert [index for index, sweep in enumerate(recording) if sweep.T_odom_base is not None] == [0, 1, 2, 20, 21, 22]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [(wheels(), "does not join 'base_link' to 'lidar'"), (MOUNTED + wheels(clock_ns=10**10), "no stamps near")],
)
def test_odometry_that_cannot_be_used_is_named(tmp_path, entries, cause):
    recording = opened(tmp_path, entries, sweeps())
    assert [sweep.T_odom_base for sweep in recording] == [None] * 10
    assert cause in recording.warnings[0]


def test_gravity_is_in_the_bases_frame_and_only_while_it_is_steady(tmp_path):
    braking = [(0, 0.1, -1) if ms < 1000 else (0.3, 0.1, -1) for ms in range(0, 1300, 5)]
    readings = [("/imu", START_NS + 5 * 10**6 * index, imu(index, force)) for index, force in enumerate(braking)]
    found = list(opened(tmp_path, MOUNTED, [static("lidar", "imu", np.eye(4))], sweeps(count=12), readings))
    np.testing.assert_allclose(found[5].gravity_in_base, [-0.1, 0, -1], atol=1e-9)
    assert found[11].gravity_in_base is None


def test_a_2d_lidar_and_a_radar_are_passed_over(tmp_path):
    others = sweeps("/scan", (POINTS * (1, 1, 0)) @ transform((20, 0, 0))[:3, :3]) + sweeps("/radar", POINTS[:20])
    assert opened(tmp_path, others, sweeps()).sources.cloud_topic == "/points"
    with pytest.raises(InputError, match=r"no 3D LiDAR.*Its topics: /radar \(sensor_msgs/msg/PointCloud2, 10\), /scan"):
        open_recording(write_bag(tmp_path / "db3", others))


@pytest.mark.parametrize(
    ("second", "option", "choice"),
    [
        (sweeps("/second"), "--topic", "cloud_topic"),
        (wheels("/second"), "--odometry", "odometry_topic"),
        ([("/second", START_NS, imu(0, (0, 0, 1), "mast"))], "--imu", "imu_topic"),
    ],
)
def test_several_topics_are_named_with_the_option_that_chooses(tmp_path, second, option, choice):
    with pytest.raises(InputError, match=f"several .*/second.*; choose one with {option}"):
        opened(tmp_path, MOUNTED, sweeps(), wheels(), [("/imu", START_NS, imu(0, (0, 0, 1), "lidar"))], second)
    assert getattr(open_recording(tmp_path / "mcap", Choices(**{choice: "second"})).sources, choice) == "/second"
    with pytest.raises(InputError, match=r"no topic /third.*Its topics"):
        open_recording(tmp_path / "mcap", Choices(**{choice: "/third"}))
