"""The node's tests. `test_node.py` runs them in a network namespace."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from array import array
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseWithCovarianceStamped, Quaternion
from nav_msgs.msg import Odometry
from places import localizer_of, map_of, transform
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from simulations import simulated
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from io_schema.clouds import write_cloud
from io_schema.track import TrackLine
from solver.geometry import rigid
from solver.loss import FINE, pose_error
from solver.ros.node import Localization, Wiring
from solver.runner.following import Follower

PATIENCE_S = 45  # only a fault waits this long
START_S = 1_700_000_000


@pytest.fixture(autouse=True)
def no_network():
    assert "lo" in (names := [name for _, name in socket.if_nameindex()])
    assert not [name for name in names if name.startswith(("en", "eth", "wl"))], "run test_node.py instead"


@cache
def drive():
    return list(simulated("room_l", "beams16").drive(50))


def header(stamp_s, frame):
    return Header(stamp=Time(sec=START_S + int(stamp_s), nanosec=round(stamp_s % 1 * 1e9)), frame_id=frame)


def pose_message(T):
    x, y, z, w = Rotation.from_matrix(T[:3, :3]).as_quat()
    return Pose(position=Point(x=T[0, 3], y=T[1, 3], z=T[2, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def index_of(stamp_s):
    return round(10 * (stamp_s - START_S))


class Robot:
    """Plays sweeps in, and keeps what the node publishes."""

    def __init__(self, namespace):
        self.context = rclpy.Context()
        self.context.init()
        self.node = node = rclpy.create_node("robot", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(node)
        self.statuses, self.poses = [], []
        self.clouds = node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
        self.wheels = node.create_publisher(Odometry, "odom", 100)
        self.hints = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 10)
        self.resets = node.create_client(Trigger, "solver/reset")
        self.listeners = [
            node.create_subscription(String, "solver/status", self.note_status, 100),
            node.create_subscription(PoseWithCovarianceStamped, "solver/pose", self.poses.append, 100),
        ]

    def note_status(self, message):
        self.statuses.append(TrackLine.model_validate_json(message.data))

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left_s := end - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left_s)

    def until(self, is_met, meanwhile=tuple):
        end = time.monotonic() + PATIENCE_S
        while not is_met():
            assert time.monotonic() < end
            meanwhile()
            self.spin(0.1)

    def connect(self):
        self.until(lambda: all(each.get_subscription_count() for each in (self.clouds, self.wheels, self.hints)))
        self.until(lambda: all(each.get_publisher_count() for each in self.listeners))
        self.until(lambda: self.statuses, lambda: self.clouds.publish(PointCloud2(header=header(0, "lidar"))))
        self.spin(0.5)
        assert self.statuses[0].status == "failed"
        self.statuses.clear()

    def play(self, sample, every=1):
        scan = sample.scan
        wheels = Odometry(header=header(scan.stamp_s, "odom"), child_frame_id="base_link")
        wheels.pose.pose = pose_message(scan.T_odom_base)
        self.wheels.publish(wheels)
        rows = np.column_stack([scan.points, scan.times_s])[::every]
        fields = [PointField(name=name, offset=4 * i, datatype=7, count=1) for i, name in enumerate([*"xyz", "time"])]
        layout = {"height": 1, "width": len(rows), "fields": fields, "point_step": 16, "row_step": rows.nbytes}
        self.clouds.publish(
            PointCloud2(header=header(scan.stamp_s, "lidar"), data=array("B", rows.tobytes()), **layout)
        )


@pytest.fixture
def robot():
    yield (robot := Robot("/one"))
    robot.context.shutdown()


class Watched(Follower):
    """Notes what the node hands over, and can be held up."""

    def __init__(self):
        super().__init__(localizer_of("room_l"), None, FINE, print)
        self.sweeps, self.priors, self.free = [], [], threading.Event()
        self.free.set()
        self.tracker.reset = lambda prior=None: self.priors.append(prior)

    def follow(self, sweep):
        self.sweeps.append(sweep)
        self.free.wait()
        return super().follow(sweep)


@contextmanager
def node_in_a_thread(robot, T_base_lidar):
    follower, wiring = Watched(), Wiring("points", "odom", "map", T_base_lidar)
    node = rclpy.create_node("solver", namespace="/one", context=robot.context)
    robot.executor.add_node(node)
    localization, done = Localization(node, wiring, lambda _: follower), threading.Event()

    def work():
        while not done.is_set():
            localization.answer()

    (thread := threading.Thread(target=work)).start()
    try:
        robot.connect()
        follower.sweeps.clear()
        yield follower
    finally:
        follower.free.set()
        done.set()
        thread.join()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_follows_a_drive_that_is_played_at_full_rate(robot, tmp_path, ending):
    samples = drive()
    write_cloud(tmp_path / "map.pcd", map_of("room_l"))
    (tmp_path / "calib.json").write_text(json.dumps({"T_base_lidar": samples[0].scan.T_base_lidar.tolist()}))
    words = ["ros", "map.pcd", "--calib", "calib.json", "--ros-args", "-r", "__ns:=/one"]
    with subprocess.Popen([sys.executable, "-m", "solver", *words], cwd=tmp_path, stderr=subprocess.PIPE) as node:
        try:
            robot.connect()
            for sample in samples:
                robot.play(sample)
                robot.spin(0.1)
            robot.until(lambda: robot.statuses and index_of(robot.statuses[-1].stamp) == 49, lambda: robot.play(sample))
            sure = [line for line in robot.statuses if line.status == "confident"]
            robot.until(lambda: len(robot.poses) >= len(sure))
        finally:
            node.send_signal(ending)
        assert b"Traceback" not in node.communicate()[1]
    assert node.returncode == 0
    assert len(sure) >= 5
    for message, line in zip(robot.poses, sure, strict=True):
        at, turn = message.pose.pose.position, message.pose.pose.orientation
        T_map_base = rigid(Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix(), [at.x, at.y, at.z])
        stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        assert (index_of(stamp_s), message.header.frame_id) == (index_of(line.stamp), "map")
        assert pose_error(T_map_base, samples[index_of(stamp_s)].T_map_base).within(FINE)
        np.testing.assert_array_equal(message.pose.covariance, np.ravel(line.covariance))


def test_a_busy_node_drops_sweeps_and_keeps_the_odometry(robot):
    samples = drive()
    with node_in_a_thread(robot, samples[0].scan.T_base_lidar) as follower:
        follower.free.clear()
        robot.play(samples[1], every=10)
        robot.until(lambda: follower.sweeps)
        for sample in samples[2:30]:
            robot.play(sample, every=10)
            robot.spin(0.02)
        robot.spin(1)
        follower.free.set()
        robot.until(lambda: robot.statuses and index_of(robot.statuses[-1].stamp) == 29)
    assert [index_of(line.stamp) for line in robot.statuses] == [1, 29]
    np.testing.assert_allclose(follower.sweeps[-1].T_odom_base, samples[29].scan.T_odom_base, atol=1e-9)
    np.testing.assert_array_equal(follower.sweeps[-1].times_s, samples[29].scan.times_s[::10])


def test_without_a_mounting_another_frames_odometry_is_not_used(robot):
    with node_in_a_thread(robot, None) as follower:
        for count, sample in enumerate(drive()[1:4], start=1):
            robot.play(sample, every=10)
            robot.until(lambda count=count: len(robot.statuses) == count)
    assert [sweep.T_odom_base for sweep in follower.sweeps] == [None] * 3


def test_an_initial_pose_is_a_hint_and_the_service_forgets_all(robot):
    hint = PoseWithCovarianceStamped(header=header(0, "odom"))
    hint.pose.pose, hint.pose.covariance = pose_message(transform((0, 0, 70), (3, 4, 0))), np.eye(6).ravel() / 4
    with node_in_a_thread(robot, None) as follower:
        robot.hints.publish(hint)
        hint.header.frame_id = "map"
        robot.hints.publish(hint)
        robot.until(lambda: follower.priors and robot.resets.service_is_ready(), lambda: robot.play(drive()[0], 10))
        reply = robot.resets.call_async(Trigger.Request())
        robot.until(lambda: reply.done() and len(follower.priors) == 2, lambda: robot.play(drive()[0], 10))
    prior, afresh = follower.priors
    assert (tuple(prior.near), prior.within_m, afresh, reply.result().success) == ((3, 4), 1.5, None, True)
    assert (prior.heading_deg, prior.heading_within_deg) == pytest.approx((70, np.degrees(1.5)))
