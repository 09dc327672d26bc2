"""Finds the map, the scenarios and the ground truth in a data folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from io_schema.errors import InputError
from io_schema.scenario import SCENARIO_FILES

MAP_STEM = "prior_map"
TIERS_FILE = "tiers.csv"
# The organizers' checkout, their packaged set, and the flat layout.
SCENARIO_SUBFOLDERS = ("dev/A", "A", "")
TRUTH_FILES = ("scenarios/dev/gt/A.txt", "gt/A.txt", "gt.txt")
TRACK_B_ENTRIES = ("steps", "odometry.txt")
NOT_SCENARIOS = ("gt", "__MACOSX")

EXPECTED_LAYOUT = """\
map/prior_map.pcd               the map: PCD, PLY, LAS, LAZ, XYZ, CSV, NPY or BIN, or a folder of tiles
scenarios/<id>/                 or scenarios/A/<id>/, or scenarios/dev/A/<id>/
    lidar.pcd                   one sweep in the LiDAR's frame, in any of the map's formats
    calib.json                  T_base_lidar; optional gravity_in_base, lidar, T_base_camera, camera
    meta.json                   optional
    camera.png                  optional
    camera_info.json            optional"""


class LayoutError(InputError):
    """A data folder holds no map or no scenarios."""


@dataclass(frozen=True)
class Scenario:
    id: str
    folder: Path


@dataclass(frozen=True)
class Dataset:
    map: Path  # a file, or a folder of tiles
    scenarios: tuple[Scenario, ...]  # by id
    truth: Path | None = None


def find_dataset(data: Path) -> Dataset:
    if not data.is_dir():
        raise LayoutError(f"{data}: no such folder")
    return Dataset(find_map(data), find_scenarios(data / "scenarios"), find_truth(data))


def find_map(data: Path) -> Path:
    """`map/prior_map.*`, else all that is in `map/` as tiles."""
    folder = data / "map"
    if not folder.is_dir():
        raise LayoutError(f"{data}: no map/ folder")
    return find_cloud(folder, f"{MAP_STEM}.pcd") or folder


def find_cloud(folder: Path, usual_name: str) -> Path | None:
    """The point cloud with that name, or with its stem and another format's suffix."""
    if os.path.lexists(usual := folder / usual_name):
        return usual
    from io_schema.clouds import CLOUD_SUFFIXES  # scoring needs this module and no readers

    found = [
        path
        for path in _entries(folder)
        if path.name.lower().partition(".")[0] == usual.stem
        and (path.suffix.lower() in CLOUD_SUFFIXES or path.is_dir())
    ]
    if len(found) > 1:
        raise InputError(f"{folder}: both {found[0].name} and {found[1].name} could be meant; keep one")
    return found[0] if found else None


def find_scenarios(folder: Path) -> tuple[Scenario, ...]:
    """The scenarios in `folder`, its `A/` or its `dev/A/`. A scenario's own folder gives just that one."""
    if not folder.is_dir():
        raise LayoutError(f"{folder}: no such folder")
    parent = next((folder / sub for sub in SCENARIO_SUBFOLDERS if _is_parent(folder / sub)), None)
    folders = [folder.resolve()] if parent is None else list(_subfolders(parent))
    if not folders:
        raise LayoutError(f"{parent}: no scenario folders")
    return tuple(Scenario(os.fsencode(path.name).decode(errors="backslashreplace"), path) for path in folders)


def find_truth(data: Path) -> Path | None:
    return next((data / name for name in TRUTH_FILES if (data / name).is_file()), None)


def truth_file(path: Path) -> Path:
    """`path` itself or, for a data folder, its ground truth."""
    truth = find_truth(path) if path.is_dir() else path
    if truth is None:
        raise InputError(f"{path}: no ground truth at {' or '.join(TRUTH_FILES)}")
    return truth


def find_tiers(truth: Path) -> Path | None:
    tiers = truth.with_name(TIERS_FILE)
    return tiers if tiers.is_file() else None


def is_track_b(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in TRACK_B_ENTRIES)


def _is_parent(folder: Path) -> bool:
    """Whether `folder` holds scenarios, as opposed to being one."""
    if not folder.is_dir():
        return False
    return not _has_scenario_files(folder) or any(map(_has_scenario_files, _subfolders(folder)))


def _has_scenario_files(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in SCENARIO_FILES)


def _subfolders(folder: Path) -> Iterator[Path]:
    return (path for path in _entries(folder) if path.name not in NOT_SCENARIOS and not path.is_file())


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
