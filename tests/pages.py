"""Makes reports, and uses them in a browser as a person would."""

import base64
import gzip
import json
import re

import numpy as np
from commands import solver, write_predictions


def report(folder, data, predictions, name="predictions.json", write=write_predictions):
    write(folder / name, predictions)
    solver("score", folder / name, "--gt", data / "gt.txt", "--data", data, "--report", folder / "report.html")
    return folder / "report.html"


def packed(path, tag):
    found = re.findall(rf'<{tag} data-packed="([^"]+)"', path.read_text())
    return [json.loads(gzip.decompress(base64.b64decode(text))) for text in found]


def column(page, number):
    return page.locator(f"#scenarios td:nth-child({number})").all_text_contents()


def choose(page, row):
    page.click(f"tr[data-index='{row}']")
    page.wait_for_selector(f"body[data-chosen='{row}']")
    return page.inner_text("#scenario-card")


def trace(page, plot, name):
    """What a plot draws under a name in its legend."""
    script = "([id, name]) => document.querySelector(`#${id} .plot`).data.findLast((t) => t.name === name)"
    return page.evaluate(script, [plot, name])


def view(page, plot):
    """[[left, right], [bottom, top]], in metres."""
    script = "(plot) => [plot.layout.xaxis.range, plot.layout.yaxis.range]"
    return np.array(page.eval_on_selector(f"#{plot} .plot", script))


def in_view(page, plot, x, y):
    (left, right), (bottom, top) = view(page, plot)
    return left < x < right and bottom < y < top


def area(page, plot):
    """The plot without its axes, in the window's pixels."""
    page.locator(f"#{plot} .plot").scroll_into_view_if_needed()
    return page.locator(f"#{plot} .nsewdrag").bounding_box()


def pixel_of(page, plot, x, y):
    box, ((left, right), (bottom, top)) = area(page, plot), view(page, plot)
    return box["x"] + box["width"] * (x - left) / (right - left), box["y"] + box["height"] * (top - y) / (top - bottom)


def zoom_to(page, plot, x, y):
    """Drags a box of 80 x 60 pixels around that place."""
    across, down = pixel_of(page, plot, x, y)
    page.mouse.move(across - 40, down - 30)
    page.mouse.down()
    page.mouse.move(across + 40, down + 30, steps=4)
    page.mouse.up()
    wait_for_view(page, plot, "zoomed")


def wait_for_view(page, plot, state):
    page.wait_for_selector(f"#{plot} .plot[data-view={state}]")


def shows_in_table(page, selector):
    """Whether a row shows in full within its table, below the table's head."""
    script = """(row) => {
        const [own, head, scroller] = [row, row.closest("table").tHead, row.closest(".scroll")]
            .map((element) => element.getBoundingClientRect());
        return own.top >= head.bottom - 1 && own.bottom <= scroller.bottom + 1;
    }"""
    return page.eval_on_selector(selector, script)
