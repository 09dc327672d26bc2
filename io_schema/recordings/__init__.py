"""A robot's recordings, read without ROS: ROS 1 bags, ROS 2 bags, and folders of cloud files.

recording = open_recording(Path("drive"))
for sweep in recording: ...
sweep = recording.sweep_at(12.5)
"""

from pathlib import Path

from io_schema.errors import InputError
from io_schema.recordings.bag import Bag
from io_schema.recordings.bag_files import STORAGES, bag_files
from io_schema.recordings.folder import CloudFolder
from io_schema.recordings.recording import Choices, Recording, Sources, Sweep

__all__ = ["Choices", "Recording", "Sources", "Sweep", "is_bag", "open_recording"]


def is_bag(path: Path) -> bool:
    """By the name of the file, or of the files in the folder."""
    return bool(bag_files(path))


def open_recording(path: Path, choices: Choices | None = None) -> Recording:
    """Finds the topics and the mounting, or raises `InputError` with the cause."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_bag(path):
        return Bag(path, choices or Choices())
    if not path.is_dir():
        raise InputError(f"{path}: expected a bag ({' '.join(STORAGES)}), its folder, or a folder of cloud files")
    return CloudFolder(path, choices or Choices())
