"""The report, made by the commands from the sample data and used in Chromium."""

import base64
import gzip
import json
import re
import shutil

import numpy as np
import pytest
from commands import SAMPLE, answer, solver, write_predictions, write_submission
from playwright.sync_api import sync_playwright
from scipy.spatial.transform import Rotation

from io_schema.clouds import read_cloud, write_cloud
from io_schema.truth import read_truth, write_truth

TRUTH = read_truth(SAMPLE / "gt.txt")
RIGHT, OTHER, WRONG, FAILED = list(TRUTH)[:4]
MARKUP = "<b>x&amp;<img src=x onerror=alert(1)>"
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def shifted(pose, metres):
    return pose + np.outer([metres, metres, 0, 0], [0, 0, 0, 1])


def report(folder, data, predictions, name="predictions.json", write=write_predictions):
    write(folder / name, predictions)
    solver("score", folder / name, "--gt", data / "gt.txt", "--data", data, "--report", folder / "report.html")
    return folder / "report.html"


def packed(path, tag):
    found = re.findall(rf'<{tag} data-packed="([^"]+)"', path.read_text())
    return [json.loads(gzip.decompress(base64.b64decode(text))) for text in found]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page with the network off. Any error, dialog or request fails the test."""
    page, events = browser.new_page(offline=True, viewport={"width": 1400, "height": 1000}), []
    page.on("pageerror", events.append)
    page.on("dialog", events.append)
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or events.append(request))

    def visit(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-chosen]")
        return page

    yield visit
    page.close()
    assert events == []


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


def column(page, number):
    return page.locator(f"#scenarios td:nth-child({number})").all_text_contents()


def choose(page, row):
    page.click(f"tr[data-index='{row}']")
    page.wait_for_selector(f"body[data-chosen='{row}']")
    return page.inner_text("#scenario-card")


def trace(page, plot, name):
    """What a plot draws under a name in its legend."""
    script = "([id, name]) => document.getElementById(id).data.findLast((t) => t.name === name)"
    return page.evaluate(script, [plot, name])


def test_the_table_starts_worst_first_and_sorts(visit, mixed):
    page = visit(mixed)
    assert "51.313\nscore" in page.inner_text("#figures")  # losses of 0, 0.35 x 0.7071, 0.7 and 1
    assert column(page, 1) == [FAILED, WRONG, MARKUP, RIGHT]
    page.click("th:has-text('error, m')")
    assert column(page, 4) == ["0.0000", "0.7071", "2.4042", ""]
    page.click("th:has-text('error, m')")
    assert column(page, 4)[-1] == "0.0000"


def test_a_scenario_shows_its_reason_rivals_frame_and_misfits(visit, mixed):
    page = visit(mixed)
    assert "The scan is cut short." in page.inner_text("#scenario-card")
    assert not page.is_visible("#close-up")

    text = choose(page, 1)
    assert "Two aisles look alike." in text
    assert f"rival 1\t0.175\t{TRUTH[WRONG][0, 3]:.3f}" in text
    assert page.evaluate("document.getElementById('camera').naturalWidth") > 200
    assert page.locator("#close-up .point").count() > 1000
    assert len(trace(page, "close-up", "doesn't fit")["x"]) > 400

    choose(page, 3)
    assert len(trace(page, "close-up", "doesn't fit")["x"]) < 40


def test_poses_stand_where_they_are_and_can_be_clicked_and_recoloured(visit, mixed):
    page = visit(mixed)
    right = trace(page, "overview", "within 0.5 m, 5°")
    np.testing.assert_allclose([*right["x"], *right["y"]], TRUTH[RIGHT][:2, 3], atol=1e-3)
    assert trace(page, "overview", "wrong")["text"] == [WRONG]
    spot = page.locator("#overview .scatterlayer .trace").nth(1).bounding_box()
    page.mouse.click(spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2)
    page.wait_for_selector("body[data-chosen='3']")
    page.select_option("#colouring", "status")
    page.wait_for_selector("#overview .legendtext:text('ambiguous')")


def test_names_and_reasons_stay_text(visit, mixed):
    page = visit(mixed)
    text = choose(page, 2)
    assert MARKUP in text
    assert "</script><i>leaning</i>" in text
    assert MARKUP in page.inner_text("h1")
    page.evaluate("Plotly.Fx.hover('overview', [{curveNumber: 3, pointNumber: 0}])")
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
    assert [scenario["status"] for scenario in scene["scenarios"]] == ["failed"] * (len(TRUTH) - 1) + ["submitted"]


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
