"""The tracker as a ROS 2 node."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, Quaternion
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger

from io_schema.recordings.messages import frame_name, matrix_of, pose_of
from io_schema.recordings.odometry import KEPT_MESSAGES, Odometry
from io_schema.recordings.recording import Sweep
from io_schema.track import encode_line
from solver.arrays import Floats
from solver.prior import Prior
from solver.result import Status
from solver.runner.following import Answer, Follower
from solver.runner.supervise import noting_signals

POLL_S = 0.1  # how soon a shutdown is acted on
QUEUE = 10
SIGMAS = 3.0  # of an initial pose, that are searched
LEAST_WITHIN_M, LEAST_WITHIN_DEG = 1.0, 15.0  # many publishers state no covariance


@dataclass(frozen=True)
class Wiring:
    cloud_topic: str
    odometry_topic: str | None
    map_frame: str
    T_base_lidar: Floats | None  # without it, the LiDAR is the base


class Localization:
    """The callbacks only take note, in ROS's thread. `answer` does the work in another, for the newest sweep alone."""

    def __init__(self, node: Any, wiring: Wiring, follower_for: Callable[[Callable[[str], object]], Follower]) -> None:
        self._wiring, self._log = wiring, node.get_logger()
        self._follower, self._odometry = follower_for(lambda text: self._log.warning(text)), Odometry()
        self._odometry_base: str | None = None
        self._clouds, self._has_cloud = deque[Any](maxlen=1), Event()
        self._wheels, self._restarts = deque[Any](maxlen=KEPT_MESSAGES), deque[Prior | None](maxlen=1)
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "~/pose", QUEUE)
        self._statuses = node.create_publisher(String, "~/status", QUEUE)
        node.create_service(Trigger, "~/reset", self._on_reset)
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, QUEUE)
        if wiring.odometry_topic:
            node.create_subscription(OdometryMessage, wiring.odometry_topic, self._on_odometry, qos_profile_sensor_data)
        clouds = node.create_subscription(PointCloud2, wiring.cloud_topic, self._on_cloud, qos_profile_sensor_data)
        self._log.info(f"Ready for sweeps on {clouds.topic_name}")

    def answer(self) -> None:
        self._has_cloud.clear()
        if not self._clouds:
            self._has_cloud.wait(POLL_S)
            return
        cloud = self._clouds.pop()
        while self._wheels:
            self._odometry.add(wheels := self._wheels.popleft())
            self._odometry_base = frame_name(wheels.child_frame_id)
        if self._restarts:
            self._follower.tracker.reset(self._restarts.pop())
        T_base_lidar, lidar = self._wiring.T_base_lidar, frame_name(cloud.header.frame_id)
        sweep = Sweep.of(cloud, np.eye(4) if T_base_lidar is None else T_base_lidar)
        if T_base_lidar is not None or self._odometry_base in (None, lidar):
            sweep = sweep._replace(T_odom_base=self._odometry.at(sweep.stamp_ns))
        else:
            self._log.warning(f"the odometry is not used: --calib must say where {lidar!r} is on the robot", once=True)
        answer = self._follower.follow(sweep) or Answer("failed", "its stamp is that of the sweep before it")
        if answer.status == Status.CONFIDENT and answer.T_map_base is not None and answer.covariance is not None:
            self._publish_pose(cloud.header.stamp, answer.T_map_base, answer.covariance)
        self._statuses.publish(String(data=encode_line(sweep.stamp_s, *answer).decode().rstrip()))

    def _publish_pose(self, stamp: Any, T_map_base: Floats, covariance: Floats) -> None:
        message = PoseWithCovarianceStamped()
        message.header.stamp, message.header.frame_id = stamp, self._wiring.map_frame
        x, y, z, w = Rotation.from_matrix(T_map_base[:3, :3]).as_quat().tolist()
        message.pose.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
        x, y, z = T_map_base[:3, 3].tolist()
        message.pose.pose.position = Point(x=x, y=y, z=z)
        message.pose.covariance = covariance.astype(np.float64).ravel()
        self._poses.publish(message)

    def _on_cloud(self, cloud: Any) -> None:
        self._clouds.append(cloud)
        self._has_cloud.set()

    def _on_odometry(self, message: Any) -> None:
        self._wheels.append(message)

    def _on_initial_pose(self, message: Any) -> None:
        """Its height is left open, since RViz always sends 0."""
        pose, variances = pose_of(message.pose.pose.position, message.pose.pose.orientation), message.pose.covariance
        if frame_name(message.header.frame_id) != self._wiring.map_frame or not (pose and np.isfinite(variances).all()):
            self._log.warning(f"the initial pose is ignored: expected a pose in the frame {self._wiring.map_frame!r}")
            return
        within_m = max(SIGMAS * math.sqrt(max(variances[0], variances[7], 0)), LEAST_WITHIN_M)
        within_deg = max(SIGMAS * math.degrees(math.sqrt(max(variances[35], 0))), LEAST_WITHIN_DEG)
        heading_deg = Prior.at(matrix_of(pose)).heading_deg
        self._restarts.append(Prior(pose[:2], within_m, heading_deg, within_deg))
        self._log.info(f"Searching within {within_m:.1f} m of {pose[0]:.1f}, {pose[1]:.1f}")

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._restarts.append(None)
        response.success, response.message = True, "the search starts afresh"
        return response


def run_node(
    wiring: Wiring, follower_for: Callable[[Callable[[str], object]], Follower], ros_arguments: Sequence[str]
) -> None:
    """Until Ctrl-C, or the signal to terminate."""
    rclpy.init(args=["solver", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    executor, node = SingleThreadedExecutor(), rclpy.create_node("solver")
    executor.add_node(node)
    with noting_signals() as signals, ThreadPoolExecutor(1) as thread:
        localization, spinning = Localization(node, wiring, follower_for), thread.submit(executor.spin)
        try:
            while not (signals or spinning.done()):
                localization.answer()
        finally:
            executor.shutdown()
    rclpy.shutdown()
    if not signals:
        spinning.result()
