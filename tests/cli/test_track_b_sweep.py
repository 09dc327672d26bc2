"""The default method on drives, through the command."""

import shutil

import numpy as np
import pytest
from commands import SAMPLE, predictions_in, solver

from io_schema.clouds import read_cloud, write_cloud
from io_schema.tables import format_pose
from io_schema.truth import read_truth
from solver.loss import FINE, pose_error

NAME, T_MAP_BASE = next(iter(read_truth(SAMPLE / "gt.txt").items()))
SCENARIO = SAMPLE / "scenarios" / NAME
STEPS = 6


def write_parked_drive(folder, damaged_steps):
    for step in range(STEPS):
        (folder / f"steps/{step:03}").mkdir(parents=True)
        sweep = b"cut" if step < damaged_steps else (SCENARIO / "lidar.pcd").read_bytes()
        (folder / f"steps/{step:03}/lidar.pcd").write_bytes(sweep)
    (folder / "odometry.txt").write_text(f"{format_pose(np.eye(4).tolist())}\n" * STEPS)
    shutil.copy(SCENARIO / "calib.json", folder)


def solve(scenarios, out, workers):
    solver("--scenarios", scenarios, "--map", SAMPLE / "map", "--out", out, "--workers", workers, "--strict")
    return [(out / name).read_bytes() for name in ("predictions.json", "submission.txt")]


def spoil(folder, steps_used):
    """Other sweeps, a cut one, a lost one, and wild odometry."""
    later = sorted(folder.glob("steps/*"))[steps_used + 1 :]
    for step in later:
        write_cloud(step / "lidar.pcd", 1.3 * read_cloud(step / "lidar.pcd"))
    (later[-2] / "lidar.pcd").write_text("cut")
    shutil.rmtree(later[-1])
    kept = (folder / "odometry.txt").read_bytes().splitlines(keepends=True)[: steps_used + 1]
    (folder / "odometry.txt").write_bytes(b"".join(kept) + b"0 -1 0 9 1 0 0 9 0 0 1 9\n\xff\xfe garbage\n")
    (folder / "imu.csv").write_text("garbage")


@pytest.mark.parametrize("workers", [1, 2])
def test_nothing_after_steps_used_changes_a_byte(tmp_path, workers):
    for damaged_steps in range(2):
        write_parked_drive(tmp_path / f"B/{damaged_steps}", damaged_steps)
    before = solve(tmp_path / "B", tmp_path / "before", 1)
    for name, prediction in predictions_in(tmp_path / "before").items():
        assert pose_error(prediction.hypotheses[0].T_map_base, T_MAP_BASE).within(FINE)
        assert int(name) <= prediction.steps_used < STEPS - 2
        spoil(tmp_path / "B" / name, prediction.steps_used)
    assert solve(tmp_path / "B", tmp_path / "after", workers) == before


def test_each_track_gets_a_report(tmp_path):
    write_parked_drive(tmp_path / "scenarios/B/drive", 0)
    shutil.copytree(SCENARIO, tmp_path / "scenarios/A/single")
    solver(tmp_path, "--map", SAMPLE / "map", "--report", "--strict")
    pages = [(tmp_path / "output" / name).read_text() for name in ("report.html", "B/report.html")]
    assert [(">single<" in page, ">drive<" in page) for page in pages] == [(True, False), (False, True)]
