"""The beams that came back with nothing. A pose that puts a surface in their way is contradicted."""

import numpy as np

from solver.arrays import Floats
from solver.sweep.scans.levelled import LevelledScan

_ON_ROW = 0.2  # of the gap between rows; a sweep that strays further does not follow its stated pattern
_TRUSTED_RANGE = 0.9  # of the stated limit
_MOST_CELLS = 1 << 21


def silent_beams(scan: LevelledScan) -> Floats:
    """(n, 3) ends of the silent beams in the level frame, those nearest the horizon first."""
    pattern, nothing = scan.scan.pattern, np.empty((0, 3))
    if (
        pattern is None
        or scan.twist.any()
        or pattern.beams < 2
        or not 0 < pattern.beams * pattern.horizontal_samples <= _MOST_CELLS
    ):
        return nothing
    if len(scan.returns) > 0.98 * pattern.beams * pattern.horizontal_samples:
        return nothing
    x, y, z = (scan.returns @ scan.R_level_lidar).T.astype(np.float32)
    rows_rad = np.radians(np.linspace(pattern.vertical_min_deg, pattern.vertical_max_deg, pattern.beams))
    if rows_rad[1] == rows_rad[0]:
        return nothing
    rows = (np.arctan2(z, np.hypot(x, y)) - rows_rad[0]) / (rows_rad[1] - rows_rad[0])
    columns = np.arctan2(y, x) * (pattern.horizontal_samples / (2 * np.pi))
    if np.mean(np.abs(rows - np.rint(rows)) < _ON_ROW) < 0.95:
        return nothing
    phase = np.angle(np.exp(2j * np.pi * columns[::16]).sum()) / (2 * np.pi)
    heard = np.zeros((pattern.beams, pattern.horizontal_samples), bool)
    column = np.rint(columns - phase).astype(int) % pattern.horizontal_samples
    heard[np.clip(np.rint(rows).astype(int), 0, pattern.beams - 1), column] = True
    row, column = np.nonzero(~heard & heard.any(axis=0))  # a column without any return is blocked from view
    up, around = rows_rad[row], (column + phase) * (2 * np.pi / pattern.horizontal_samples)
    directions = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    directions = directions @ scan.R_level_lidar.T
    ends: Floats = directions[np.argsort(np.abs(directions[:, 2]), kind="stable")]
    return ends * (_TRUSTED_RANGE * min(pattern.range_max_m, 2 * np.sqrt((x * x + y * y + z * z).max())))
