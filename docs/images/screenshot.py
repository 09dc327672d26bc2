"""Saves the top of a report as a small PNG: screenshot.py REPORT PICTURE. `make picture` calls it."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

WINDOW_PX = 1400
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def save_screenshot(report: Path, picture: Path) -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("No Chromium on PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
        page.set_viewport_size({"width": WINDOW_PX, "height": WINDOW_PX})
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("body[data-chosen]")
        height = page.evaluate("document.querySelector('footer').offsetTop")
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": WINDOW_PX, "height": height})
    Image.open(io.BytesIO(shot)).convert("RGB").save(picture, optimize=True)


if __name__ == "__main__":
    save_screenshot(*map(Path, sys.argv[1:]))
