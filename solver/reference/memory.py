"""Holds a reference method to a memory budget. Both keep the whole map, so a budget too small for it is refused."""

import math
from collections.abc import Iterator

import numpy as np

from solver.arrays import Floats
from solver.errors import BudgetError
from solver.result import MapPoints

PROCESS_BYTES = 200_000_000  # Python with Open3D loaded, and a scan's ICP


def spare_bytes(needed_bytes: int, budget_bytes: int | None) -> float:
    """What the budget leaves over. Raises `BudgetError` if it falls short."""
    if budget_bytes is None:
        return math.inf
    total_bytes = PROCESS_BYTES + needed_bytes
    if total_bytes > budget_bytes:
        needed_mb, budget_mb = math.ceil(total_bytes / 1e6), budget_bytes / 1e6
        message = f"this method needs at least {needed_mb} MB for this map; the budget is {budget_mb:.0f} MB"
        raise BudgetError(message, total_bytes)
    return budget_bytes - total_bytes


def affordable(points: MapPoints, bytes_per_point: int, budget_bytes: int | None) -> Iterator[Floats]:
    """The map's pieces. Past the budget they are only counted, so that the refusal comes before memory runs out."""
    needed_bytes = 0
    for piece in [points] if isinstance(points, np.ndarray) else points:
        needed_bytes += bytes_per_point * len(piece)
        if budget_bytes is None or PROCESS_BYTES + needed_bytes <= budget_bytes:
            yield piece
    spare_bytes(needed_bytes, budget_bytes)
