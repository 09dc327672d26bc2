"""The report, made by the commands from the sample data and used in Chromium."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from commands import SAMPLE, answer, solver, write_predictions, write_submission
from pages import choose, column, packed, pixel_of, report, trace
from scipy.spatial.transform import Rotation

from io_schema.clouds import read_cloud, write_cloud
from io_schema.truth import read_truth, write_truth

TRUTH = read_truth(SAMPLE / "gt.txt")
RIGHT, OTHER, WRONG, FAILED = list(TRUTH)[:4]
MARKUP = "<b>x&amp;<img src=x onerror=alert(1)>"


def shifted(pose, metres):
    return pose + np.outer([metres, metres, 0, 0], [0, 0, 0, 1])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A right answer, a wrong one whose rival is right, a failure, and names that look like markup."""
    folder = tmp_path_factory.mktemp("report")
    data = shutil.copytree(SAMPLE, folder / MARKUP)
    (data / "scenarios" / OTHER).rename(data / "scenarios" / MARKUP)
    write_truth(data / "gt.txt", {name: TRUTH[name] for name in (RIGHT, WRONG, FAILED)} | {MARKUP: TRUTH[OTHER]})
    predictions = [
        answer(RIGHT, "confident", TRUTH[RIGHT]),
        answer(MARKUP, "no_match", shifted(TRUTH[OTHER], 0.5), reason="</script><i>leaning</i>"),
        answer(WRONG, "ambiguous", shifted(TRUTH[WRONG], 1.7), TRUTH[WRONG], reason="Two aisles look alike."),
        answer(FAILED, "failed", reason="The scan is cut short."),
    ]
    return report(folder, data, predictions)


def test_the_table_starts_worst_first_and_sorts(visit, mixed):
    page = visit(mixed)
    assert "51.313\nscore" in page.inner_text("#figures")  # losses of 0, 0.35 x 0.7071, 0.7 and 1
    assert column(page, 1) == [FAILED, WRONG, MARKUP, RIGHT]
    page.click("th:has-text('error, m')")
    assert column(page, 4) == ["0.0000", "0.7071", "2.4042", ""]
    page.click("th:has-text('error, m')")
    assert column(page, 4) == ["2.4042", "0.7071", "0.0000", ""]
    assert page.inner_text("#table-card h2") == "Scenarios, by error, m, falling"
    page.click("th:has-text('status')")
    assert column(page, 2) == ["failed", "no_match", "ambiguous", "confident"]
    assert page.inner_text("#table-card h2") == "Scenarios, by status, worst first"
    for _ in range(2):
        page.click("#scenarios th:has-text('probability')")
        assert column(page, 1)[-1] == FAILED


def test_a_scenario_shows_its_reason_rivals_frame_and_misfits(visit, mixed):
    page = visit(mixed)
    assert "The scan is cut short." in page.inner_text("#scenario-card")
    assert not page.is_visible("#close-up")

    text = choose(page, 1)
    assert "Two aisles look alike." in text
    assert f"rival 1, at the truth\t0.175\t{TRUTH[WRONG][0, 3]:.3f}" in text
    assert page.evaluate("document.querySelector('#camera img').naturalWidth") > 200
    assert page.locator("#close-up .point").count() > 1000
    assert len(trace(page, "close-up", "doesn't fit")["x"]) > 400

    choose(page, 3)
    assert len(trace(page, "close-up", "doesn't fit")["x"]) < 40


def test_poses_stand_where_they_are_and_can_be_clicked_and_recoloured(visit, mixed):
    page = visit(mixed)
    right = trace(page, "overview", "within 0.5 m, 5°")
    np.testing.assert_allclose([*right["x"], *right["y"]], TRUTH[RIGHT][:2, 3], atol=1e-3)
    assert trace(page, "overview", "wrong")["text"] == [WRONG]
    page.mouse.click(*pixel_of(page, "overview", *TRUTH[RIGHT][:2, 3]))
    page.wait_for_selector("body[data-chosen='3']")
    page.select_option("#colouring", label="status")
    page.wait_for_selector("#overview .legendtext:text('ambiguous')")


def test_names_and_reasons_stay_text(visit, mixed):
    page = visit(mixed)
    text = choose(page, 2)
    assert MARKUP in text
    assert "</script><i>leaning</i>" in text
    assert MARKUP in page.inner_text("h1")
    page.mouse.move(*pixel_of(page, "overview", *shifted(TRUTH[OTHER], 0.5)[:2, 3]))
    assert page.text_content("#overview .hovertext") == MARKUP
    assert page.locator("img").count() == 1


def test_solve_reports_constants_and_times_without_truth(visit, tmp_path):
    solver("solve", "--report", SAMPLE, "--out", tmp_path)
    page, run = visit(tmp_path / "report.html"), json.loads((tmp_path / "run.json").read_text())
    assert "score" not in page.inner_text("#figures")
    assert sorted(column(page, 1)) == sorted(TRUTH)
    assert page.locator("#constants td:first-child").all_text_contents() == list(run["constants"])
    assert page.locator("#stages .bars .point").count() == len(run["stage_seconds"])


def test_a_submission_is_reported_with_the_scenarios_it_left_out(tmp_path):
    page = report(tmp_path, SAMPLE, [answer(RIGHT, "confident", TRUTH[RIGHT])], "team.txt", write_submission)
    (scene,) = packed(page, 'template id="scene"')
    assert [scenario["verdict"] for scenario in scene["scenarios"]] == ["failed"] * (len(TRUTH) - 1) + ["submitted"]


def test_a_tilted_utm_map_with_stray_points_is_drawn_level_and_to_scale(tmp_path):
    T_utm_map = np.eye(4)
    T_utm_map[:3] = np.column_stack([Rotation.from_euler("x", 37, degrees=True).as_matrix(), [5e5, 5.4e6, 100]])
    points = np.vstack([level := read_cloud(SAMPLE / "map"), [[1e5, 0, 0], [0, 0, -4000], [1e9] * 3, [np.nan] * 3]])
    shutil.copytree(SAMPLE / "scenarios" / RIGHT, tmp_path / "scenarios" / RIGHT)
    (tmp_path / "map").mkdir()
    write_cloud(tmp_path / "map" / "prior_map.pcd", points @ T_utm_map[:3, :3].T + T_utm_map[:3, 3])
    write_truth(tmp_path / "gt.txt", {RIGHT: T_utm_map @ TRUTH[RIGHT]})
    page = report(tmp_path, tmp_path, [answer(RIGHT, "confident", T_utm_map @ TRUTH[RIGHT])])
    box = np.reshape(packed(page, 'template id="scene"')[0]["backdrop"]["box"], (2, 2))
    np.testing.assert_allclose(np.ptp(box, axis=0), np.ptp(level, axis=0)[:2], atol=0.5)
    assert packed(page, "article hidden")[0]["overlay"]["fit_share"] > 0.99


def test_400_scenarios_stay_under_8_mb_and_the_first_40_keep_their_scans_and_frames(tmp_path):
    (tmp_path / "map").symlink_to(SAMPLE / "map")
    (tmp_path / "scenarios").mkdir()
    originals = {f"{number:06}": list(TRUTH)[number % len(TRUTH)] for number in range(400)}
    for name, original in originals.items():
        (tmp_path / "scenarios" / name).symlink_to(SAMPLE / "scenarios" / original)
    write_truth(tmp_path / "gt.txt", truth := {name: TRUTH[original] for name, original in originals.items()})
    page = report(tmp_path, tmp_path, [answer(name, "ambiguous", *[pose] * 12) for name, pose in truth.items()])
    assert page.stat().st_size < 8e6
    assert page.read_text().count("<tr data-index") == 400
    assert sum(bool(each["overlay"] and each["camera"]) for each in packed(page, "article hidden")) >= 40


def test_a_report_never_replaces_an_input(tmp_path):
    write_predictions(file := tmp_path / "predictions.json", [answer(RIGHT, "confident", TRUTH[RIGHT])])
    before = file.read_bytes()
    assert "ends in .html" in solver("score", file, "--gt", SAMPLE, "--report", file, code=2)
    assert file.read_bytes() == before


def test_a_sure_answer_one_storey_too_high_is_shown_as_wrong(visit, tmp_path):
    high = TRUTH[WRONG] + np.outer([0, 0, 3.2, 0], [0, 0, 0, 1])
    page = visit(report(tmp_path, SAMPLE, [answer(WRONG, "confident", high), answer(RIGHT, "confident", TRUTH[RIGHT])]))
    text = choose(page, column(page, 1).index(WRONG))
    (x, y, z), yaw_deg = TRUTH[WRONG][:3, 3], np.degrees(np.arctan2(TRUTH[WRONG][1, 0], TRUTH[WRONG][0, 0]))
    assert "confident and wrong" in text
    assert "may drive off" not in text
    assert f"truth\t\t{x:.3f}\t{y:.3f}\t{z:.3f}\t{yaw_deg:.1f}" in text
    assert "error\t\t+0.000\t+0.000\t+3.200\t+0.0" in text
    assert "2 of 8\nconfident\n1 of 8\nconfident and wrong" in page.inner_text("#figures")
    assert trace(page, "close-up", "answer")["marker"]["color"] == trace(page, "overview", "wrong")["marker"]["color"]
    page.select_option("#colouring", label="status")
    page.wait_for_selector("#overview .legendtext:text('confident and wrong')")
    page.click("th:has-text('status')")
    assert column(page, 1)[0] == WRONG


def test_the_terms_are_explained_and_every_badge_can_be_read(visit, mixed):
    page = visit(mixed)
    terms = page.inner_text("#terms")
    assert "0.7 of it grows with the error up to 2 m, and 0.3 up to 20°" in terms
    assert "SR@fine is the share of answers within 0.5 m and 5°" in terms
    script = """(badge, kind) => {
        badge.className = `badge ${kind}`;
        const { color, backgroundColor } = getComputedStyle(badge);
        return [color, backgroundColor].map((text) => text.match(/\\d+/g).slice(0, 3).map(Number));
    }"""
    for kind in ("confident", "confident_and_wrong", "ambiguous", "no_match", "failed", "submitted"):
        levels = np.array(page.eval_on_selector(".badge", script, kind)) / 255
        linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        luminances = linear @ [0.2126, 0.7152, 0.0722] + 0.05
        assert luminances.max() / luminances.min() >= 4.5, kind


def test_a_failure_names_its_file_within_the_data_folder(visit, tmp_path):
    data = shutil.copytree(SAMPLE, tmp_path / "Ana's clients" / "site 10:30")
    (data / "scenarios" / FAILED / "lidar.pcd").write_text("cut")
    solver("solve", data, "--out", tmp_path)
    (data / "scenarios" / WRONG / "lidar.pcd").unlink()
    data = data.rename(tmp_path / "moved")
    solver("score", tmp_path / "predictions.json", "--gt", data, "--report", (path := tmp_path / "report.html"))
    assert f"Why: scenarios/{FAILED}/lidar.pcd: " in visit(path).inner_text("#scenario-card")
    assert f"cannot be shown: scenarios/{WRONG}: no lidar.pcd" in path.read_text()
    assert "clients" not in path.read_text()
    assert tmp_path.name not in path.read_text()


def test_a_run_that_ran_out_of_time_says_so(visit, tmp_path):
    solver("solve", SAMPLE, "--out", tmp_path, "--report")
    assert visit(tmp_path / "report.html").locator(".alert").count() == 0
    subprocess.run(
        [sys.executable, "-m", "solver", "solve", SAMPLE, "--out", tmp_path, "--time-budget", "0.01", "--report"]
    )
    assert "This run ran out of time" in (tmp_path / "report.html").read_text()
    solver("score", tmp_path / "predictions.json", "--gt", SAMPLE, "--report", tmp_path / "report.html")
    alert = visit(tmp_path / "report.html").inner_text(".alert")
    assert "ran out of time: its budget was 0.01 s" in alert
    assert "not reached, and count as failed: 8" in alert
