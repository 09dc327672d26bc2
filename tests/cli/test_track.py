"""`solver track`, on simulated drives."""

import json
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from bags import START_NS, TICK_NS, cloud, odometry, rows_of, static, write_bag
from commands import invoke, solver
from places import map_of, samples_of, transform
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from io_schema.clouds import write_cloud
from io_schema.recordings import open_recording
from io_schema.track import json_schema, read_track
from solver.geometry import rigid
from solver.loss import FINE, pose_error

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    solver("simulate", "room_l", "--out", folder, "--drive", 24, "-c", "beams16")
    solver("track", folder / "map", folder / "drive", "--out", folder / "out", "--mcap")
    return folder


@pytest.fixture
def parked(tmp_path):
    """The map's file, and a sweep from a robot that stands there."""
    write_cloud(tmp_path / "map.pcd", map_of("room_l"))
    return tmp_path / "map.pcd", samples_of("room_l", 1, "beams16")[0]


def standing(sample, ticks):
    return [
        ("/points", index, cloud(START_NS + tick * TICK_NS, rows_of(sample.scan.points)))
        for index, tick in enumerate(ticks)
    ]


def read_tum(path):
    rows = np.loadtxt(path, ndmin=2)
    return dict(zip(rows[:, 0], rigid(Rotation.from_quat(rows[:, 4:]).as_matrix(), rows[:, 1:4]), strict=True))


def matrix(position, turn):
    return rigid(Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix(), [position.x, position.y, position.z])


def test_every_sweep_has_a_line_and_the_confident_poses_are_the_bases(drive):
    truth, lines = read_tum(drive / "truth.tum"), list(read_track(drive / "out/track.jsonl"))
    sure = {line.stamp: line.T_map_base for line in lines if line.status == "confident"}
    assert [line.stamp for line in lines] == list(truth)
    assert len(sure) >= 10
    assert pose_error(list(sure.values()), [truth[stamp] for stamp in sure]).translation_m.max() < 0.15
    assert pose_error(list(sure.values()), [truth[stamp] for stamp in sure]).within(FINE).all()
    exported = read_tum(drive / "out/poses.tum")
    assert list(exported) == list(sure)
    np.testing.assert_allclose(list(exported.values()), list(sure.values()), atol=1e-6)


def test_the_lines_obey_the_published_schema(drive):
    published = (ROOT / "docs/track.schema.json").read_text()
    assert published == json_schema()
    for line in (drive / "out/track.jsonl").read_text().splitlines():
        jsonschema.validate(json.loads(line), json.loads(published))


def test_the_record_names_the_sources_and_the_cost(drive):
    record = json.loads((drive / "out/track_run.json").read_text())
    assert [record[f"{kind}_topic"] for kind in ("cloud", "odometry", "imu")] == ["/points", "/odom", "/imu"]
    assert (record["base_frame"], record["ending"], record["warnings"]) == ("base_link", "complete", [])
    assert sum(record["statuses"].values()) == record["sweeps"] == 24
    assert record["cpu_ms_per_sweep"] > 0


def test_the_mcap_joins_the_map_to_the_bags_odometry(drive):
    sure, sweeps = read_tum(drive / "out/poses.tum"), {each.stamp_s: each for each in open_recording(drive / "drive")}
    with AnyReader([drive / "out/poses.mcap"]) as reader:
        messages = [(when_ns, reader.deserialize(raw, to.msgtype)) for to, when_ns, raw in reader.messages()]
    for stamp, (when_ns, pose), (_, tf) in zip(sure, messages[::2], messages[1::2], strict=True):
        (link,) = tf.transforms
        assert (when_ns, link.header.frame_id, link.child_frame_id) == (sweeps[stamp].recorded_ns, "map", "odom")
        np.testing.assert_allclose(matrix(pose.pose.pose.position, pose.pose.pose.orientation), sure[stamp], atol=1e-6)
        T_map_odom = matrix(link.transform.translation, link.transform.rotation)
        np.testing.assert_allclose(T_map_odom @ sweeps[stamp].T_odom_base, sure[stamp], atol=1e-5)


def test_equal_input_gives_equal_bytes(drive, tmp_path):
    solver("track", drive / "map", drive / "drive/drive.mcap", "--out", tmp_path)
    assert (tmp_path / "track.jsonl").read_bytes() == (drive / "out/track.jsonl").read_bytes()


def test_bad_stamps_and_empty_clouds_cost_only_themselves(parked, tmp_path):
    map_file, sample = parked
    entries = standing(sample, [100, 101, 101, 103, 102, 900, 104, 105, 106])
    entries[7] = "/points", 7, cloud(START_NS + 105 * TICK_NS, rows_of(np.empty((0, 3))))
    output = solver("track", map_file, write_bag(tmp_path / "a.bag", entries), "--out", tmp_path)
    outcomes = {round(10 * line.stamp) % 1000: line.status for line in read_track(tmp_path / "track.jsonl")}
    assert outcomes == dict.fromkeys([100, 101, 103, 900, 104, 106], "confident") | dict.fromkeys([102, 105], "failed")
    assert re.search("left out +1, whose stamps repeat", output)
    assert "Warning: the stamps jump back" in output


def test_a_folder_of_sweeps_takes_its_mounting_from_calib(parked, tmp_path):
    map_file, sample = parked
    (tmp_path / "sweeps").mkdir()
    for index in range(3):
        write_cloud(tmp_path / f"sweeps/{index}.ply", sample.scan.points)
    (tmp_path / "calib.json").write_text(json.dumps({"T_base_lidar": sample.scan.T_base_lidar.tolist()}))
    solver("track", map_file, tmp_path / "sweeps", "--calib", tmp_path / "calib.json", "--out", tmp_path)
    poses = read_tum(tmp_path / "poses.tum")
    assert list(poses) == [0, 0.1, 0.2]
    assert pose_error(list(poses.values()), sample.T_map_base).translation_m.max() < 0.03


@pytest.mark.parametrize(("options", "warns"), [([], True), (["--no-odometry"], False)])
def test_odometry_that_the_tracker_distrusts_gets_a_warning(parked, tmp_path, options, warns):
    map_file, sample = parked
    wheels = [("/odom", i, odometry(START_NS + i * TICK_NS, transform(shift_m=(i, 0, 0)))) for i in range(12)]
    entries = [static("base_link", "lidar", sample.scan.T_base_lidar), *wheels, *standing(sample, range(12))]
    result = invoke("track", map_file, write_bag(tmp_path / "mcap", entries), "--out", tmp_path, *options)
    assert result.stderr.count("the odometry contradicts the LiDAR") == warns
    poses = list(read_tum(tmp_path / "poses.tum").values())
    assert len(poses) == 12
    assert pose_error(poses, sample.T_map_base).translation_m.max() < 0.03


def test_a_run_with_no_usable_sweep_fails(parked, tmp_path):
    (tmp_path / "sweeps").mkdir()
    (tmp_path / "sweeps/0.pcd").write_text("cut")
    assert "none of its sweeps can be used" in solver(
        "track", parked[0], tmp_path / "sweeps", "--out", tmp_path, code=1
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.pcd drive --out out", "missing.pcd"),
        ("map missing --out out", "missing: no such file"),
        ("map drive --out drive --mcap", "a part of the recording"),
        ("map out/poses.mcap --out out --mcap", "no point cloud"),
        ("map drive --out out --calib truth.tum", "not valid JSON"),
    ],
)
def test_a_mistake_is_one_line_and_harms_no_file(drive, monkeypatch, words, cause):
    monkeypatch.chdir(drive)
    before = {path: path.stat().st_mtime_ns for path in drive.rglob("*") if path.is_file()}
    output = solver("track", *words.split(), code=1)
    assert cause in output
    assert output.count("\n") == 1
    assert {path: path.stat().st_mtime_ns for path in drive.rglob("*") if path.is_file()} == before


def test_ctrl_c_keeps_what_is_done(parked, tmp_path):
    map_file, sample = parked
    write_cloud(tmp_path / "sweep.pcd", sample.scan.points)
    (tmp_path / "sweeps").mkdir()
    for index in range(10_000):
        (tmp_path / f"sweeps/{index}.pcd").hardlink_to(tmp_path / "sweep.pcd")
    command = [sys.executable, "-m", "solver", "track", map_file, "sweeps", "--mcap"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        while not ((track := tmp_path / "output/track.jsonl").exists() and track.stat().st_size):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Interrupted after" in process.communicate()[1]
    lines = list(read_track(track))
    assert process.returncode == 130
    assert 0 < len(lines) == len(read_tum(tmp_path / "output/poses.tum")) < 10_000
    with AnyReader([tmp_path / "output/poses.mcap"]) as reader:
        assert reader.message_count == 2 * len(lines)


def test_the_readmes_drive_is_tracked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^    solver ((?:simulate|track) .*?)(?: +#.*)?$", (ROOT / "README.md").read_text(), re.M)
    for command in commands:
        solver(*shlex.split(command))
    (truth,), (poses,) = (map(read_tum, tmp_path.rglob(name)) for name in ("truth.tum", "poses.tum"))
    assert len(poses) > len(truth) / 2
    assert pose_error(list(poses.values()), [truth[stamp] for stamp in poses]).within(FINE).all()
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/robot.md").read_text(), re.DOTALL)
    exec(example, names := {})
    assert pose_error(names["result"].T_map_base, truth[max(truth)]).within(FINE)
