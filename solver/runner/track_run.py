"""The work of `solver track`: follow a recording, and write as it goes."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from io_schema.files import write_json
from io_schema.recordings import Recording
from io_schema.recordings.overlay import OVERLAY_FILE, writing_overlay
from io_schema.track import RECORD_FILE, TrackRecord, writing_track
from solver.localizer import Localizer
from solver.loss import FINE, Tolerance
from solver.prior import Prior
from solver.result import Status
from solver.runner.following import Follower
from solver.runner.machine import MEGABYTE, describe_machine, peak_resident_bytes
from solver.runner.supervise import SAVE_EVERY_S
from solver.version import __version__


@dataclass(frozen=True)
class TrackSettings:
    prior: Prior | None = None  # of the first sweep
    tolerance: Tolerance = FINE
    overlay: bool = False  # also write the poses as ROS messages


def run_track(
    localizer: Localizer,
    recording: Recording,
    out: Path,
    settings: TrackSettings,
    after_sweep: Callable[[], bool] = lambda: True,
) -> TrackRecord:
    """Writes its files to the folder `out`. It stops early once `after_sweep` returns false."""
    warnings, statuses, done, going = Counter[str](), Counter[str](), 0, True
    follower = Follower(localizer, settings.prior, settings.tolerance, lambda warning: warnings.update([warning]))
    began_cpu_s, began_s = time.process_time(), time.monotonic()
    with ExitStack() as files:
        track, next_save_s = files.enter_context(writing_track(out)), began_s + SAVE_EVERY_S
        overlay = settings.overlay and files.enter_context(writing_overlay(out / OVERLAY_FILE, recording.sources))
        for sweep in recording:
            if answer := follower.follow(sweep):
                statuses[answer.status] += 1
                track.add(sweep.stamp_s, *answer)
                if overlay and answer.status == Status.CONFIDENT and answer.T_map_base is not None:
                    overlay(sweep, answer.T_map_base, answer.covariance)
            done += 1
            if (now_s := time.monotonic()) > next_save_s:
                track.flush()
                next_save_s = now_s + SAVE_EVERY_S
            if not (going := after_sweep()):
                break
    cpu_s, wall_s = time.process_time() - began_cpu_s, time.monotonic() - began_s
    counted = [warning + f" ({count:,} times)" * (count > 1) for warning, count in warnings.items()]
    record = TrackRecord(
        ending="complete" if going else "interrupted",
        **recording.sources._asdict(),
        sweeps=recording.count,
        statuses=statuses,
        repeated_stamps=done - statuses.total(),
        warnings=(*recording.warnings, *counted),
        cpu_ms_per_sweep=1000 * cpu_s / max(done, 1),
        tracking_seconds=wall_s,
        peak_rss_mb=peak_resident_bytes() / MEGABYTE,
        machine=describe_machine(),
        version=__version__,
    )
    write_json(out / RECORD_FILE, record)
    return record
