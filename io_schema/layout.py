"""Finds the map, the scenarios and the ground truth in a data folder."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from io_schema.errors import InputError
from io_schema.scenario import LIDAR_FILE, SCENARIO_FILES, STEPS_FOLDER, TRACKS, Track

MAP_STEM = "prior_map"
TIERS_FILE = "tiers.csv"
FLAT_TRUTH_FILE = "gt.txt"
# The organizers' checkout, their packaged set, and the flat layout.
TRACK_TRUTH_FILES = {track: (f"scenarios/dev/gt/{track}.txt", f"gt/{track}.txt", FLAT_TRUTH_FILE) for track in TRACKS}
TRUTH_FILES = TRACK_TRUTH_FILES["A"]
CLUTTER = ("gt", "__MACOSX")  # such a folder is a scenario only if it holds a scenario's files

EXPECTED_LAYOUT = """\
map/prior_map.pcd               the map: PCD, PLY, LAS, LAZ, E57, XYZ, CSV, NPY or BIN, or a folder of tiles
scenarios/<id>/                 or scenarios/A/<id>/, or scenarios/dev/A/<id>/
    lidar.pcd                   one sweep in the LiDAR's frame, in any of the map's formats
    calib.json                  optional: T_base_lidar, gravity_in_base, lidar, T_base_camera, camera
    meta.json                   optional
    camera.png                  optional
    camera_info.json            optional
scenarios/B/<id>/               a drive: steps/000/lidar.pcd and so on, odometry.txt, and the JSON files above"""


class LayoutError(InputError):
    """A data folder holds no map or no scenarios."""


@dataclass(frozen=True)
class Scenario:
    id: str
    folder: Path
    track: Track = "A"  # ids start again in each track

    @property
    def label(self) -> str:
        """Its name in a message."""
        return self.id if self.track == "A" else f"{self.track}/{self.id}"


@dataclass(frozen=True)
class Dataset:
    map: Path  # a file, or a folder of tiles
    scenarios: tuple[Scenario, ...]  # by track and id
    truth: Path | None = None  # of the first track

    @property
    def tracks(self) -> tuple[Track, ...]:
        return tracks_of(self.scenarios)

    def only(self, track: Track) -> "Dataset":
        scenarios = tuple(scenario for scenario in self.scenarios if scenario.track == track)
        return Dataset(self.map, scenarios, self.truth if self.tracks[:1] == (track,) else None)


def tracks_of(scenarios: tuple[Scenario, ...]) -> tuple[Track, ...]:
    return tuple(dict.fromkeys(scenario.track for scenario in scenarios))


def find_dataset(data: Path, track: Track | None = None) -> Dataset:
    """One track of a data folder: by default A, or B if that is all there is."""
    if not data.is_dir():
        raise LayoutError(f"{data}: no such folder")
    whole = Dataset(find_map(data), find_scenarios(data / "scenarios"))
    track = track or whole.tracks[0]
    return Dataset(whole.map, whole.only(track).scenarios, find_truth(data, track))


def find_map(data: Path) -> Path:
    """`map/prior_map.*`, else all that is in `map/` as tiles. Without that folder, a `prior_map.*` in `data` itself."""
    folder = data / "map"
    if folder.is_dir():
        return find_cloud(folder, f"{MAP_STEM}.pcd") or folder
    if data.is_dir() and (found := find_cloud(data, f"{MAP_STEM}.pcd")):
        return found
    raise LayoutError(f"{data}: no map/ folder")


def find_cloud(folder: Path, usual_name: str) -> Path | None:
    """The point cloud with that name, or with its stem and another format's suffix."""
    if os.path.lexists(usual := folder / usual_name):
        return usual
    from io_schema.clouds import CLOUD_SUFFIXES  # scoring needs this module and no readers

    found = [path for path in find_named(folder, usual.stem) if path.suffix.lower() in CLOUD_SUFFIXES or path.is_dir()]
    if len(found) > 1:
        raise InputError(f"{folder}: both {found[0].name} and {found[1].name} could be meant; keep one")
    return found[0] if found else None


def find_named(folder: Path, stem: str) -> list[Path]:
    """What has that name in `folder`, in either case and with any suffix."""
    return [path for path in visible_entries(folder) if path.name.lower().partition(".")[0] == stem]


def find_scenarios(folder: Path) -> tuple[Scenario, ...]:
    """The scenarios in `folder`, its `A/` and `B/`, or those under its `dev/`. A scenario's folder gives just that."""
    if not folder.is_dir():
        raise LayoutError(f"{folder}: no such folder")
    found: dict[tuple[Track, str], Path] = {}
    for path, track in _scenario_folders(folder):
        name = os.fsencode(path.name).decode(errors="backslashreplace")
        if (other := found.setdefault((track, name), path)) != path:
            raise InputError(f"{other} and {path} are both scenario {name} of Track {track}; keep one")
    if not found:
        raise LayoutError(f"{folder}: no scenario folders")
    return tuple(Scenario(name, path, track) for (track, name), path in sorted(found.items()))


def find_truth(data: Path, track: Track = "A") -> Path | None:
    found = next((data / name for name in TRACK_TRUTH_FILES[track] if (data / name).is_file()), None)
    if track == "B" and found == data / FLAT_TRUTH_FILE:  # it is Track A's alone if the tracks share ids
        with suppress(LayoutError):
            ids = [scenario.id for scenario in find_scenarios(data / "scenarios")]
            return found if len(set(ids)) == len(ids) else None
    return found


def truth_file(path: Path, track: Track = "A") -> Path:
    """`path` itself or, for a data folder, its ground truth."""
    truth = find_truth(path, track) if path.is_dir() else path
    if truth is None:
        raise InputError(f"{path}: no ground truth for Track {track} at {' or '.join(TRACK_TRUTH_FILES[track])}")
    if truth.stem in TRACKS and truth.stem != track:  # ids start again in each track, so it would seem to fit
        raise InputError(f"{truth}: this is the ground truth of Track {truth.stem}, and Track {track}'s is needed")
    return truth


def find_tiers(truth: Path) -> Path | None:
    tiers = truth.with_name(TIERS_FILE)
    return tiers if tiers.is_file() else None


def _scenario_folders(folder: Path) -> Iterator[tuple[Path, Track]]:
    if not _is_parent(folder):
        yield from _with_tracks([folder.resolve()], folder.resolve().parent.name)
        return
    root = folder / "dev" if any(_is_parent(folder / "dev" / track) for track in TRACKS) else folder
    parents = {root / track: track for track in TRACKS if _is_parent(root / track)}
    for parent, track in parents.items():
        yield from ((path, track) for path in _subfolders(parent))
    beside = [path for path in _subfolders(root) if path not in parents]
    if not parents or any(map(_has_scenario_files, beside)):
        yield from _with_tracks(beside, root.resolve().name)


def _with_tracks(folders: list[Path], parent_name: str) -> Iterator[tuple[Path, Track]]:
    """By the parent's name, else by each folder's files. One that is too damaged to tell goes with the majority."""
    named = next((track for track in TRACKS if track == parent_name), None)
    told = [named or _track_of(folder) for folder in folders]
    votes = Counter(told)
    usual = max(TRACKS, key=lambda track: votes[track])
    return ((folder, track or usual) for folder, track in zip(folders, told, strict=True))


def _track_of(folder: Path) -> Track | None:
    if os.path.lexists(folder / STEPS_FOLDER):
        return "B"
    with suppress(InputError):
        return "A" if find_cloud(folder, LIDAR_FILE) else None
    return None


def _is_parent(folder: Path) -> bool:
    """Whether `folder` holds scenarios, as opposed to being one."""
    if not folder.is_dir():
        return False
    return not _has_scenario_files(folder) or any(map(_has_scenario_files, _subfolders(folder)))


def _has_scenario_files(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in SCENARIO_FILES)


def _subfolders(folder: Path) -> Iterator[Path]:
    paths = (path for path in visible_entries(folder) if not path.is_file())
    return (path for path in paths if path.name not in CLUTTER or _has_scenario_files(path))


def visible_entries(folder: Path) -> list[Path]:
    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=lambda path: path.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
