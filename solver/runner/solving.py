"""Solves one scenario: reads its files and hands them to the method."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

from io_schema.layout import Scenario
from solver.errors import ScanError
from solver.result import Method, Result
from solver.runner.cameras import Warn
from solver.runner.loading import load_scan, load_steps
from solver.runner.methods import Listing
from solver.runner.off_centre import naming_site_coordinates
from solver.scan import Scan


class _Drawn(Iterator[Scan]):
    """Counts the steps that a method draws, so that `steps_used` is true whatever the method says."""

    def __init__(self, steps: Iterator[Scan]) -> None:
        self._steps = steps
        self.count = 0
        self.seconds = 0.0

    def __next__(self) -> Scan:
        began = time.monotonic()
        scan = next(self._steps)
        self.count += 1
        self.seconds += time.monotonic() - began
        return scan


def solve_scenario(
    method: Method, listing: Listing, scenario: Scenario, time_limit_s: float, use_camera: bool, warn: Warn
) -> tuple[Result, int | None]:
    """The result and, on Track B, `steps_used`. Reading counts against the time limit, as the stage `read`."""
    if scenario.track == "A":
        began = time.monotonic()
        scan = load_scan(scenario.folder, use_camera=use_camera, warn=warn)
        read_s = time.monotonic() - began
        locate = partial(method.locate, scan, time_limit_s=max(time_limit_s - read_s, 0.0))
        return _with_reading(naming_site_coordinates(scan, locate), read_s), None
    if listing.drive_module is None:
        raise ScanError("this method takes Track A alone")
    steps = _Drawn(load_steps(scenario.folder, use_camera=use_camera, warn=warn))
    result, _ = import_module(listing.drive_module).locate_start(method, steps, time_limit_s)
    return _with_reading(result, steps.seconds), steps.count - 1


def _with_reading(result: Result, read_s: float) -> Result:
    return replace(result, stage_seconds={"read": read_s, **result.stage_seconds})
