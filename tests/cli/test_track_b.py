"""Track B through `solve`, `validate`, `score` and `export`, on real files and a scripted method."""

import json
import shutil

import jsonschema
import numpy as np
import pytest
from commands import invoke, predictions_in
from PIL import Image
from scripted import UTM_M, write_data, write_drive

from io_schema.predictions import json_schema
from io_schema.run_record import read_run_record

FILES = {"predictions.json", "submission.txt", "submission.txt.meta.json", "run.json"}
WHOLE = [[20, 0, True, False], [20, 0.5, False, False], [20, 1, False, False]]  # points, odometry, gravity, camera


@pytest.fixture
def drives(tmp_path):
    return write_data(tmp_path / "data", 3, "scenarios/B", "gt/B.txt", write_drive)


@pytest.fixture
def both(drives):
    return write_data(drives, 2, "scenarios/A", "gt/A.txt")


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def widths(submission):
    return {len(line.split()) for line in submission.read_text().splitlines()}


def seen(data):
    return json.loads(predictions_in(data / "output")["000000"].reason)


@pytest.mark.parametrize(
    ("scenarios", "truth"),
    [("scenarios/dev/B", "scenarios/dev/gt/B.txt"), ("scenarios/B", "gt/B.txt"), ("scenarios", "gt.txt")],
)
def test_drives_alone_get_the_usual_files(solver, tmp_path, scenarios, truth):
    data = write_data(tmp_path, 3, scenarios, truth, write_drive)
    assert "0 errors, 0 warnings" in solver("validate", data)
    solver(data, "--strict")
    out = data / "output"
    assert names_in(out) == FILES
    jsonschema.validate(json.loads((out / "predictions.json").read_text()), json.loads(json_schema()))
    assert (out / "submission.txt").read_text().startswith("000000 0 1.0 2 1.0 ")
    assert read_run_record(out / "run.json").track == "B"
    for name in ("predictions.json", "submission.txt"):
        grades = json.loads(solver("score", out / name, "--gt", data, "--json"))
        assert grades["score"] == pytest.approx(100 - 2 * 0.625, abs=0.02)
    solver("export", out / "submission.txt", "--gt", data)
    for name in ("poses.tum", "truth.tum"):
        assert np.loadtxt(out / name)[:, 3].tolist() == [UTM_M[2] + number for number in range(3)]


@pytest.mark.parametrize(("scenarios", "truth"), [("scenarios/A", "gt/A.txt"), ("scenarios", "gt.txt")])
def test_with_both_tracks_b_gets_a_folder(solver, drives, scenarios, truth):
    data = write_data(drives, 2, scenarios, truth)
    solver(data, "--strict")
    out = data / "output"
    assert names_in(out) == FILES | {"B"}
    assert names_in(out / "B") == FILES
    assert (widths(out / "submission.txt"), widths(out / "B/submission.txt")) == ({15}, {16})
    grades = json.loads(solver("score", out, "--gt", data, "--json"))
    scores = {track: (each["count"], round(each["score"] * 4) / 4) for track, each in grades.items()}
    assert scores == {"A": (2, 100), "B": (3, 98.75)}
    (data / "gt/B.txt").unlink()
    assert "Track B has no ground truth" in solver("score", out, "--gt", data)
    assert "no ground truth for Track B" in solver("score", out / "B/submission.txt", "--gt", data, code=1)


@pytest.mark.parametrize(
    ("scenarios", "expected"),
    [("A", {"t.txt": 15}), ("B", {"t.txt": 16}), ("B/000001", {"t.txt": 16}), ("", {"t.txt": 15, "B/t.txt": 16})],
)
def test_the_scenarios_given_decide_a_named_submissions_track(solver, both, tmp_path, scenarios, expected):
    out = tmp_path / "out"
    solver("--scenarios", both / "scenarios" / scenarios, "--map", both / "map", "--out", out / "t.txt", "--strict")
    assert {str(path.relative_to(out)): widths(path).pop() for path in out.rglob("*.txt")} == expected


def test_an_empty_folder_among_drives_is_a_failed_drive(solver, tmp_path):
    data = write_data(tmp_path, 2, write=write_drive)
    (data / "scenarios/000002").mkdir()
    solver(data)
    assert names_in(data / "output") == FILES
    assert [each.steps_used for each in predictions_in(data / "output").values()] == [2, 2, None]


def test_each_step_has_its_odometry_and_frame_and_only_the_first_has_gravity(solver, tmp_path):
    data, spec = write_data(tmp_path, 0), {"width_px": 8, "height_px": 6, "hfov_deg": 90}
    folder = write_drive(data / "scenarios/000000", T_base_camera=np.eye(4).tolist(), camera=spec)
    for name in ("000/camera.png", "002/camera.jpg"):
        Image.new("RGB", (8, 6)).save(folder / "steps" / name)
    solver(data)
    assert seen(data) == [[20, 0, True, True], [20, 0.5, False, False], [20, 1, False, True]]
    solver(data, "--no-camera")
    assert seen(data) == WHOLE


def set_line(path, index, line):
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join([*lines[:index], line, *lines[index + 1 :]]))


@pytest.mark.parametrize(
    ("damage", "changes", "cause"),
    [
        (lambda f: (f / "steps/001/lidar.pcd").write_text("cut"), {(1, 0): 0}, "step 1 is left out"),
        (lambda f: shutil.rmtree(f / "steps/001"), {(1, 0): 0}, "step 1 is left out"),
        (lambda f: shutil.rmtree(f / "steps/000"), {(0, 0): 0}, "step 0 is left out"),
        (lambda f: set_line(f / "odometry.txt", 1, b"1 0 0 \xff"), {(1, 1): None}, "line 2: expected 12 fields"),
        (lambda f: set_line(f / "odometry.txt", 1, b"nan " * 12), {(1, 1): None}, "line 2: T_odom_base"),
        (lambda f: set_line(f / "odometry.txt", 1, b"#N/A" + b" 0" * 11), {(1, 1): None}, "line 2: T_odom_base"),
        (lambda f: set_line(f / "odometry.txt", 0, b"garbage"), {}, "line 1: expected 12 fields"),
        (lambda f: (f / "odometry.txt").unlink(), {(0, 1): None, (1, 1): None, (2, 1): None}, "odometry is not used"),
        (lambda f: (f / "odometry.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0"), {(1, 1): None, (2, 1): None}, "it ends"),
    ],
)
def test_damage_costs_a_step_and_not_the_drive(solver, drives, damage, changes, cause):
    damage(drives / "scenarios/B/000000")
    assert cause in solver(drives, "--strict")
    assert seen(drives) == [[changes.get((i, j), was) for j, was in enumerate(step)] for i, step in enumerate(WHOLE)]
    assert predictions_in(drives / "output")["000000"].steps_used == 2
    assert cause in solver("validate", drives)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: f"Run of 4 March\n\n# r11 r12\n{text}".replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("a b c d e f g h i j k l\n" + text).replace(" ", ";").replace(".", ",").encode(),
        lambda text: text.replace("0 0 1 0\n", "0 0 1 7\n").encode(),
    ],
    ids=["title", "spreadsheet", "another origin"],
)
def test_odometry_as_people_save_it(solver, drives, save):
    path = drives / "scenarios/B/000000/odometry.txt"
    path.write_bytes(save(path.read_text()))
    solver(drives)
    assert seen(drives) == WHOLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t_rel,ax,ay,az,gx,gy,gz\n", "no samples"),
        ("t,a,b\n0,1,2\n", "expected a header with the columns t_rel"),
        ("t_rel,ax,ay,az,gx,gy,gz\n0,0,0,9,0,0,0\n1,0,0\n", "line 3: az"),
        ("t_rel,ax,ay,az,gx,gy,gz\n1,0,0,9,0,0,0\n0,0,0,9,0,0,0\n", "line 3: t_rel: expected times that rise"),
    ],
)
def test_the_imu_is_validated_and_otherwise_unused(solver, drives, text, cause):
    (drives / "scenarios/B/000000/imu.csv").write_text(text)
    assert cause in solver("validate", drives)
    assert "imu.csv" not in solver(drives, "--strict")


def test_a_drive_with_no_usable_step_fails_alone(solver, drives):
    for path in drives.glob("scenarios/B/000001/steps/*/lidar.pcd"):
        path.write_bytes(b"")
    solver(drives)
    assert [each.status for each in predictions_in(drives / "output").values()] == ["ambiguous", "failed", "ambiguous"]
    assert "no step can be used" in solver("validate", drives, code=1)


def test_no_output_replaces_a_drives_file(solver, drives):
    assert "overwrite an input" in solver(drives, "--out", drives / "scenarios/B/000000/odometry.txt", code=1)


def test_the_reference_methods_stay_on_track_a(drives):
    assert "takes Track A alone" in invoke(drives, "--method", "bands", code=1).output
    assert not (drives / "output").exists()
