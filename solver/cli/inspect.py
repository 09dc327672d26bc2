"""`solver inspect`."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from io_schema.layout import Dataset, find_map
from solver.cli import options
from solver.cli.table import echo_table
from solver.runner.run import Run, Settings

EXAMPLES = """\b
Examples:
  solver inspect DATA/map/prior_map.pcd
  solver inspect DATA --method bands
"""


@click.command(epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@options.method_option
@options.map_up_option
@options.memory_budget_option
def inspect(map_path: Path, **settings: Any) -> None:
    """Print each constant that the method measures from MAP: a file, a folder of tiles or a data folder."""
    if (map_path / "map").is_dir():
        map_path = find_map(map_path)
    constants = Run(Dataset(map_path, ()), Settings(**settings), time.monotonic()).prepare().constants
    rows = [(name, _format(value), unit, meaning) for name, (value, unit, meaning) in constants.items()]
    echo_table([("constant", "value", "unit", "meaning"), *rows], "<><<")


def _format(value: float | tuple[float, ...]) -> str:
    """Four significant digits, but never less than a thousandth, so that UTM coordinates keep their millimetres."""
    numbers = np.atleast_1d(np.asarray(value, float))
    return " ".join(f"{x:.4g}" if abs(x) < 1 else np.format_float_positional(x, 3, trim="-") for x in numbers)
