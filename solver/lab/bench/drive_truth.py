"""A drive's true poses, by stamp."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from io_schema.errors import InputError
from io_schema.files import read_text
from io_schema.trajectories import read_tum
from solver.arrays import Floats

UNMAPPED_FILE = "unmapped.txt"
SAME_MOMENT_S = 0.01


class TruePose(NamedTuple):
    T_map_base: Floats
    is_mapped: bool


class DriveTruth:
    """A TUM file. The stamps in an `unmapped.txt` beside it are off the map."""

    def __init__(self, path: Path) -> None:
        self._stamps_s, self._poses = read_tum(path)
        listing = path.with_name(UNMAPPED_FILE)
        try:
            self._unmapped = {
                self._nearest(float(word)) for word in (read_text(listing) if listing.exists() else "").split()
            }
        except ValueError as error:
            raise InputError(f"{listing}: expected stamps in seconds: {error}") from error

    def at(self, stamp_s: float) -> TruePose | None:
        index = self._nearest(stamp_s)
        return None if index is None else TruePose(self._poses[index], index not in self._unmapped)

    def _nearest(self, stamp_s: float) -> int | None:
        first = max(int(self._stamps_s.searchsorted(stamp_s)) - 1, 0)
        apart_s = np.abs(self._stamps_s[first : first + 2] - stamp_s)
        return first + int(apart_s.argmin()) if apart_s.min() <= SAME_MOMENT_S else None
