"""`solver simulate`, on real folders and mesh files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
from commands import solver
from pypcd4 import PointCloud
from rosbags.highlevel import AnyReader

from io_schema.clouds import read_cloud, write_cloud
from io_schema.files import read_json
from io_schema.image import read_image
from io_schema.layout import find_dataset
from io_schema.recordings import open_recording
from io_schema.scenario import Calibration, CameraInfo
from io_schema.truth import read_truth
from solver.lab.simulate import CONDITIONS, GROUPS, WORLDS, Simulation, build_world

ROOT = Path(__file__).parents[2]
UTM = np.array([512_345.0, 5_403_210.0, 230.0])


def simulate(*words, code=0):
    return solver("simulate", *words, code=code)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def furnished_room(scale=1.0):
    """A closed box of 8 x 6 x 3 m around the origin, whose half at x < 0 is filled by a closed cupboard."""
    cupboard = trimesh.creation.box((3.9, 5.8, 2.6)).apply_translation((-2, 0, -0.2))
    table = trimesh.creation.box((1.5, 1.5, 0.5)).apply_translation((3, 2, -1.25))
    return trimesh.util.concatenate([trimesh.creation.box((8, 6, 3)), cupboard, table]).apply_scale(scale)


def test_the_folder_holds_what_the_library_gives(tmp_path):
    simulate("room_tiny", "--out", tmp_path, "--count", 2, "--seed", 4, "-c", "beams16")
    simulation, data = Simulation(build_world("room_tiny", 4), 4, ["beams16"]), find_dataset(tmp_path)
    sample, folder = simulation.sample(1), data.scenarios[1].folder
    calibration, info = (
        read_json(folder / "calib.json", Calibration),
        read_json(folder / "camera_info.json", CameraInfo),
    )

    assert [scenario.id for scenario in data.scenarios] == ["000000", "000001"]
    np.testing.assert_allclose(read_cloud(data.map), simulation.map_points(), atol=1e-5)
    np.testing.assert_allclose(read_truth(data.truth)["000001"], sample.T_map_base, atol=1e-12)
    np.testing.assert_array_equal(read_cloud(folder / "lidar.pcd"), sample.scan.points)
    np.testing.assert_array_equal(calibration.T_base_lidar, sample.scan.T_base_lidar)
    np.testing.assert_array_equal(read_image(folder / "camera.png", 1280, 800), sample.scan.camera.load_image())
    assert calibration.lidar.beams == 16
    assert info.K == (640, 0, 640, 0, 640, 400, 0, 0, 1)


def test_the_same_command_writes_the_same_bytes(tmp_path):
    for name in "ab":
        simulate("room_tiny", "--out", tmp_path / name, "--count", 1, "-c", "surveyed", "-c", "changed")
    assert len(contents(tmp_path / "a")) == 7
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_documented_command_makes_the_sample_data(tmp_path):
    manual, shipped = (ROOT / "docs/simulator.md").read_text(), ROOT / "sample_data"
    (words,) = re.findall(r"solver simulate (.*) --out sample_data", manual)
    simulate(*words.split(), "--out", tmp_path)
    made = contents(tmp_path)
    assert made.keys() <= contents(shipped).keys()
    assert sum(map(len, made.values())) < 12e6
    for name in ("map/prior_map.pcd", "scenarios/000007/lidar.pcd"):
        np.testing.assert_allclose(read_cloud(tmp_path / name), read_cloud(shipped / name), atol=1e-3)
    np.testing.assert_allclose(*(list(read_truth(d / "gt.txt").values()) for d in (tmp_path, shipped)), atol=1e-9)


def test_a_group_gets_a_folder_a_world(tmp_path):
    simulate("novel", "--out", tmp_path, "--count", 1, "--no-camera", "--density", 1)
    assert {path.parent.name for path in tmp_path.glob("*/gt.txt")} == set(GROUPS["novel"])
    assert not list(tmp_path.rglob("camera*"))


@pytest.mark.parametrize("world", ["room_tiny", "standard"])
def test_a_folder_that_holds_data_is_left_alone(tmp_path, world):
    (tmp_path / "gt.txt").write_text("mine")
    before = contents(tmp_path)
    assert "already holds files" in simulate(world, "--out", tmp_path, code=1)
    assert contents(tmp_path) == before


def test_the_list_names_every_choice():
    assert {*WORLDS, *CONDITIONS} <= set(simulate("--list").split())


@pytest.mark.parametrize(
    ("name", "y_up", "options"),
    [
        ("room.obj", False, []),
        ("room.ply", False, []),
        ("ROOM.STL", False, []),
        ("room.off", False, []),
        ("room.glb", True, []),
        ("room.glb", False, ["--mesh-up", "z"]),
        ("room.obj", True, ["--mesh-up", "y"]),
    ],
)
def test_the_robot_stands_on_the_free_floor_of_a_mesh(tmp_path, name, y_up, options):
    turn = trimesh.transformations.rotation_matrix(-np.pi / 2 if y_up else 0, (1, 0, 0))
    furnished_room().apply_transform(turn).export(tmp_path / name)
    simulate(tmp_path / name, "--out", tmp_path / "out", "--count", 12, "--no-camera", *options)
    positions = np.array(list(read_truth(tmp_path / "out/gt.txt").values()))[:, :3, 3]
    assert ((positions[:, 0] > 0.5) & (positions[:, 0] < 3.5) & (np.abs(positions[:, 1]) < 2.5)).all()
    np.testing.assert_allclose(positions[:, 2], -0.5, atol=1e-6)


def test_a_mesh_in_utm_coordinates_keeps_its_frame_and_its_millimetres(tmp_path):
    room = furnished_room().apply_translation(UTM)
    room.invert()
    room.export(tmp_path / "room.obj")
    simulate(tmp_path / "room.obj", "--out", tmp_path / "out", "--count", 1, "--no-camera", "-c", "changed")
    points = read_cloud(tmp_path / "out/map/prior_map.pcd") - UTM
    np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], [(-4, -3, -1.5), (4, 3, 1.5)], atol=1e-4)
    assert 0.5 < read_truth(tmp_path / "out/gt.txt")["000000"][0][3] - UTM[0] < 3.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["moon"], "unknown world 'moon'"),
        (["missing.obj"], "no such file"),
        (["cloud.ply"], "holds no triangles"),
        (["cut.ply"], "not a readable mesh"),
        (["doll_house.stl"], "is the place in metres"),
        (["millimetres.stl"], "is the place in metres"),
        (["room_tiny", "--density", "1e12"], "choose another density"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    write_cloud("cloud.ply", np.eye(3))
    (tmp_path / "cut.ply").write_bytes(furnished_room().export(file_type="ply")[:-20])
    furnished_room(0.1).export("doll_house.stl")
    furnished_room(1000).export("millimetres.stl")
    output = simulate(*words, "--out", "out", code=1)
    assert cause in output
    assert output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_timed_sweep_keeps_its_times_in_the_file(tmp_path):
    simulate("room_tiny", "--out", tmp_path, "--count", 1, "--no-camera", "-c", "moving", "-c", "timed")
    scan = Simulation(build_world("room_tiny"), conditions=["moving", "timed"]).sample(0).scan
    rows = PointCloud.from_path(tmp_path / "scenarios/000000/lidar.pcd").numpy(("x", "y", "z", "time"))
    np.testing.assert_array_equal(rows, np.column_stack([scan.points, scan.times_s]))


def test_track_b_has_the_organizers_layout(tmp_path):
    simulate("room_l", "--out", tmp_path, "--track-b", "--count", 1, "--no-camera", "-c", "beams16")
    samples = list(Simulation(build_world("room_l"), conditions=["beams16"]).steps(0))
    folder = tmp_path / "scenarios/B/000000"
    assert {path.name for path in folder.iterdir()} == {"steps", "odometry.txt", "imu.csv", "calib.json", "meta.json"}
    assert json.loads((folder / "meta.json").read_text())["track"] == "B"
    np.testing.assert_allclose(read_truth(tmp_path / "gt/B.txt")["000000"], samples[0].T_map_base, atol=1e-12)
    np.testing.assert_array_equal(read_cloud(folder / "steps/040/lidar.pcd"), samples[40].scan.points)
    np.testing.assert_array_equal(
        np.loadtxt(folder / "odometry.txt"), [s.scan.T_odom_base[:3].ravel() for s in samples]
    )
    imu = np.genfromtxt(folder / "imu.csv", delimiter=",", names=True)
    assert imu.dtype.names == ("t_rel", "ax", "ay", "az", "gx", "gy", "gz")
    assert (len(imu), imu["t_rel"][-1], round(imu["az"].mean(), 1)) == (4001, 20, 9.8)


def test_a_drives_bag_holds_what_the_library_gives(tmp_path):
    simulate("lab", "--out", tmp_path, "--drive", 40, "--carried-off", "-c", "beams16", "-c", "tilted")
    samples = list(Simulation(build_world("lab"), conditions=["beams16", "tilted"]).drive(40, carried_off=True))
    sweeps, truth = list(open_recording(tmp_path / "drive")), np.loadtxt(tmp_path / "truth.tum")
    for sample, sweep, row in zip(samples, sweeps, truth, strict=True):
        assert sweep.stamp_s == row[0]
        np.testing.assert_array_equal(row[1:4], sample.T_map_base[:3, 3])
        for field in ("points", "times_s", "T_base_lidar", "T_odom_base"):
            np.testing.assert_allclose(getattr(sweep, field), getattr(sample.scan, field), atol=1e-9)
    np.testing.assert_allclose(sweeps[8].gravity_in_base, samples[8].scan.gravity_in_base, atol=0.1)
    with AnyReader([tmp_path / "drive"]) as reader:
        assert reader.topics.keys() == {"/points", "/odom", "/imu", "/tf_static"}
