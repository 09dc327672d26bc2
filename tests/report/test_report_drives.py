"""The reports of Track B and of `solver track`."""

from functools import partial

import numpy as np
import pytest
from bags import START_NS, TICK_NS, cloud, rows_of, write_bag
from commands import answer, solver
from pages import choose, pixel_of, report, trace
from places import map_of, samples_of, transform

from io_schema.clouds import open_cloud, write_cloud
from io_schema.predictions import encode_prediction, join_predictions
from io_schema.track import TrackLine, TrackRecord
from io_schema.truth import read_truth
from solver.report import render_track_report

MARKUP = "<img src=x onerror=alert(1)>"


def write_track_b(path, predictions):
    path.write_bytes(join_predictions(map(encode_prediction, predictions), "B"))


def line(tick, status, x_m, sigma_m=0.01, reason=""):
    known = status != "failed"
    pose = (samples_of("room_l", 1)[0].T_map_base @ transform(shift_m=(x_m, 0, 0))).tolist() if known else None
    covariance = np.diag([sigma_m**2, 1e-8, 1e-8, 1e-6, 1e-8, 1e-8]).tolist() if known else None
    fields = {"stamp": 1000 + tick / 10, "status": status, "reason": reason, "T_map_base": pose}
    return TrackLine(format_version=1, covariance=covariance, **fields)


@pytest.fixture
def page_of(tmp_path):
    def page_of(lines):
        write_cloud(tmp_path / "map.pcd", map_of("room_l"))
        record = TrackRecord.model_validate(
            dict.fromkeys(TrackRecord.model_fields, 1)
            | {"ending": "interrupted", "statuses": {"confident": 1}, "warnings": [MARKUP]}
        )
        page = render_track_report(MARKUP, lines, record, open_cloud(tmp_path / "map.pcd"), None, 10**9)
        (tmp_path / "report.html").write_bytes(page)
        return tmp_path / "report.html"

    return page_of


def test_track_b_shows_the_route_and_where_it_stopped(visit, tmp_path):
    solver("simulate", "room_l", "--out", (data := tmp_path / "data"), "--track-b", "--count", 1, "--no-camera")
    (data / "gt.txt").symlink_to(data / "gt/B.txt")
    ((name, true),) = read_truth(data / "gt.txt").items()
    stopped = answer(name, "confident", true).model_copy(update={"steps_used": 12})
    page = visit(report(tmp_path, data, [stopped], write=write_track_b))
    steps = np.loadtxt(data / "scenarios/B" / name / "odometry.txt").reshape(-1, 3, 4)[..., 3] @ true[:3, :3].T
    way_m, steps = np.linalg.norm(np.diff(steps[:13], axis=0), axis=1).sum(), (steps + true[:3, 3])[:, :2]
    for plot in ("overview", "close-up"):
        for label, part in (
            ("steps used", steps[:13]),
            ("steps not used", steps[12:]),
            ("stopped at step 12", steps[12:13]),
        ):
            np.testing.assert_allclose(np.transpose([trace(page, plot, label)[axis] for axis in "xy"]), part, atol=1e-3)
    assert f"It stopped at step 12, after {way_m:.1f} m" in choose(page, 0)
    assert "92.500\nscore" in page.inner_text("#figures")
    assert "the steps used, of 40" in page.inner_text("#terms")


def test_a_drive_shows_where_it_was_lost_and_found(visit, page_of):
    statuses = ["ambiguous", "confident", "failed", "confident", "no_match", "ambiguous", "confident", "confident"]
    places_m = [3, 0, 0, 0.2, 0.3, 0.4, 1.5, -5]
    lines = [*map(partial(line, reason=MARKUP), range(8), statuses, places_m, np.arange(1, 9) / 100)]
    page = visit(page_of(lines))
    rows = [row.split("\t") for row in page.locator("#events tbody tr").all_inner_texts()]
    assert [(time, what.strip()) for time, what, *_ in rows] == [
        ("0.1", "found confident"),
        ("0.4", "lost no_match"),
        ("0.6", "found confident"),
        ("0.7", "found elsewhere confident"),
    ]
    assert rows[1][3].strip() == f"{lines[3].T_map_base[0][3]:.2f}"
    sure = [lines[index].T_map_base[0][3] for index in (1, 3, 6, 7)]
    np.testing.assert_allclose(trace(page, "overview", "confident")["x"], sure, atol=1e-3)
    drawn = page.eval_on_selector("#uncertainty", "(plot) => plot.data.filter((each) => each.name === 'confident')")
    np.testing.assert_allclose([drawn[0]["x"], drawn[0]["y"]], [[0.1, 0.3, 0.6, 0.7], [0.02, 0.04, 0.07, 0.08]])
    np.testing.assert_allclose(drawn[1]["y"], np.degrees(1e-3), rtol=1e-5)

    page.mouse.click(*pixel_of(page, "overview", *np.array(lines[6].T_map_base)[:2, 3]))
    page.wait_for_selector("body[data-chosen='2']")
    assert page.eval_on_selector("#uncertainty", "(plot) => plot.layout.shapes[0].x0") == pytest.approx(0.6)
    assert page.inner_text("body").count(MARKUP) == 6
    assert "interrupted" in page.inner_text(".alert")


def test_an_hours_drive_stays_under_8_mb(page_of):
    lines = [line(0, status, 0) for status in ("confident", "ambiguous")]
    hour = (lines[tick // 7 % 2].model_copy(update={"stamp": tick / 10}) for tick in range(36_000))
    assert (page := page_of(hour)).stat().st_size < 8e6
    assert "the first 1000 of 5143" in page.read_text()


@pytest.mark.parametrize("usable", [3, 1])
def test_the_command_writes_the_page(visit, tmp_path, usable):
    write_cloud(tmp_path / "map.pcd", map_of("room_l"))
    points = samples_of("room_l", 1)[0].scan.points * (1 if usable > 1 else 0.3)  # at that size, nothing fits
    clouds = [cloud(START_NS + i * TICK_NS, rows_of(points[: len(points) * (i < usable)])) for i in range(4)]
    bag = write_bag(tmp_path / "a.bag", [("/points", index, each) for index, each in enumerate(clouds)])
    solver("track", tmp_path / "map.pcd", bag, "--out", tmp_path, "--report")
    page = visit(tmp_path / "report.html")
    assert f"{4 - usable} of 4\nfailed" in page.inner_text("#figures")
    assert ("No sweep was confident" in page.inner_text("#table-card")) == (usable == 1)
    assert tmp_path.name not in (tmp_path / "report.html").read_text()
