"""The tracker against small_gicp, one after the other on each drive."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean, median
from tempfile import TemporaryDirectory

from numpy.typing import ArrayLike

from io_schema.clouds import read_cloud
from io_schema.errors import InputError
from io_schema.layout import Dataset, find_map
from io_schema.recordings import Recording, open_recording
from io_schema.track import TRACK_FILE, read_track
from solver.lab.bench.confidence import Trust, trust_of
from solver.lab.bench.drive_truth import DriveTruth
from solver.lab.bench.worlds import Source
from solver.lab.simulate import write_drive
from solver.lab.simulate.bag import BAG_FOLDER, TRUTH_FILE
from solver.loss import FINE, pose_error
from solver.result import Status
from solver.runner.machine import describe_machine
from solver.runner.run import Settings
from solver.runner.warm_start import warm_localizer
from solver.version import __version__

SIMULATED_SWEEPS = 200

Line = tuple[float, str, ArrayLike | None]  # a stamp, a status and `T_map_base`


@dataclass(frozen=True)
class Followed:
    trust: Trust  # of the sweeps on the map
    median_error_m: float | None  # of the confident ones among them
    cpu_ms_per_sweep: float


@dataclass(frozen=True)
class Comparison:
    name: str
    tracker: Followed
    small_gicp: Followed  # it has no status, so all its poses count as confident
    speed_ratio: float  # small_gicp's CPU time over the tracker's


@dataclass(frozen=True)
class DriveBenchmark:
    version: str
    machine: str
    conditions: tuple[str, ...]
    speed_ratio: float  # the geometric mean
    drives: tuple[Comparison, ...]


def find_drive(folder: Path) -> Dataset:
    """The map and the truth of a folder such as `solver simulate --drive` writes."""
    _open_bag(folder)  # so that a fault shows before any work
    DriveTruth(folder / TRUTH_FILE)
    return Dataset(find_map(folder), (), folder / TRUTH_FILE)


def compare_on_drives(
    sources: Sequence[Source],
    *,
    count: int | None = None,
    seed: int = 1,
    seeds: int = 1,
    conditions: tuple[str, ...] = (),
    on_drive: Callable[[], object] = tuple,
) -> DriveBenchmark:
    """`count` is the number of sweeps a drive, at most. A simulated robot is carried off halfway."""
    drives = []
    for source in sources:
        for each_seed in source.seeds(seed, seeds):
            with TemporaryDirectory(prefix="solver-bench-") as scratch:
                folder, name = Path(source.name if each_seed is None else scratch), source.name
                if each_seed is not None:
                    name += f", seed {each_seed}" * (seeds > 1)
                    simulation = source.simulation(each_seed, conditions)
                    write_drive(simulation, folder, count or SIMULATED_SWEEPS, carried_off=True)
                drives.append(_compare(name, folder, Path(scratch), count))
            on_drive()
    ratio = geometric_mean(drive.speed_ratio for drive in drives)
    return DriveBenchmark(__version__, describe_machine(), conditions, ratio, tuple(drives))


def _compare(name: str, folder: Path, scratch: Path, count: int | None) -> Comparison:
    map_path, bag, truth = find_map(folder), _open_bag(folder), DriveTruth(folder / TRUTH_FILE)
    peer = _run_gicp(map_path, bag, truth, count)
    ours = _run_tracker(map_path, bag, truth, count, scratch)
    return Comparison(name, ours, peer, peer.cpu_ms_per_sweep / ours.cpu_ms_per_sweep)


def _run_tracker(map_path: Path, bag: Recording, truth: DriveTruth, count: int | None, out: Path) -> Followed:
    """As `solver track` does. The truth only grades the file that it wrote."""
    localizer, done = warm_localizer(map_path, Settings()), itertools.count(1)
    from solver.runner.track_run import TrackSettings, run_track

    record = run_track(localizer, bag, out, TrackSettings(), lambda: next(done) < (count or math.inf))
    lines = ((line.stamp, line.status, line.T_map_base) for line in read_track(out / TRACK_FILE))
    return _graded(lines, truth, record.cpu_ms_per_sweep)


def _run_gicp(map_path: Path, bag: Recording, truth: DriveTruth, count: int | None) -> Followed:
    from solver.lab.bench.gicp import Gicp

    gicp, lines = Gicp(read_cloud(map_path)), list[Line]()
    for sweep in itertools.islice(bag, count):
        pose = gicp.update(sweep, truth.at(sweep.stamp_s))
        lines.append((sweep.stamp_s, "failed" if pose is None else Status.CONFIDENT, pose))
    if not gicp.cpu_seconds:
        raise InputError(f"{bag.path}: no sweep has its stamp in {TRUTH_FILE}")
    return _graded(lines, truth, 1000 * fmean(gicp.cpu_seconds))


def _graded(lines: Iterable[Line], truth: DriveTruth, cpu_ms_per_sweep: float) -> Followed:
    answers, errors_m = [], []
    for stamp_s, status, pose in lines:
        if (true := truth.at(stamp_s)) and true.is_mapped:
            error = None if pose is None else pose_error(pose, true.T_map_base)
            answers.append((error is not None and bool(error.within(FINE)), status))
            if error is not None and status == Status.CONFIDENT:
                errors_m.append(float(error.translation_m))
    return Followed(trust_of(answers), median(errors_m) if errors_m else None, cpu_ms_per_sweep)


def _open_bag(folder: Path) -> Recording:
    """`drive/`, or a file such as `drive.bag`."""
    return open_recording(next(iter(sorted(folder.glob(f"{BAG_FOLDER}.*"))), folder / BAG_FOLDER))
