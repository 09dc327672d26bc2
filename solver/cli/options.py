"""Options that several commands share."""

import math
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from solver.loss import FINE, Tolerance
from solver.prior import HEADING_WITHIN_DEG, Prior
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


def parse_positive(text: str | float) -> float:
    number = float(text)
    if not 0 < number < math.inf:
        raise ValueError(f"expected a positive number, found {text!r}")
    return number


def parse_position(text: str) -> tuple[float, ...]:
    if len(numbers := _numbers(text)) not in (2, 3):
        raise ValueError(f"expected X,Y or X,Y,Z in metres, such as 12.5,-3, found {text!r}")
    return numbers


def parse_heading(text: str) -> float:
    if len(numbers := _numbers(text)) != 1:
        raise ValueError(f"expected a number of degrees, found {text!r}")
    return numbers[0]


def parse_time(text: str) -> float:
    if not 0 <= (seconds := float(text)) < math.inf:
        raise ValueError(f"expected a stamp, or a number of seconds from 0 up, found {text!r}")
    return seconds


def parse_tolerance(text: str) -> Tolerance:
    if len(numbers := _numbers(text)) != 2 or min(numbers) <= 0:
        raise ValueError(f"expected positive METRES,DEGREES such as 0.1,2, found {text!r}")
    return Tolerance(*numbers)


def parse_direction(text: str) -> tuple[float, float, float]:
    """A unit vector, from an axis such as y or -z, or from three numbers."""
    numbers = _AXES.get(text.lower().removeprefix("+")) or _numbers(text)
    x, y, z = numbers if len(numbers) == 3 else (0, 0, 0)
    if not 0 < (length := math.hypot(x, y, z)) < math.inf:
        raise ValueError(f"expected an axis such as y or -z, or a vector such as 0,0.6,0.8, found {text!r}")
    return x / length, y / length, z / length


def parse_plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"expected a name that ends in .png, .svg or .pdf, found {text!r}")
    return Path(text)


def _numbers(text: str) -> tuple[float, ...]:
    """The numbers between commas or spaces, or none at all unless each is a finite number."""
    try:
        numbers = tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def prior_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options of a hint. The command gets them as one argument, `prior: Prior | None`."""

    @click.option(
        "--near", type=parse_position, metavar="X,Y[,Z]", help="A hint: the base is near this place on the map."
    )
    @click.option("--within", type=parse_positive, metavar="METRES", help="How far from --near it may be.")
    @click.option(
        "--heading",
        type=parse_heading,
        metavar="DEGREES",
        help="Where the base's x axis points, from the map's x axis towards its y axis.",
    )
    @click.option(
        "--heading-within",
        type=parse_positive,
        metavar="DEGREES",
        help=f"How far from --heading it may point.  [default: {HEADING_WITHIN_DEG:g}]",
    )
    @wraps(command)
    def with_prior(
        *arguments: Any,
        near: tuple[float, ...] | None,
        within: float | None,
        heading: float | None,
        heading_within: float | None,
        **others: Any,
    ) -> Any:
        if heading_within is not None and heading is None:
            raise click.UsageError("--heading-within needs --heading")
        if near is None and within is None and heading is None:
            return command(*arguments, prior=None, **others)
        if near is None or within is None:
            raise click.UsageError("a hint needs both --near and --within")
        return command(*arguments, prior=Prior(near, within, heading, heading_within or HEADING_WITHIN_DEG), **others)

    return with_prior


tolerance_option = click.option(
    "--tolerance",
    type=parse_tolerance,
    metavar="METRES,DEGREES",
    default=f"{FINE.translation_m:g},{FINE.rotation_deg:g}",
    show_default=True,
    help="How close is close enough: `confident` means within this of the truth.",
)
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
map_cache_option = click.option(
    "--map-cache", type=PATH, metavar="DIR", help="Keep the prepared map in this folder, so that the next run is quick."
)
topic_option = click.option("--topic", metavar="TOPIC", help="The LiDAR's, if the bag has several.")
odometry_option = click.option("--odometry", metavar="TOPIC", help="The odometry's, if the bag has several.")
no_odometry_option = click.option("--no-odometry", is_flag=True, help="Ignore the odometry.")
imu_option = click.option("--imu", metavar="TOPIC", help="The IMU's, if the bag has several.")
no_camera_option = click.option("--no-camera", is_flag=True, help="Never look at the camera frames.")
plot_option = click.option("--plot", type=parse_plot_path, metavar="FILE", help="Save a plot: .png, .svg or .pdf.")
