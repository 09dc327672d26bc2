"""`solver locate`."""

import json
import shutil

import numpy as np
import pytest
from commands import SAMPLE, solver
from scipy.spatial.transform import Rotation

from io_schema.clouds import read_cloud, write_cloud
from io_schema.truth import read_truth
from solver.loss import pose_error
from solver.scoring.angles import roll_pitch_yaw_deg

NAME, T_MAP_BASE = next(iter(read_truth(SAMPLE / "gt.txt").items()))
MAP, SCAN = SAMPLE / "map" / "prior_map.pcd", SAMPLE / "scenarios" / NAME / "lidar.pcd"
T_MAP_LIDAR = T_MAP_BASE @ json.loads(SCAN.with_name("calib.json").read_text())["T_base_lidar"]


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


def test_the_printed_angles_give_the_rotation_back():
    upright = Rotation.from_euler("xyz", [[20, 90, 50], [20, -90, 50]], degrees=True)
    for matrix in [*Rotation.random(50, 0).as_matrix(), *upright.as_matrix()]:
        again = Rotation.from_euler("xyz", roll_pitch_yaw_deg(matrix), degrees=True)
        np.testing.assert_allclose(again.as_matrix(), matrix, atol=1e-9)
