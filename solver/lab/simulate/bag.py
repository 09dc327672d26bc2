"""Writes a simulated drive as a ROS 2 bag that `solver track` takes, with the map and the truth beside it."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from io_schema.files import write_atomically
from io_schema.recordings import writing as ros
from io_schema.trajectories import encode_tum_lines
from solver.lab.simulate.folder import Progress, write_map
from solver.lab.simulate.journey import Journey
from solver.lab.simulate.lidar import SWEEP_S
from solver.lab.simulate.simulation import Simulation

BAG_FOLDER, TRUTH_FILE = "drive", "truth.tum"
FIRST_STAMP_NS = 1_750_000_000 * 10**9
IMU_READINGS, ODOMETRY_POSES = 10, 2  # during one sweep
BASE, LIDAR = "base_link", "lidar"


def write_drive(
    simulation: Simulation, out: Path, sweeps: int, *, carried_off: bool = False, on_sweep: Progress = tuple
) -> int:
    """Fills `out`, which must be new or empty, and returns the map's point count. The truth comes last."""
    drive = simulation.drive(sweeps, carried_off=carried_off)
    map_points, truth = write_map(simulation, out), {}
    with ros.writing_bag(out / BAG_FOLDER) as write:
        for index, sample in enumerate(drive):
            scan, start_s = sample.scan, index * SWEEP_S
            if index == 0:
                mounting = ros.transform(ros.header(FIRST_STAMP_NS, BASE), LIDAR, scan.T_base_lidar)
                write(ros.STATIC_TOPIC, FIRST_STAMP_NS, mounting)
            _write_odometry(write, drive.journey, start_s)
            if scan.gravity_in_base is not None:
                _write_imu(write, drive.journey, start_s)
            cloud = ros.cloud(ros.header(_ns(start_s), LIDAR), scan.points, np.asarray(scan.times_s))
            write("/points", _ns(start_s + SWEEP_S), cloud)
            truth[_ns(start_s) / 10**9] = sample.T_map_base
            on_sweep()
    write_atomically(out / TRUTH_FILE, encode_tum_lines(truth, list(truth.values())))
    return map_points


def _write_odometry(write: ros.Write, journey: Journey, start_s: float) -> None:
    times_s, period_s = np.linspace(start_s, start_s + SWEEP_S, ODOMETRY_POSES + 1, retstep=True)
    poses = journey.T_odom_base(times_s)
    moves = np.linalg.inv(poses[:-1]) @ poses[1:]
    twists = np.hstack([moves[:, :3, 3], Rotation.from_matrix(moves[:, :3, :3]).as_rotvec()]) / period_s
    for stamp_ns, pose, twist in zip(map(_ns, times_s), poses, twists, strict=False):
        write("/odom", stamp_ns, ros.odometry(ros.header(stamp_ns, "odom"), BASE, pose, twist))


def _write_imu(write: ros.Write, journey: Journey, start_s: float) -> None:
    times_s = np.linspace(start_s, start_s + SWEEP_S, IMU_READINGS, endpoint=False)
    for stamp_ns, reading in zip(map(_ns, times_s), journey.imu(times_s), strict=True):
        write("/imu", stamp_ns, ros.imu(ros.header(stamp_ns, BASE), reading[:3], reading[3:]))


def _ns(time_s: float) -> int:
    return FIRST_STAMP_NS + round(time_s * 1e9)
