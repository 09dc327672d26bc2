"""A cloud file as a sweep: its frame, its times and its size."""

import tracemalloc

import numpy as np
import pypcd4
import pytest
from cloud_files import cloud, e57, pcd_header, ply_header, put, saved
from commands import SAMPLE
from scipy.spatial.transform import Rotation
from scripted import write_scenario

from io_schema.clouds import read_cloud, read_sweep, sweep
from io_schema.errors import InputError
from solver.runner.loading import load_scan

SWEEP = read_cloud(SAMPLE / "scenarios/000000/lidar.pcd")
TURN = Rotation.from_euler("xyz", [3, -2, 70], degrees=True)
QUAT_WXYZ = np.roll(TURN.as_quat(), 1)
TIMES_S = np.linspace(0, 0.1, 300)


def with_viewpoint(points, position):
    line = " ".join(map(str, ["VIEWPOINT", *position, *QUAT_WXYZ]))
    header = pcd_header(len(points), "binary", size="8 8 8").replace(b"POINTS", f"{line}\nPOINTS".encode())
    return header + points.astype("<f8").tobytes()


@pytest.mark.parametrize("position", [(0.4, 0.3, 0), (40, -7, 12), (513_748, 5_403_125, 290)])
@pytest.mark.parametrize("is_moved", [True, False])
def test_a_sweep_with_a_viewpoint_comes_in_the_sensors_frame_and_a_map_as_it_is(tmp_path, position, is_moved):
    stored = TURN.apply(SWEEP) + position if is_moved else SWEEP
    path = put(tmp_path / "a.pcd", with_viewpoint(np.vstack([stored, [0, 0, 0]]), position))
    np.testing.assert_allclose(read_sweep(path).points, np.vstack([SWEEP, [0, 0, 0]]), rtol=0, atol=1e-6)
    np.testing.assert_array_equal(read_cloud(path)[:-1], stored)


def test_without_rings_only_a_distant_viewpoint_tells_the_frame(tmp_path):
    far = put(tmp_path / "far.pcd", with_viewpoint(TURN.apply(cloud()) + 500, (500, 500, 500)))
    np.testing.assert_allclose(read_sweep(far).points, cloud(), atol=1e-9)
    with pytest.raises(InputError, match=r"cannot tell .* VIEWPOINT"):
        read_sweep(put(tmp_path / "near.pcd", with_viewpoint(cloud(), (1, 2, 0))))


def test_an_e57_sweep_is_in_its_scanners_frame(tmp_path):
    posed = (cloud(), QUAT_WXYZ, np.array([40.0, -7, 12]))
    np.testing.assert_allclose(read_sweep(put(tmp_path / "a.e57", e57(posed))).points, cloud(), atol=1e-9)
    with pytest.raises(InputError, match="2 scans from different places"):
        read_sweep(put(tmp_path / "b.e57", e57(posed, cloud())))


def timed_pcd(name, values, encoding):
    points = pypcd4.PointCloud.from_points([values, *cloud().T], (name, *"xyz"), (values.dtype, *[np.float32] * 3))
    return saved(points.save, encoding)


TIMED = {
    "ouster.pcd": timed_pcd("t", (TIMES_S * 1e9).astype(np.uint32), pypcd4.Encoding.BINARY),
    "velodyne.pcd": timed_pcd("time", np.float32(TIMES_S - 0.1), pypcd4.Encoding.ASCII),
    "hesai.pcd": timed_pcd("timestamp", 1.7e9 + TIMES_S, pypcd4.Encoding.BINARY_COMPRESSED),
    "a.ply": ply_header(300, "binary_little_endian").replace(b"end_", b"property float Time\nend_")
    + np.column_stack([cloud(), TIMES_S]).astype("<f4").tobytes(),
    "a.npy": saved(np.save, np.rec.fromarrays([*cloud().T, TIMES_S * 1e6], names="x,y,z,t")),
    "a.csv": saved(np.savetxt, np.c_[1.7e9 + TIMES_S, cloud()], "%.6f", ",", header="timestamp,x,y,z", comments=""),
}


@pytest.mark.parametrize("name", TIMED)
def test_times_count_from_the_middle_of_the_sweep(tmp_path, name):
    (write_scenario(tmp_path) / "lidar.pcd").unlink()
    put((tmp_path / name).with_stem("lidar"), TIMED[name])
    scan = load_scan(tmp_path)
    np.testing.assert_array_equal(scan.points, cloud())
    np.testing.assert_allclose(scan.times_s, TIMES_S - 0.05, atol=2e-6)


@pytest.mark.parametrize("times", [("noon", "later"), (5, 5)])
def test_times_that_say_nothing_cost_no_point(tmp_path, times):
    points, times_s, _ = read_sweep(put(tmp_path / "a.csv", "x,y,z,time\n1,2,3,{}\n4,5,6,{}\n".format(*times)))
    assert (points.tolist(), times_s) == ([[1, 2, 3], [4, 5, 6]], None)


@pytest.mark.parametrize("name", ["hesai.pcd", "a.csv"])
def test_thinning_keeps_each_point_with_its_time(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sweep, "KEPT_POINTS", 100)
    points, times_s, thinned = read_sweep(put(tmp_path / name, TIMED[name]))
    numbers = [cloud().tolist().index(point) for point in points.tolist()]
    assert (thinned, len(points)) == (True, pytest.approx(100, abs=3))
    np.testing.assert_allclose(times_s, TIMES_S[numbers] - 0.05, atol=1e-3)


def test_a_huge_sweep_is_thinned_as_it_is_read_and_keeps_every_beam(tmp_path):
    count, beams = 8 * sweep.KEPT_POINTS, 128
    lidar = {"beams": beams, "horizontal_samples": 1, "vertical_min_deg": 0, "vertical_max_deg": 9, "range_max_m": 9}
    body = np.repeat(np.arange(count, dtype="<f4") % beams, 3).tobytes()
    put(write_scenario(tmp_path, lidar=lidar) / "lidar.pcd", pcd_header(count, "binary") + body)
    tracemalloc.start()
    scan = load_scan(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(body) / 2
    np.testing.assert_allclose(np.bincount(scan.points[:, 0].astype(int)), [sweep.KEPT_POINTS / beams] * beams, 0.02)
    assert scan.pattern is None  # the beams that were dropped must not count as silent
