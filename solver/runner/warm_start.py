"""A localizer that is ready for a robot's first sweep."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, cast

from io_schema.layout import Dataset
from solver.runner.run import Run, Settings

if TYPE_CHECKING:
    from solver.localizer import Localizer


def warm_localizer(map_path: Path, settings: Settings) -> "Localizer":
    """With every kernel loaded, so that the first sweep takes no longer than another."""
    localizer = Run(Dataset(map_path, ()), settings, time.monotonic()).prepare()
    from solver.runner.warmup import compile_all  # numba is imported only once the map has been accepted

    compile_all()
    return cast("Localizer", localizer)
