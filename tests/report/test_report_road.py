"""Choosing, zooming and resetting, on a long road whose worst answer has hundreds of rivals."""

import re

import numpy as np
import pytest
from pages import (
    area,
    choose,
    column,
    in_view,
    pixel_of,
    report,
    shows_in_table,
    trace,
    view,
    wait_for_view,
    zoom_to,
)
from places import built, transform
from scipy.spatial.distance import cdist

from io_schema.predictions import Prediction
from io_schema.truth import read_truth
from solver.lab.simulate import Simulation, write_folder
from solver.lab.simulate.builder import ASPHALT, WHITE
from solver.lab.simulate.world import Role

COUNT, RIVALS, TRUE_RIVAL = 40, 300, 217
ALONG = np.array([np.cos(0.6), np.sin(0.6), 0])  # the road, in its map


def road_with_posts(b):
    b.level((0, -12), (600, 12), 0, ASPHALT, Role.GROUND)
    for x in b.stations(0, 600, 14, 30):
        b.box((x, 11 if b.chance(0.5) else -11, 0), (0.3, 0.3, 2), WHITE)


def along(pose, metres):
    return transform(shift_m=metres * ALONG) @ pose


def predicted(name, poses):
    share = 1 / len(poses)
    listed = [{"weight": i == 0, "probability": share, "T_map_base": pose.tolist()} for i, pose in enumerate(poses)]
    return Prediction(scenario_id=name, status="confident" if len(poses) == 1 else "ambiguous", hypotheses=listed)


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """The first answer is 10 m along the road, among rivals 2 m apart. The others are right."""
    folder = tmp_path_factory.mktemp("road")
    write_folder(Simulation(built(road_with_posts, 30), conditions=["beams16"]), folder / "data", COUNT, camera=False)
    (name, true), *others = read_truth(folder / "data/gt.txt").items()
    offsets_m = [10, *(2 * (number - TRUE_RIVAL) for number in range(1, RIVALS + 1))]
    answers = [predicted(name, [along(true, metres) for metres in offsets_m])]
    return report(folder, folder / "data", answers + [predicted(name, [pose]) for name, pose in others])


def places(page):
    """Where the right answers stand on the page, by row."""
    dots = trace(page, "overview", "within 0.5 m, 5°")
    return {data["index"]: (x, y) for data, x, y in zip(dots["customdata"], dots["x"], dots["y"], strict=True)}


def chosen(page):
    return int(page.get_attribute("body", "data-chosen"))


def test_a_double_click_resets_the_scan_to_the_scenario_that_is_shown(visit, road):
    page = visit(road)
    choose(page, 7)
    whole, place = view(page, "close-up"), places(page)[7]
    zoom_to(page, "close-up", *place)
    assert np.ptp(view(page, "close-up")[0]) < np.ptp(whole[0]) / 2
    page.mouse.dblclick(*pixel_of(page, "close-up", *view(page, "close-up").mean(axis=1) + 1))
    wait_for_view(page, "close-up", "whole")
    np.testing.assert_allclose(view(page, "close-up"), whole)
    assert in_view(page, "close-up", *place)


def test_a_double_click_resets_the_map_and_chooses_nothing(visit, road):
    page = visit(road)
    choose(page, 3)
    whole, where = view(page, "overview"), np.transpose(list(places(page).values()))
    spots = np.transpose(pixel_of(page, "overview", *where))
    for rank in range(3):
        zoom_to(page, "overview", whole[0, 0] + 0.1 * np.ptp(whole[0]), whole[1].mean())
        room = cdist(spots, np.transpose(pixel_of(page, "overview", *where))).min(axis=1)
        page.mouse.dblclick(*spots[np.argsort(-room)[rank]], delay=20)  # empty now, and a pose in the whole view
        wait_for_view(page, "overview", "whole")
        np.testing.assert_allclose(view(page, "overview"), whole)
        assert page.get_attribute("#scenarios [aria-current]", "data-index") == "3"


def test_the_zoom_stays_and_the_table_and_the_map_follow_each_other(visit, road):
    page = visit(road)
    choose(page, 1)
    last, where = COUNT - 1, places(page)
    zoom_to(page, "overview", *where[last])
    zoomed = view(page, "overview")
    assert not shows_in_table(page, f"tr[data-index='{last}']")
    page.mouse.click(*pixel_of(page, "overview", *where[last]))
    page.wait_for_selector(f"body[data-chosen='{last}']")
    np.testing.assert_allclose(view(page, "overview"), zoomed)
    assert shows_in_table(page, f"tr[data-index='{last}']")

    far = max(where, key=lambda row: abs(where[row][0] - where[last][0]))
    choose(page, far)
    assert in_view(page, "overview", *where[far])
    np.testing.assert_allclose(np.ptp(view(page, "overview"), axis=1), np.ptp(zoomed, axis=1), rtol=0.1)


def test_every_rival_is_listed_and_the_one_at_the_truth_is_marked(visit, road):
    page = visit(road)
    assert page.locator("article:visible tbody tr").count() == len(trace(page, "overview", "rival")["x"]) == RIVALS
    assert f"300 rivals, 300 as likely as the answer. Rival {TRUE_RIVAL} is at the truth." in page.inner_text(".poses")
    assert page.inner_text("tr.true").startswith(f"rival {TRUE_RIVAL}, at the truth\t0.003")
    assert shows_in_table(page, "tr.true")


def test_a_rival_tells_its_probability_and_keeps_its_scenario(visit, road):
    page = visit(road)
    rivals = trace(page, "overview", "rival")
    number = 1 + int(np.abs(np.subtract(rivals["x"], places(page)[5][0])).argmin())
    spot = rivals["x"][number - 1], rivals["y"][number - 1]
    zoom_to(page, "overview", *spot)
    page.mouse.move(*pixel_of(page, "overview", *spot))
    assert page.text_content("#overview .hovertext") == f"rival {number}: probability 0.003"
    page.mouse.click(*pixel_of(page, "overview", *spot))
    page.wait_for_selector(f"tr[data-rival='{number}'][aria-current]")
    assert shows_in_table(page, f"tr[data-rival='{number}']")
    assert chosen(page) == 0


def test_the_upright_returns_show_a_miss_along_the_road(visit, road):
    page = visit(road)
    pattern = r"([\d.]+)% of the upright returns, and ([\d.]+)% of all"
    (missed, ground), (hit, _) = (map(float, re.search(pattern, choose(page, row)).groups()) for row in (0, 1))
    assert missed < 30
    assert min(ground, hit) > 90


def test_the_keyboard_alone_chooses_zooms_and_pans(visit, road):
    page = visit(road)
    whole = view(page, "overview")
    for _ in range(2):
        page.keyboard.press("Tab")
    page.keyboard.press("+")
    wait_for_view(page, "overview", "zoomed")
    zoomed = view(page, "overview")
    page.keyboard.press("ArrowRight")
    np.testing.assert_allclose(np.ptp(zoomed[0]), np.ptp(whole[0]) / 2, rtol=0.01)
    np.testing.assert_allclose(view(page, "overview")[0], zoomed[0] + np.ptp(zoomed[0]) / 4, atol=1)
    page.keyboard.press("0")
    wait_for_view(page, "overview", "whole")
    for _ in range(3 + page.locator("#scenarios th").count() + 1):
        page.keyboard.press("Tab")
    for key, row in (("ArrowDown", 1), ("End", COUNT - 1), ("ArrowUp", COUNT - 2)):
        page.keyboard.press(key)
        page.wait_for_selector(f"body[data-chosen='{row}']")
        assert shows_in_table(page, f"tr[data-index='{row}']")
    assert column(page, 1)[row] in page.inner_text("#scenario-card")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "scenario-card"


def test_on_a_phone_the_page_scrolls_and_the_map_is_tall_and_zooms(visit, road):
    page = visit(road, phone=True)
    box, touch = area(page, "overview"), page.context.new_cdp_session(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert box["height"] > 250
    page.tap("#overview [data-key='+']")
    wait_for_view(page, "overview", "zoomed")
    page.tap("#overview [data-key='0']")
    wait_for_view(page, "overview", "whole")
    row, place = max(places(page).items(), key=lambda item: abs(item[1][1] - trace(page, "overview", "rival")["y"][0]))
    page.touchscreen.tap(*pixel_of(page, "overview", *place))
    page.wait_for_selector(f"body[data-chosen='{row}']")
    box, before = area(page, "overview"), page.evaluate("scrollY")
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        finger = {"x": box["x"] + 100, "y": box["y"] + 240 - 25 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY > {before + 100}")
