"""`solver inspect`."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from io_schema.layout import Dataset, find_map
from io_schema.outputs import prepare_output
from solver.cli import options
from solver.cli.table import echo_table
from solver.runner.run import Run, Settings

EXAMPLES = """\b
Examples:
  solver inspect DATA/map/prior_map.pcd
  solver inspect DATA --method bands --plot bands.png
"""


@click.command(epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@options.method_option
@options.map_up_option
@options.memory_budget_option
@options.plot_option
def inspect(map_path: Path, plot: Path | None, **settings: Any) -> None:
    """Print each constant that the method measures from MAP: a file, a folder of tiles or a data folder."""
    if (map_path / "map").is_dir():
        map_path = find_map(map_path)
    dataset = Dataset(map_path, ())
    if plot:
        prepare_output(plot, dataset)
    constants = Run(dataset, Settings(**settings), time.monotonic()).prepare().constants
    rows = [(name, _format(value), unit, meaning) for name, (value, unit, meaning) in constants.items()]
    echo_table([("constant", "value", "unit", "meaning"), *rows], "<><<")
    if plot:
        from solver.lab.plots.canvas import save
        from solver.lab.plots.constants import plot_constants

        lines = [f"{name} = {value} {unit}".rstrip() + f"   ({meaning})" for name, value, unit, meaning in rows]
        save(
            plot_constants(constants, lines, f"{settings['method']} on {map_path}", map_path, settings["map_up"]), plot
        )


def _format(value: float | tuple[float, ...]) -> str:
    """Four significant digits, but never less than a thousandth, so that UTM coordinates keep their millimetres."""
    numbers = np.atleast_1d(np.asarray(value, float))
    return " ".join(f"{x:.4g}" if abs(x) < 1 else np.format_float_positional(x, 3, trim="-") for x in numbers)
