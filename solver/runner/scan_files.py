"""The scans that `solver locate` is given: cloud files, and sweeps out of recordings."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from io_schema.recordings import Choices, is_bag, open_recording
from io_schema.scenario import LidarCalibration
from solver.runner.cameras import Warn
from solver.runner.loading import NO_CALIBRATION, calibrated, load_sweep
from solver.scan import Scan


class Loaded(NamedTuple):
    scan: Scan
    base_frame: str | None = None  # a bag's name for the frame whose pose is the answer


@dataclass(frozen=True)
class ScanFiles:
    calibration: LidarCalibration | None
    choices: Choices
    time_s: float | None  # of the sweep to take from a recording; by default its first

    def is_recording(self, path: Path) -> bool:
        """A folder of cloud files is one sweep in tiles, unless a time picks one of them."""
        return is_bag(path) or (path.is_dir() and self.time_s is not None)

    def load(self, path: Path, warn: Warn) -> Loaded:
        if not self.is_recording(path):
            return Loaded(load_sweep(path, self.calibration or NO_CALIBRATION))
        from solver.runner.following import scan_of  # loads numba, which a file that cannot be read should not wait for

        mounting = None if self.calibration is None else np.array(self.calibration.T_base_lidar)
        recording = open_recording(path, replace(self.choices, T_base_lidar=mounting))
        scan = scan_of(recording.sweep_at(self.time_s))
        for warning in recording.warnings:
            warn(f"{path}: {warning}")
        stated = calibrated(scan.points, self.calibration or NO_CALIBRATION)
        gravity = stated.gravity_in_base if scan.gravity_in_base is None else scan.gravity_in_base
        return Loaded(replace(scan, gravity_in_base=gravity, pattern=stated.pattern), recording.sources.base_frame)
