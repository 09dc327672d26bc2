"""A folder of cloud files as a recording: one sweep a file, in the order of their names."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from io_schema.clouds import CLOUD_SUFFIXES, read_sweep
from io_schema.clouds.cloud import NOTE_SUFFIXES
from io_schema.errors import InputError
from io_schema.recordings.bag_files import in_name_order
from io_schema.recordings.frames import UNNAMED_BASE
from io_schema.recordings.recording import Choices, Recording, Sources, Sweep

PERIOD_NS = 10**8  # of files whose names tell no time
# Seconds with a fraction, or the seconds, milliseconds, microseconds or nanoseconds since 1970.
_STAMP = re.compile(r"(?<![0-9])(?:([0-9]+\.[0-9]+)|([12][0-9]{9})_?((?:[0-9]{3}){0,3}))(?![0-9])")


class CloudFolder(Recording):
    def __init__(self, path: Path, choices: Choices) -> None:
        if choices.cloud_topic or choices.odometry_topic or choices.imu_topic:
            raise InputError(f"{path}: a folder of cloud files has no topics to choose from")
        files = [file for file in in_name_order(path) if file.suffix.lower() in CLOUD_SUFFIXES]
        self._files = [file for file in files if file.suffix.lower() not in NOTE_SUFFIXES] or files
        if not self._files:
            raise InputError(f"{path}: the folder holds neither a bag nor clouds ({' '.join(CLOUD_SUFFIXES)})")
        if len(suffixes := sorted({file.suffix.lower() for file in self._files})) > 1:
            raise InputError(
                f"{path}: it holds clouds of several formats ({' '.join(suffixes)}); keep the sweeps alone"
            )
        stamps_ns = [_stamp_ns(file.stem) for file in self._files]
        self._has_stamps = None not in stamps_ns and len(set(stamps_ns)) == len(stamps_ns)
        self._stamps_ns = [
            stamp_ns if self._has_stamps and stamp_ns is not None else index * PERIOD_NS
            for index, stamp_ns in enumerate(stamps_ns)
        ]
        self._T_base_lidar = np.eye(4) if choices.T_base_lidar is None else choices.T_base_lidar
        self.path, self.count = path, len(self._files)
        self.sources = Sources("lidar" if choices.T_base_lidar is None else UNNAMED_BASE)

    @property
    def warnings(self) -> list[str]:
        return [] if self._has_stamps else ["the files' names are not stamps, so they are taken to be 0.1 s apart"]

    def __iter__(self) -> Iterator[Sweep]:
        for stamp_ns, file in zip(self._stamps_ns, self._files, strict=True):
            try:
                points, times_s, _ = read_sweep(file, stamp_ns / 10**9 if self._has_stamps else None)
                yield Sweep(stamp_ns, points, self._T_base_lidar, times_s)
            except InputError as error:
                yield Sweep.failed(stamp_ns, str(error).replace(str(file), file.name))


def _stamp_ns(name: str) -> int | None:
    if not (match := _STAMP.search(name)):
        return None
    return int(Decimal(match[1] or f"{match[2]}.{match[3]}") * 10**9)
