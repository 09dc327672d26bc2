"""Ground truth and `tiers.csv`."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from io_schema.errors import InputError
from io_schema.files import Model, validate, write_atomically
from io_schema.scenario import Track
from io_schema.tables import format_id, format_pose, read_named_rows, read_pose_rows
from io_schema.transform import Transform


class TruePose(Model):
    scenario_id: str = Field(min_length=1)
    T_map_base: Transform


class Tier(Model):
    scenario_id: str = Field(min_length=1)
    tier: str = ""
    track: str = ""  # any


def read_truth(path: Path) -> dict[str, NDArray[np.float64]]:
    """Each scenario's true `T_map_base`, (4, 4), in the file's order."""
    truth: dict[str, NDArray[np.float64]] = {}
    for row, pose in read_pose_rows(path, ("id",)):
        entry = validate(TruePose, {"scenario_id": row.fields[0], "T_map_base": pose}, row.source)
        if entry.scenario_id in truth:
            raise InputError(f"{row.source}: a second pose for scenario {entry.scenario_id}")
        truth[entry.scenario_id] = np.array(entry.T_map_base)
    if not truth:
        raise InputError(f"{path}: no poses")
    return truth


def write_truth(path: Path, truth: Mapping[str, ArrayLike]) -> None:
    lines = (f"{format_id(name)} {format_pose(np.asarray(pose, float).tolist())}\n" for name, pose in truth.items())
    write_atomically(path, "".join(lines).encode())


def read_tiers(path: Path, track: Track = "A") -> dict[str, str]:
    """The tier of each scenario of a track. Names that differ only in case or Unicode form are one tier."""
    tiers: dict[str, str] = {}
    first_spellings: dict[str, str] = {}
    for source, cells in read_named_rows(path, ("scenario_id", "tier")):
        entry = validate(Tier, cells, source)
        if not entry.tier or entry.track.upper() not in (track, ""):
            continue
        tier = first_spellings.setdefault(unicodedata.normalize("NFKC", entry.tier).casefold(), entry.tier)
        if tiers.setdefault(entry.scenario_id, tier) != tier:
            raise InputError(f"{source}: a second tier for scenario {entry.scenario_id}")
    return tiers
