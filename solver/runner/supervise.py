"""Watches a run from the main thread: saves as it goes, and ends it on a signal or at the deadline.

The work runs in another thread, so the files are written in time even when a step cannot be interrupted.
"""

import signal
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

from io_schema.errors import InputError
from io_schema.outputs import OutputPaths
from io_schema.run_record import RunRecord
from io_schema.scenario import Track
from solver.runner.record import save_track
from solver.runner.run import Run

POLL_S = 0.1  # how soon a signal is acted on
SAVE_EVERY_S = 1.0  # what a hard kill can lose
MAX_SAVING_SHARE = 0.05  # of the run's time: long files are saved less often, which keeps the cost linear
EXIT_S = 0.1  # kept back for the last save and for giving the memory back
EXIT_SHARE = 0.01  # of the budget, kept back as well: a long run has more of both to do


class Outcome(NamedTuple):
    ending: str
    records: dict[Track, RunRecord]  # of the tracks whose files were written
    faults: list[InputError]  # why those of others could not be
    signal_number: int | None
    abandoned: bool  # a thread is still at work, so only `os._exit` ends the process in time


def supervise(run: Run, paths: Mapping[Track, OutputPaths], show_progress: Callable[[int], object]) -> Outcome:
    """Does the run's work and writes its files. Call it from the main thread."""
    deadline = run.started + (1 - EXIT_SHARE) * run.settings.time_budget_s - EXIT_S
    saving_s, next_save = 0.0, time.monotonic() + SAVE_EVERY_S
    pool = ThreadPoolExecutor(1)
    with noting_signals() as signals:
        work = pool.submit(run.work, deadline)
        try:
            while not (work.done() or signals) and (left_s := deadline - saving_s - time.monotonic()) > 0:
                wait([work], min(left_s, POLL_S))
                show_progress(run.reached)
                if (now := time.monotonic()) > next_save and run.reached and not work.done():
                    for fault in _save(run, paths, "running")[1]:
                        run.warn_once(f"{fault}; the run goes on")
                    saving_s = time.monotonic() - now
                    next_save = now + max(SAVE_EVERY_S, saving_s / MAX_SAVING_SHARE)
            if finished := work.done():
                work.result()  # an unusable map raises here, and leaves an earlier run's files as they were
        finally:
            run.stop.set()
            pool.shutdown(wait=False)
        ending = "complete" if finished else "interrupted" if signals else "out of time"
        records, faults = _save(run, paths, ending)
    return Outcome(ending, records, faults, signals[0] if ending == "interrupted" else None, abandoned=not finished)


def _save(run: Run, paths: Mapping[Track, OutputPaths], ending: str) -> tuple[dict[Track, RunRecord], list[InputError]]:
    """A track that has not begun keeps an earlier run's files, unless the budget has made this run's word final."""
    records, faults = {}, []
    for track, ledger in run.ledgers.items():
        if ledger.reached or ending == "out of time":
            try:
                records[track] = save_track(run, track, paths[track], ending)
            except InputError as error:
                faults.append(error)
    return records, faults


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    previous = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
