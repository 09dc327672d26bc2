"""Writes a simulation as a data folder that `solver solve` and `solver score` take."""

import io
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, PointCloud

from io_schema import scenario as files
from io_schema.clouds import narrowed, write_cloud
from io_schema.errors import InputError
from io_schema.files import write_atomically, write_json
from io_schema.image import write_image
from io_schema.layout import MAP_STEM
from io_schema.tables import format_pose
from io_schema.truth import write_truth
from solver.lab.simulate import frames
from solver.lab.simulate.simulation import STEP_S, STEPS, Simulation
from solver.scan import Scan

IMU_HZ = 200

Progress = Callable[[], object]  # called after each sweep


def write_folder(
    simulation: Simulation, out: Path, count: int, *, camera: bool = True, on_sweep: Progress = tuple
) -> int:
    """Track A. Fills `out`, which must be new or empty, and returns the map's point count. The truth comes last."""
    simulation.sample(0, camera=False)  # a place with nowhere to stand fails before a file is written
    map_points, truth = write_map(simulation, out), {}
    for index in range(count):
        sample, folder = simulation.sample(index, camera=camera), _made(out / "scenarios" / f"{index:06d}")
        _write_rig(folder, sample.scan, "A", simulation.world.name)
        _write_sweep(folder, sample.scan)
        truth[folder.name] = sample.T_map_base
        on_sweep()
    write_truth(out / "gt.txt", truth)
    return map_points


def write_track_b(
    simulation: Simulation, out: Path, count: int, *, camera: bool = True, on_sweep: Progress = tuple
) -> int:
    """The same for Track B, in the layout of the organizers' packaged set."""
    simulation.steps(0)
    map_points, truth = write_map(simulation, out), {}
    for index in range(count):
        drive, folder = simulation.steps(index, camera=camera), _made(out / "scenarios/B" / f"{index:06d}")
        for step, sample in enumerate(drive):
            if step == 0:
                _write_rig(folder, sample.scan, "B", simulation.world.name)
                truth[folder.name] = sample.T_map_base
            _write_sweep(_made(folder / files.STEPS_FOLDER / f"{step:03d}"), sample.scan)
            on_sweep()
        poses = drive.journey.T_odom_base(STEP_S * np.arange(STEPS)).tolist()
        write_atomically(folder / files.ODOMETRY_FILE, "".join(f"{format_pose(pose)}\n" for pose in poses).encode())
        times_s = np.arange((STEPS - 1) * STEP_S * IMU_HZ + 1) / IMU_HZ
        rows = np.column_stack([times_s, drive.journey.imu(times_s)]).tolist()
        lines = ["t_rel,ax,ay,az,gx,gy,gz", *(",".join(f"{value:.5f}" for value in row) for row in rows), ""]
        write_atomically(folder / files.IMU_FILE, "\n".join(lines).encode())
    write_truth(_made(out / "gt") / "B.txt", truth)
    return map_points


def write_map(simulation: Simulation, out: Path) -> int:
    require_empty(out)
    points = narrowed(simulation.map_points())
    write_cloud(_made(out / "map") / f"{MAP_STEM}.pcd", points)
    return len(points)


def require_empty(out: Path) -> None:
    try:
        if out.exists() and any(out.iterdir()):
            raise InputError(f"{out}: already holds files; give a new or empty folder")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from error
    return folder


def _write_sweep(folder: Path, scan: Scan) -> None:
    if scan.times_s is None:
        write_cloud(folder / files.LIDAR_FILE, scan.points)
    else:
        timed = PointCloud.from_points([*scan.points.T, scan.times_s], ("x", "y", "z", "time"), (np.float32,) * 4)
        timed.save(content := io.BytesIO(), Encoding.BINARY)
        write_atomically(folder / files.LIDAR_FILE, content.getvalue())
    if scan.camera is not None and (pixels := scan.camera.load_image()) is not None:
        write_image(folder / files.IMAGE_FILE, pixels)


def _write_rig(folder: Path, scan: Scan, track: str, world_name: str) -> None:
    write_json(folder / files.META_FILE, files.ScenarioMeta(scenario_id=folder.name, track=track, world_id=world_name))
    calibration = {"T_base_lidar": scan.T_base_lidar.tolist()}
    if scan.gravity_in_base is not None:
        calibration["gravity_in_base"] = scan.gravity_in_base.tolist()
    if scan.pattern is not None:
        calibration["lidar"] = asdict(scan.pattern)
    if scan.camera is not None:
        width, height = frames.WIDTH_PX, frames.HEIGHT_PX
        calibration["T_base_camera"] = scan.camera.T_base_camera.tolist()
        calibration["camera"] = files.CameraSpec(width_px=width, height_px=height, hfov_deg=frames.HFOV_DEG)
        K, distortion = scan.camera.K.ravel().tolist(), scan.camera.distortion.tolist()
        info = files.CameraInfo(width=width, height=height, K=tuple(K), distortion=tuple(distortion))
        write_json(folder / files.CAMERA_INFO_FILE, info)
    write_json(folder / files.CALIBRATION_FILE, files.Calibration.model_validate(calibration))
