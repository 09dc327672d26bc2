"""`track.jsonl`, `poses.tum` and `track_run.json`. `python -m io_schema.track` prints the JSON Schema of a line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import numpy as np
import orjson
from pydantic import Field

from io_schema.errors import InputError, reading, writing
from io_schema.files import Model, encode_json, validate
from io_schema.predictions import Row6, StatusName
from io_schema.recordings.messages import Floats
from io_schema.trajectories import encode_tum_lines
from io_schema.transform import Transform

FORMAT_VERSION = 1
TRACK_FILE, TUM_FILE, RECORD_FILE = "track.jsonl", "poses.tum", "track_run.json"


class TrackLine(Model):
    """One line of track.jsonl: the answer for one sweep. It holds no timings, so equal input gives equal bytes."""

    format_version: Literal[1]
    stamp: float = Field(description="The stamp in the sweep's header, in seconds.")
    status: StatusName
    reason: str = Field(description="Why it has this status, in plain words.")
    T_map_base: Transform | None = Field(description="The base's pose at the stamp: 4 x 4, row by row. Null if failed.")
    covariance: Annotated[tuple[Row6, ...], Field(min_length=6, max_length=6)] | None = Field(
        description="6 x 6: x, y, z in metres, then rotation about x, y, z in radians, all along the map's axes."
    )


class TrackRecord(Model):
    """How a run went, as opposed to what it answered."""

    ending: Literal["complete", "interrupted"]
    base_frame: str
    cloud_topic: str | None
    odometry_topic: str | None
    imu_topic: str | None
    sweeps: int  # in the recording
    statuses: dict[str, int]  # of the lines
    repeated_stamps: int  # sweeps that got no line
    warnings: tuple[str, ...]
    cpu_ms_per_sweep: float  # reading, tracking and writing, without start-up and the map
    tracking_seconds: float  # the same by the wall clock, for all sweeps
    peak_rss_mb: float
    machine: str
    version: str


def encode_line(
    stamp_s: float, status: str, reason: str, T_map_base: Floats | None, covariance: Floats | None
) -> bytes:
    """It costs a few microseconds, since it does not pass through `TrackLine`. The tests hold the two together."""
    line = {
        "format_version": FORMAT_VERSION,
        "stamp": stamp_s,
        "status": status,
        "reason": reason,
        "T_map_base": None if T_map_base is None else np.ascontiguousarray(T_map_base),
        "covariance": None if covariance is None else np.ascontiguousarray(covariance),
    }
    return orjson.dumps(line, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


class TrackWriter:
    def __init__(self, track: BinaryIO, tum: BinaryIO) -> None:
        self._track, self._tum = track, tum
        self._stamps_s: list[float] = []
        self._poses: list[Floats] = []

    def add(
        self, stamp_s: float, status: str, reason: str, T_map_base: Floats | None, covariance: Floats | None
    ) -> None:
        self._track.write(encode_line(stamp_s, status, reason, T_map_base, covariance))
        if status == "confident" and T_map_base is not None:
            self._stamps_s.append(stamp_s)
            self._poses.append(T_map_base)

    def flush(self) -> None:
        if self._poses:
            self._tum.write(encode_tum_lines(self._stamps_s, self._poses))
        self._stamps_s, self._poses = [], []
        self._track.flush()
        self._tum.flush()


@contextmanager
def writing_track(folder: Path) -> Iterator[TrackWriter]:
    """What was added is kept, however the block ends."""
    with writing(folder), (folder / TRACK_FILE).open("wb") as track, (folder / TUM_FILE).open("wb") as tum:
        writer = TrackWriter(track, tum)
        try:
            yield writer
        finally:
            writer.flush()


def read_track(path: Path) -> Iterator[TrackLine]:
    try:
        with reading(path), path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                yield validate(TrackLine, orjson.loads(line), f"{path}, line {number}")
    except orjson.JSONDecodeError as error:
        raise InputError(f"{path}, line {number}: not valid JSON: {error}") from error


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **TrackLine.model_json_schema()}
    return encode_json(schema).decode()


if __name__ == "__main__":
    print(json_schema(), end="")
