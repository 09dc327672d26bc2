"""The files of a Track B scenario: the steps' folders, `odometry.txt` and `imu.csv`."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from io_schema.errors import InputError
from io_schema.files import Model, validate
from io_schema.layout import visible_entries
from io_schema.scenario import STEPS_FOLDER
from io_schema.tables import (
    POSE_FIELDS,
    as_matrix,
    check_width,
    is_mostly_numbers,
    read_lines,
    read_named_rows,
    split_numbers,
    with_decimal_points,
)
from io_schema.transform import Transform

STEP_NAME = re.compile(r"0*[0-9]{1,4}")  # a longer number is a date or a stamp, and no index
AT_START = 0.05  # metres or radians: a tenth of a step, and more than any noise on the first pose


class OdometryPose(Model):
    """A line of `odometry.txt`."""

    T_odom_base: Transform


class ImuSample(Model):
    """A row of `imu.csv`."""

    t_rel: float = Field(description="Seconds.")
    ax: float = Field(description="Metres a second squared, as are ay and az.")
    ay: float
    az: float
    gx: float = Field(description="Radians a second, as are gy and gz.")
    gy: float
    gz: float


def find_steps(folder: Path) -> list[Path]:
    """The folder of each step from 0 to the last. For a step that is missing, it is where that should have been."""
    steps = folder / STEPS_FOLDER
    found = {int(path.name): path for path in visible_entries(steps) if STEP_NAME.fullmatch(path.name)}
    if not found:
        raise InputError(f"{steps}: expected a folder for each step, named 000, 001 and so on")
    return [found.get(index, steps / f"{index:03}") for index in range(max(found) + 1)]


def read_odometry(path: Path) -> Iterator[NDArray[np.float64] | InputError]:
    """For each step, the base's (4, 4) pose relative to step 0, or the fault in its line. Later lines play no part."""
    lines, above = read_lines(path, errors="replace"), []
    for source, line in lines:
        if is_mostly_numbers(fields := _fields(source, line)):
            break
        if len(fields) != len(POSE_FIELDS):  # or else it is a header
            above.append((source, line))
    else:
        raise InputError(f"{path}: expected rows of {len(POSE_FIELDS)} fields ({' '.join(POSE_FIELDS)})")
    first = _pose(source, line)
    if isinstance(first, InputError) or np.allclose(first, np.eye(4), atol=AT_START):
        above = []  # titles; but above a pose that has left the start, they are what remains of the first lines
    T_start_odom = np.eye(4) if above or isinstance(first, InputError) else np.linalg.inv(first)
    for each in chain(above, [(source, line)], lines):
        yield pose if isinstance(pose := _pose(*each), InputError) else T_start_odom @ pose


def read_imu(path: Path) -> Iterator[ImuSample]:
    last_s = -np.inf
    for source, cells in read_named_rows(path, ImuSample.model_fields):
        sample = validate(ImuSample, dict(zip(cells, with_decimal_points([*cells.values()]), strict=True)), source)
        if sample.t_rel < last_s:
            raise InputError(f"{source}: t_rel: expected times that rise, found {sample.t_rel:g} after {last_s:g}")
        last_s = sample.t_rel
        yield sample
    if last_s == -np.inf:
        raise InputError(f"{path}: no samples")


def _fields(source: str, line: str) -> list[str]:
    try:
        return split_numbers(source, line, len(POSE_FIELDS)).fields
    except InputError:
        return [line]


def _pose(source: str, line: str) -> NDArray[np.float64] | InputError:
    try:
        check_width(row := split_numbers(source, line, len(POSE_FIELDS)), POSE_FIELDS)
        pose = validate(OdometryPose, {"T_odom_base": as_matrix(with_decimal_points(row.fields))}, source)
    except InputError as error:
        return error
    return np.array(pose.T_odom_base)
