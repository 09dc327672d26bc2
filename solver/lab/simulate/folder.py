"""Writes a simulation as a data folder that `solver solve` and `solver score` take."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from io_schema import scenario as files
from io_schema.clouds import narrowed, write_cloud
from io_schema.errors import InputError
from io_schema.files import write_json
from io_schema.image import write_image
from io_schema.layout import MAP_STEM
from io_schema.truth import write_truth
from solver.lab.simulate import frames
from solver.lab.simulate.simulation import Simulation
from solver.scan import Scan


def write_folder(
    simulation: Simulation, out: Path, count: int, *, camera: bool = True, on_scenario: Callable[[], object] = tuple
) -> int:
    """Fills `out`, which must be new or empty, and returns the map's point count. `gt.txt` is written last."""
    require_empty(out)
    simulation.sample(0, camera=False)  # a place with nowhere to stand fails before a file is written
    points = narrowed(simulation.map_points())
    write_cloud(_made(out / "map") / f"{MAP_STEM}.pcd", points)
    truth = {}
    for index in range(count):
        name, sample = f"{index:06d}", simulation.sample(index, camera=camera)
        _write_scenario(_made(out / "scenarios" / name), sample.scan, simulation.world.name)
        truth[name] = sample.T_map_base
        on_scenario()
    write_truth(out / "gt.txt", truth)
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


def _write_scenario(folder: Path, scan: Scan, world_name: str) -> None:
    write_cloud(folder / files.LIDAR_FILE, scan.points)
    write_json(folder / files.META_FILE, files.ScenarioMeta(scenario_id=folder.name, world_id=world_name))
    calibration = {"T_base_lidar": scan.T_base_lidar.tolist()}
    if scan.gravity_in_base is not None:
        calibration["gravity_in_base"] = scan.gravity_in_base.tolist()
    if scan.pattern is not None:
        calibration["lidar"] = asdict(scan.pattern)
    if scan.camera is not None and (pixels := scan.camera.load_image()) is not None:
        height, width, _ = pixels.shape
        calibration["T_base_camera"] = scan.camera.T_base_camera.tolist()
        calibration["camera"] = files.CameraSpec(width_px=width, height_px=height, hfov_deg=frames.HFOV_DEG)
        K, distortion = scan.camera.K.ravel().tolist(), scan.camera.distortion.tolist()
        info = files.CameraInfo(width=width, height=height, K=tuple(K), distortion=tuple(distortion))
        write_json(folder / files.CAMERA_INFO_FILE, info)
        write_image(folder / files.IMAGE_FILE, pixels)
    write_json(folder / files.CALIBRATION_FILE, files.Calibration.model_validate(calibration))
