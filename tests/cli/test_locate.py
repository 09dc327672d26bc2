"""`solver locate`."""

import json
import shutil

import numpy as np
import pytest
from bags import KINDS, START_NS, TICK_NS, cloud, rows_of, static, write_bag
from click.testing import CliRunner
from commands import SAMPLE, invoke, solver
from places import map_of, samples_of
from scipy.spatial.transform import Rotation

from io_schema.clouds import read_cloud, write_cloud
from io_schema.truth import read_truth
from solver.cli import cli
from solver.geometry import rigid
from solver.loss import pose_error
from solver.scoring.angles import roll_pitch_yaw_deg

NAME, T_MAP_BASE = next(iter(read_truth(SAMPLE / "gt.txt").items()))
MAP, SCAN = SAMPLE / "map" / "prior_map.pcd", SAMPLE / "scenarios" / NAME / "lidar.pcd"
T_MAP_LIDAR = T_MAP_BASE @ json.loads(SCAN.with_name("calib.json").read_text())["T_base_lidar"]
OTHER_SCAN, OTHER_POSE = SAMPLE / "scenarios/000001/lidar.pcd", read_truth(SAMPLE / "gt.txt")["000001"]


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def test_it_prints_status_pose_and_uncertainty():
    rows = {line[:14].strip(): line[14:].split() for line in solver("locate", MAP, SCAN).splitlines()}
    assert rows["status"][0] == "confident"
    np.testing.assert_allclose(np.array(rows["x y z"][:3], float), T_MAP_LIDAR[:3, 3], atol=0.02)
    assert 0 < max(map(float, rows["uncertainty"][:3])) < 0.05


def test_a_y_up_utm_map_gives_json_and_an_aligned_scan(tmp_path):
    T_utm_map = np.array([[1, 0, 0, 5e5], [0, 0, 1, 100], [0, -1, 0, 5.4e6], [0, 0, 0, 1]])
    write_cloud(tmp_path / "map.laz", moved(read_cloud(MAP), T_utm_map))
    write_cloud(tmp_path / "scan.npy", np.vstack([points := read_cloud(SCAN), [[np.nan] * 3, [0, 0, 0]]]))
    files = tmp_path / "map.laz", tmp_path / "scan.npy"
    output = solver("locate", *files, "--map-up", "y", "--json", "--save-aligned", tmp_path / "aligned.ply")
    result = json.loads(output[output.index("{") :])
    assert result["status"] == "confident"
    assert pose_error(result["T_map_base"], T_utm_map @ T_MAP_LIDAR).loss < 0.01
    np.testing.assert_allclose(np.square(result["position_sigma_m"]), np.diag(result["covariance"])[:3])
    expected = moved(points, np.array(result["T_map_base"]))
    np.testing.assert_allclose(read_cloud(tmp_path / "aligned.ply"), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("target", ["scan.pcd", "tiles/tile.pcd", "tiles/new.pcd", "tiles/../scan.pcd"])
def test_the_aligned_scan_never_changes_an_input(tmp_path, target):
    (tmp_path / "tiles").mkdir()
    files = [shutil.copy(SCAN, tmp_path / name) for name in ("tiles/tile.pcd", "scan.pcd")]
    assert "would" in solver("locate", tmp_path / "tiles", files[1], "--save-aligned", tmp_path / target, code=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.pcd")} == dict.fromkeys(files, SCAN.read_bytes())


def test_a_cut_scan_is_one_line_that_names_it(tmp_path):
    (tmp_path / "scan.pcd").write_bytes(SCAN.read_bytes()[:5000])
    (line,) = solver("locate", MAP, tmp_path / "scan.pcd", code=1).splitlines()
    assert "scan.pcd: the file is cut short" in line


def answers(*arguments, code=0):
    return [json.loads(line) for line in invoke("locate", MAP, *arguments, "--json", code=code).stdout.splitlines()]


def is_at(answer, pose):
    return answer["status"] == "confident" and pose_error(answer["T_map_base"], pose).loss < 0.01


def test_several_scans_give_a_line_each_and_a_damaged_one_fails_alone(tmp_path):
    (cut := tmp_path / "cut.pcd").write_bytes(SCAN.read_bytes()[:5000])
    first, lost, second = answers(SCAN, cut, OTHER_SCAN, "--save-aligned", tmp_path / "both.pcd", code=1)
    assert is_at(first, T_MAP_LIDAR) and is_at(second, OTHER_POSE)
    assert (lost["scan"], lost["status"], second["scan"]) == (str(cut), "failed", str(OTHER_SCAN))
    assert len(read_cloud(tmp_path / "both.pcd")) == len(read_cloud(SCAN)) + len(read_cloud(OTHER_SCAN))
    tables = solver("locate", MAP, SCAN, OTHER_SCAN).split("\n\n")
    assert [table.split()[:2] for table in tables] == [["scan", str(SCAN)], ["scan", str(OTHER_SCAN)]]


def test_a_calibration_gives_the_pose_of_the_base(tmp_path):
    T_base_lidar = np.array([[1, 0, 0, 0.3], [0, -1, 0, 0], [0, 0, -1, 0.2], [0, 0, 0, 1]])
    (calib := tmp_path / "rig.json").write_text(json.dumps({"T_base_lidar": T_base_lidar.tolist()}))
    write_cloud(tmp_path / "inverted.pcd", read_cloud(SCAN) * [1, -1, -1])
    (answer,) = answers(tmp_path / "inverted.pcd", "--calib", calib, "--save-aligned", tmp_path / "aligned.pcd")
    assert is_at(answer, T_MAP_LIDAR @ rigid(np.eye(3), [-0.3, 0, -0.2]))
    np.testing.assert_allclose(read_cloud(tmp_path / "aligned.pcd"), moved(read_cloud(SCAN), T_MAP_LIDAR), atol=0.05)


def test_a_bag_gives_its_first_sweep_or_the_one_at_a_time(tmp_path):
    T_base_lidar = rigid(np.eye(3), [0.5, 0, 0.3])
    stamps_ns = START_NS, START_NS + 20 * TICK_NS
    paths = dict(zip(stamps_ns, (SCAN, OTHER_SCAN), strict=True))
    sweeps = [("/points", ns, cloud(ns, rows_of(read_cloud(path)))) for ns, path in paths.items()]
    write_bag(bag := tmp_path / next(iter(KINDS)), [static("base_link", "lidar", T_base_lidar), *sweeps])
    (first,), (second,) = answers(bag), answers(bag, "--at", 20 * TICK_NS / 1e9)
    assert is_at(first, T_MAP_LIDAR @ np.linalg.inv(T_base_lidar))
    assert is_at(second, OTHER_POSE @ np.linalg.inv(T_base_lidar))
    assert (second["stamp"], second["base_frame"]) == (stamps_ns[1] / 10**9, "base_link")
    assert "apply to bags" in solver("locate", MAP, SCAN, "--at", 2, code=2)


def test_a_hint_confines_the_search_and_never_bends_the_answer():
    (x, y), yaw_deg = T_MAP_LIDAR[:2, 3], roll_pitch_yaw_deg(T_MAP_LIDAR)[2]
    hint = "--near", f"{x + 1},{y - 1}", "--within", 2, "--heading"
    assert is_at(answers(SCAN, *hint, yaw_deg + 20)[0], T_MAP_LIDAR)
    assert answers(SCAN, *hint, yaw_deg + 90, "--heading-within", 10)[0]["status"] == "no_match"
    assert "takes neither" in solver("locate", MAP, SCAN, *hint, 0, "--method", "bands", code=2)


def test_near_chooses_between_twin_rooms(tmp_path):
    sample, files = samples_of("twin_rooms", 4)[0], (tmp_path / "map.pcd", tmp_path / "scan.pcd")
    write_cloud(files[0], map_of("twin_rooms"))
    write_cloud(files[1], sample.scan.points)
    hint = "--near", ",".join(map(str, sample.T_map_base[:3, 3] + (1, 1, 0))), "--within", 3
    alone, hinted = (json.loads(invoke("locate", *files, "--json", *options).stdout) for options in ((), hint))
    assert alone["status"] == "ambiguous"
    assert is_at(hinted, sample.T_map_base @ sample.scan.T_base_lidar)


def test_a_tolerance_finer_than_the_pose_is_known_is_not_met():
    assert answers(SCAN, "--tolerance", "0.00001,0.00001")[0]["status"] == "ambiguous"


@pytest.mark.parametrize("shift", [None, (30, -20, 0), (513_748, 5_403_125, 290)])
def test_a_sweep_in_site_coordinates_is_named(tmp_path, shift):
    T_site_lidar = T_MAP_LIDAR if shift is None else rigid(np.eye(3), shift)
    write_cloud(tmp_path / "site.pcd", moved(read_cloud(SCAN), T_site_lidar))
    result = CliRunner().invoke(cli, ["locate", str(MAP), str(tmp_path / "site.pcd"), "--json"])
    assert "site coordinates" in json.loads(result.stdout)["reason"]
    assert "site coordinates" not in answers(SCAN)[0]["reason"]


def test_the_printed_angles_give_the_rotation_back():
    upright = Rotation.from_euler("xyz", [[20, 90, 50], [20, -90, 50]], degrees=True)
    for matrix in [*Rotation.random(50, 0).as_matrix(), *upright.as_matrix()]:
        again = Rotation.from_euler("xyz", roll_pitch_yaw_deg(matrix), degrees=True)
        np.testing.assert_allclose(again.as_matrix(), matrix, atol=1e-9)
