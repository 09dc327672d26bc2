"""Options that several commands share."""

import math
import re
from pathlib import Path

import click

from solver.runner.methods import DEFAULT_METHOD, METHODS

PATH = click.Path(path_type=Path, readable=False)  # the readers name the cause when a path cannot be used
_SIZE = re.compile(r"(\d+\.?\d*) ?(?:([KMGT])(I?))?B?")
_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}


def parse_size(text: str) -> int:
    """Bytes, from a size such as 700M, 1.5GB or 512MiB. M is a million; Mi is 1024 squared."""
    match = _SIZE.fullmatch(text.strip().upper())
    if not match:
        raise ValueError(f"expected a size such as 700M or 2G, found {text!r}")
    number, prefix, binary = match.groups()
    return round(float(number) * math.pow(1024 if binary else 1000, (None, "K", "M", "G", "T").index(prefix)))


def parse_seconds(text: str | float) -> float:
    seconds = float(text)
    if not 0 < seconds < math.inf:
        raise ValueError(f"expected a positive number of seconds, found {text!r}")
    return seconds


def parse_direction(text: str) -> tuple[float, float, float]:
    """A unit vector, from an axis such as y or -z, or from three numbers."""
    try:
        x, y, z = _AXES.get(text.lower().removeprefix("+")) or map(float, text.replace(",", " ").split())
    except ValueError:
        x = y = z = 0
    if not 0 < (length := math.hypot(x, y, z)) < math.inf:
        raise ValueError(f"expected an axis such as y or -z, or a vector such as 0,0.6,0.8, found {text!r}")
    return x / length, y / length, z / length


def parse_plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"expected a name that ends in .png, .svg or .pdf, found {text!r}")
    return Path(text)


method_option = click.option(
    "--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD, show_default=True, help="The method to use."
)
map_up_option = click.option(
    "--map-up",
    type=parse_direction,
    metavar="AXIS",
    help="The map's up direction, such as y, -z or 0,0.6,0.8.  [default: measured from the map]",
)
memory_budget_option = click.option(
    "--memory-budget",
    "memory_budget_bytes",
    type=parse_size,
    metavar="SIZE",
    envvar="SOLVER_MEMORY_BUDGET",
    show_envvar=True,
    help="Memory for the whole process, such as 700M. By default the container's limit, or the free memory.",
)
no_camera_option = click.option("--no-camera", is_flag=True, help="Never look at the camera frames.")
plot_option = click.option("--plot", type=parse_plot_path, metavar="FILE", help="Save a plot: .png, .svg or .pdf.")
