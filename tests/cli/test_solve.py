"""`solve`, `validate` and `inspect`, on real files and a scripted method."""

import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from commands import predictions_in
from PIL import Image
from scripted import TIES, UTM_M, Order, start_process, true_pose, write_data, write_scenario

from io_schema.layout import find_dataset
from io_schema.run_record import read_run_record
from io_schema.submission import read_submission
from solver.runner.methods import METHODS
from solver.runner.run import Run, Settings
from solver.scoring.grade import match_ids

SCHEMA = Path(__file__).parents[2] / "docs/predictions.schema.json"


@pytest.mark.parametrize(
    ("scenarios", "truth"),
    [("scenarios/dev/A", "scenarios/dev/gt/A.txt"), ("scenarios/A", "gt/A.txt"), ("scenarios", "gt.txt")],
)
def test_each_layout_is_solved_and_scored(solver, tmp_path, scenarios, truth):
    data = write_data(tmp_path, 3, scenarios, truth)
    solver(data)
    for name in ("predictions.json", "submission.txt"):
        grades = json.loads(solver("score", data / "output" / name, "--gt", data, "--json"))
        assert (grades["count"], grades["sr_fine"]) == (3, 1)
        assert grades["score"] > 99.9


def test_the_files_hold_exact_poses_and_match_the_schema(solver, data):
    solver("solve", data)
    content = json.loads((data / "output/predictions.json").read_text())
    jsonschema.validate(content, json.loads(SCHEMA.read_text()))
    entry = content["predictions"][1]
    assert [guess["weight"] for guess in entry["hypotheses"]] == [1, 0, 0, 0]
    assert np.array_equal(entry["covariance"], np.eye(6) * 1e-6)
    pose = np.array(entry["hypotheses"][0]["T_map_base"])
    assert np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max() < 1e-14
    assert np.array_equal(pose[:3, 3], UTM_M + 1)
    guesses = read_submission(data / "output/submission.txt")["000001"]
    assert len(guesses) == 3
    assert np.array_equal(guesses[0].T_map_base, pose)
    record = read_run_record(data / "output/run.json")
    assert (record.ending, record.constants["points"].value, record.stage_seconds["search"]) == ("complete", 10, 1)


def test_the_evidence_and_every_tied_rival_reach_the_files(solver, data):
    sweep = write_scenario(data / "scenarios/000000", order=Order.TIE) / "lidar.pcd"
    solver(data)
    written = json.loads((data / "output/predictions.json").read_text())["predictions"][0]
    for entry in (written, json.loads(solver("locate", data / "map", sweep, "--json"))):
        assert len(entry["hypotheses"]) == TIES
        assert entry["evidence"] == {
            "on_map": 0.5,
            "in_free_space": 0.25,
            "unmapped": 0.125,
            "through": 0.125,
            "log_likelihood_ratio": 12,
            "elsewhere_probability": 0.0625,
            "ties_cut": True,
        }
    assert len(read_submission(data / "output/submission.txt")["000000"]) == 3


def test_the_organizers_call_names_the_submission(solver, data, tmp_path):
    solver("--scenarios", data / "scenarios", "--map", data / "map/prior_map.pcd", "--out", tmp_path / "new/team.txt")
    names = {path.name for path in (tmp_path / "new").iterdir()}
    assert names == {"team.txt", "team.txt.meta.json", "predictions.json", "run.json"}
    meta = json.loads((tmp_path / "new/team.txt.meta.json").read_text())
    assert set(meta) == {"method_name", "runtime_sec_total", "runtime_sec_per_scenario", "peak_rss_mb", "machine"}


def test_hedging_spreads_the_weight_by_probability(solver, data):
    solver(data, "--hedge")
    weights = [guess.weight for guess in read_submission(data / "output/submission.txt")["000000"]]
    assert weights == pytest.approx([5 / 8, 2 / 8, 1 / 8], abs=1e-5)
    assert sum(weights) == 1


def test_bytes_do_not_depend_on_the_workers(solver, tmp_path):
    data = write_data(tmp_path / "data", 30)
    for workers in (1, 4):
        solver(data, "--workers", workers, "--out", tmp_path / str(workers))
        assert read_run_record(tmp_path / f"{workers}/run.json").workers == workers
    for name in ("predictions.json", "submission.txt"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "4" / name).read_bytes()


def cut(path):
    path.write_bytes(path.read_bytes()[:-13])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: cut(folder / "lidar.pcd"), "lidar.pcd"),
        (lambda folder: (folder / "lidar.pcd").write_bytes(b""), "empty"),
        (lambda folder: (folder / "lidar.pcd").unlink(), "no lidar.pcd"),
        (lambda folder: cut(folder / "calib.json"), "calib.json: not valid JSON"),
        (lambda folder: (folder / "calib.json").rename(folder / "Calibration.yaml"), "only calib.json is read"),
        (lambda folder: (folder / "meta.json").write_text('{"track": "B"}'), "track: expected 'A'"),
        (lambda folder: [shutil.rmtree(folder), folder.mkdir()], "no lidar.pcd"),
    ],
)
def test_a_damaged_scenario_fails_alone(solver, data, damage, cause):
    damage(data / "scenarios/000001")
    output = solver(data)
    predictions = predictions_in(data / "output")
    assert [p.status for p in predictions.values()] == ["ambiguous", "failed", "ambiguous", "ambiguous"]
    assert cause in predictions["000001"].reason
    assert f"000001 failed: {predictions['000001'].reason}" in output
    assert "Traceback" not in output
    solver(data, "--strict", code=1)
    assert cause in solver("validate", data, code=1)


@pytest.mark.parametrize(("order", "cause"), [(Order.REFUSE, "too few returns"), (Order.CRASH, "internal error")])
def test_an_exception_in_the_method_fails_one_scenario(solver, data, order, cause):
    write_scenario(data / "scenarios/000000", order=order)
    solver(data)
    assert cause in predictions_in(data / "output")["000000"].reason
    assert len(read_submission(data / "output/submission.txt")) == 3


def test_an_id_with_spaces_keeps_the_submission_readable(solver, data):
    write_scenario(data / "scenarios/aisle 3", 9)
    solver(data)
    assert "aisle 3" in predictions_in(data / "output")
    assert np.allclose(read_submission(data / "output/submission.txt")["aisle_3"][0].T_map_base, true_pose(9))


@pytest.mark.parametrize("names", [("a b", "a_b"), ("a b", "a\tb", "a%20b"), ("gt", "#1", "_1", '"q', "x,y", "s;t")])
def test_every_folder_keeps_its_own_answer_whatever_its_name(solver, tmp_path, names):
    data = write_data(tmp_path, 0)
    for number, name in enumerate(names):
        write_scenario(data / "scenarios" / name, number)
    solver(data, "--strict")
    assert set(predictions_in(data / "output")) == set(names)
    answers = match_ids(read_submission(data / "output/submission.txt"), names)
    assert [answers[name][0].T_map_base[2][3] for name in names] == [UTM_M[2] + n for n in range(len(names))]


def test_a_missing_calibration_is_the_identity_and_is_named(solver, data):
    for path in data.glob("scenarios/*/calib.json"):
        path.unlink()
    (data / "map/prior_map.pcd").rename(data / "prior_map.pcd")  # as in the organizers' smoke test
    (data / "map").rmdir()
    assert solver(data, "--strict").count("no calib.json, so T_base_lidar is the identity") == 1
    assert len(read_submission(data / "output/submission.txt")) == 4
    assert solver("validate", data).count("no calib.json, so T_base_lidar is the identity") == 4


def test_a_run_that_only_crashed_is_no_success(solver, tmp_path):
    data = write_data(tmp_path, 2, write=partial(write_scenario, order=Order.CRASH))
    solver(data, code=1)
    assert "internal error" in predictions_in(data / "output")["000001"].reason
    solver(write_data(tmp_path, 2, write=partial(write_scenario, order=Order.REFUSE)))


def test_no_camera_withholds_the_frame_and_validate_warns_of_a_bad_one(solver, data):
    spec = {"width_px": 8, "height_px": 6, "hfov_deg": 90}
    folder = write_scenario(data / "scenarios/000000", T_base_camera=np.eye(4).tolist(), camera=spec)
    Image.new("RGB", (8, 6)).save(folder / "camera.png")
    for flags, reason in (((), "with a camera"), (("--no-camera",), "without a camera")):
        solver(data, *flags)
        assert predictions_in(data / "output")["000000"].reason == reason
    assert "0 errors, 0 warnings" in solver("validate", data)
    (folder / "camera.png").write_text("not an image")
    assert "0 errors, 1 warnings" in solver("validate", data)


def test_an_empty_folder_shows_the_layout(solver, tmp_path):
    assert "scenarios/<id>/" in solver("solve", tmp_path, code=1)
    assert not list(tmp_path.iterdir())


def test_an_unusable_map_leaves_earlier_results(solver, data):
    solver(data)
    before = (data / "output/predictions.json").read_bytes()
    cut(data / "map/prior_map.pcd")
    assert "prior_map.pcd" in solver(data, code=1)
    assert (data / "output/predictions.json").read_bytes() == before


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("gt.txt", "overwrite an input"),
        ("tiles", "would change the map"),
        ("scenarios/000000/lidar.txt", "overwrite an input"),
        ("scenarios/000000/calib.json", "not a folder"),
    ],
)
def test_no_input_is_overwritten(solver, data, out, cause):
    shutil.copytree(data / "map", data / "tiles")
    (data / "scenarios/000000/lidar.txt").write_text("1 2 3\n")
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    assert cause in solver("--scenarios", data / "scenarios", "--map", data / "tiles", "--out", data / out, code=1)
    assert {path: path.read_bytes() for path in data.rglob("*") if path.is_file()} == before


def test_the_memory_budget_reaches_the_method_and_limits_the_workers(solver, data):
    assert "needs at least 330 MB" in solver(data, code=1, env={"SOLVER_MEMORY_BUDGET": "50M"})
    solver(data, "--workers", 4, "--memory-budget", "330M")
    record = read_run_record(data / "output/run.json")
    assert record.memory_budget_mb == 330
    assert record.workers < 4


@pytest.mark.parametrize(("left_s", "map_bytes"), [(3600, 470e6), (-1, 100e6)])
def test_a_short_time_budget_thins_the_map_as_far_as_the_method_allows(monkeypatch, data, left_s, map_bytes):
    monkeypatch.setitem(METHODS, "sweep", METHODS["sweep"]._replace(module="scripted", class_name="Scripted"))
    settings = Settings(time_budget_s=left_s, memory_budget_bytes=700_000_000)
    assert Run(find_dataset(data), settings, time.monotonic()).prepare().constants["budget"].value == map_bytes


def test_inspect_prints_constants_with_units(solver, data):
    rows = [" ".join(line.split()) for line in solver("inspect", data, "--map-up", "-y").splitlines()]
    assert "up 0 -1 0 the map's up" in rows
    assert "origin 512345.679 5432109.877 123.457 m of the map" in rows


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_keeps_what_is_done(data, number, code):
    write_scenario(data / "scenarios/000003", order=Order.HANG)
    with start_process(data, "--workers", 1) as process:
        try:
            while not (data / "output/run.json").exists():  # the first save as the run goes
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert [p.status for p in predictions_in(data / "output").values()] == ["ambiguous"] * 3 + ["failed"]
    assert read_run_record(data / "output/run.json").ending == ("running" if code < 0 else "interrupted")


def test_the_time_budget_ends_a_run_that_hangs(data, monkeypatch):
    write_scenario(data / "scenarios/000000", order=Order.HANG)
    monkeypatch.setenv("SOLVER_TIME_BUDGET", "1")
    with start_process(data, "--workers", 1) as process:
        assert "Out of time: 4 scenarios were not reached" in process.communicate()[1]
    assert process.returncode == 0
    assert "not reached" in predictions_in(data / "output")["000000"].reason


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "numpy"), (["score", "--help"], "numba")])
def test_light_commands_skip_heavy_imports(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "solver", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported
    assert not {unwanted, "scipy", "open3d", "matplotlib"} & set(imported)
