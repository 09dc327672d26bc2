"""Poses in the TUM and KITTI trajectory formats, with every digit kept."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from io_schema.errors import InputError
from io_schema.files import Model, validate
from io_schema.tables import check_width, format_ids, format_pose, read_lines, split_numbers, with_decimal_points

MAX_STAMP_DIGITS = 15  # what a reader's float64 holds exactly
TUM_FIELDS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")


class TumRow(Model):
    numbers: tuple[float, ...]


def stamps_of(ids: Sequence[str]) -> dict[str, int]:
    """TUM's timestamps, rising: the ids themselves if they are distinct numbers, otherwise their positions."""
    numbers = {name: int(name) for name in ids if name.isdecimal() and len(name) <= MAX_STAMP_DIGITS}
    if len(set(numbers.values())) < len(ids):
        return {name: position for position, name in enumerate(ids)}
    return dict(sorted(numbers.items(), key=lambda item: item[1]))


def encode_tum(stamps: Mapping[str, int], poses: Mapping[str, ArrayLike]) -> bytes:
    """`timestamp tx ty tz qx qy qz qw` for each id in `stamps`."""
    return encode_tum_lines(stamps.values(), [poses[name] for name in stamps])


def encode_tum_lines(stamps: Iterable[float], poses: Sequence[ArrayLike]) -> bytes:
    T_map_base = np.array(poses, float)
    quat_xyzw = Rotation.from_matrix(T_map_base[:, :3, :3]).as_quat(canonical=True)
    rows = zip(stamps, np.hstack([T_map_base[:, :3, 3], quat_xyzw]).tolist(), strict=True)
    return "".join(f"{stamp} {' '.join(map(repr, numbers))}\n" for stamp, numbers in rows).encode()


def read_tum(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rising stamps, and their (n, 4, 4) poses."""
    rows = []
    for source, line in read_lines(path):
        check_width(row := split_numbers(source, line, len(TUM_FIELDS)), TUM_FIELDS)
        rows.append(validate(TumRow, {"numbers": with_decimal_points(row.fields)}, source).numbers)
        if not any(rows[-1][4:]):
            raise InputError(f"{source}: the quaternion is zero")
    if not rows:
        raise InputError(f"{path}: no poses")
    table, poses = np.array(sorted(rows)), np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(table[:, 4:]).as_matrix(), table[:, 1:4]
    return table[:, 0], poses


def encode_kitti(stamps: Mapping[str, int], poses: Mapping[str, ArrayLike]) -> bytes:
    """The top 3 x 4 for each id in `stamps`. Rotations are made exact, since evo refuses rounded ones."""
    T_map_base = np.array([poses[name] for name in stamps], float)
    T_map_base[:, :3, :3] = Rotation.from_matrix(T_map_base[:, :3, :3]).as_matrix()
    return "".join(f"{format_pose(pose)}\n" for pose in T_map_base.tolist()).encode()


def encode_stamps(stamps: Mapping[str, int]) -> bytes:
    """`timestamp id`, line for line with the other files, which have no place for an id."""
    return "".join(f"{stamps[name]} {field}\n" for name, field in format_ids(stamps).items()).encode()
