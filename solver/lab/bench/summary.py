"""Turns trials into the benchmark's figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from io_schema.clouds import open_cloud
from solver.arrays import Floats
from solver.geometry import UP
from solver.lab.bench.confidence import CONFIDENCE, Bin, Trust, calibration_of, trust_of
from solver.lab.bench.trial import Trial
from solver.loss import PoseError
from solver.report.view import MapSample

DRAWS = 4000  # of the bootstrap, and of random guesses for each scan
BOX_POINTS = 20_000  # of the map, enough to find its bounding box
YARDSTICK = "baseline"


@dataclass(frozen=True)
class Figures:
    """One contender on one world, or on all. Rates are fractions. A figure that was not measured is None."""

    contender: str
    scans: int
    failed: int
    score: float
    score_interval: tuple[float, float]
    sr_fine: float
    recall: float
    scan_median_s: float | None
    scan_mean_s: float | None
    scan_p99_s: float | None
    map_s: float | None  # over several worlds, the mean
    peak_mb: float | None  # over several worlds, the highest
    trust: Trust
    calibration: tuple[Bin, ...]
    # The baseline's figure in the same run, divided by this one: higher is better.
    scan_ratio: float | None = None
    map_ratio: float | None = None
    memory_ratio: float | None = None


def summarize(trials: Sequence[Trial]) -> tuple[Figures, ...]:
    """A row for each contender. Every trial weighs the same in the score and the rates; times are pooled."""
    labels = dict.fromkeys(trial.contender for trial in trials)
    rows = {label: _figures([trial for trial in trials if trial.contender == label]) for label in labels}
    if (base := rows.get(YARDSTICK)) is None:
        return tuple(rows.values())
    return tuple(
        replace(
            row,
            scan_ratio=_ratio(base.scan_median_s, row.scan_median_s),
            map_ratio=_ratio(base.map_s, row.map_s),
            memory_ratio=_ratio(base.peak_mb, row.peak_mb),
        )
        for row in rows.values()
    )


def score_interval(losses_by_world: Sequence[Sequence[float]]) -> tuple[float, float]:
    """A Bayesian bootstrap with one more scan, lost for the lower end and perfect for the upper.

    A plain bootstrap would call a few scans without a miss certain. For scans that are either lost or perfect,
    this is the Clopper-Pearson interval.
    """
    losses = np.concatenate(losses_by_world)
    shares = np.concatenate([np.full(len(world), 1 / len(world)) for world in losses_by_world])
    weights = np.random.default_rng(0).exponential(size=(DRAWS, len(losses) + 1)) * np.append(shares, shares.max())
    weights /= weights.sum(axis=1, keepdims=True)
    tail = (1 - CONFIDENCE) / 2
    worst, best = np.quantile(weights @ np.append(losses, 1), 1 - tail), np.quantile(weights[:, :-1] @ losses, tail)
    return 100 * max(1 - float(worst), 0.0), 100 * (1 - float(best))


def random_score(map_path: Path, true_positions: Floats) -> float:
    """The expected score of a guess anywhere in the map's bounding box, at the right height, facing any way."""
    cloud = open_cloud(map_path)
    sample = MapSample(cloud, cloud.count, UP, BOX_POINTS)
    random, shape = np.random.default_rng(0), (DRAWS, len(true_positions))
    guesses = random.uniform(sample.points.min(axis=0)[:2], sample.points.max(axis=0)[:2], (*shape, 2))
    distances_m = np.linalg.norm(guesses - sample.view.of(true_positions)[:, :2], axis=-1)
    turns_deg = (np.arange(DRAWS)[:, None] + 0.5) * 180 / DRAWS
    return 100 * (1 - float(PoseError(distances_m, turns_deg).loss.mean()))


def _figures(trials: Sequence[Trial]) -> Figures:
    scans = [scan for trial in trials for scan in trial.scans]
    losses = [[scan.loss for scan in trial.scans] for trial in trials]
    seconds = [scan.seconds for scan in scans if scan.seconds is not None]
    map_seconds = [trial.map_seconds for trial in trials if trial.map_seconds is not None]
    return Figures(
        contender=trials[0].contender,
        scans=len(scans),
        failed=len(scans) - len(seconds),
        score=100 * (1 - fmean(map(fmean, losses))),
        score_interval=score_interval(losses),
        sr_fine=fmean(fmean(scan.fine for scan in trial.scans) for trial in trials),
        recall=fmean(fmean(scan.recalled for scan in trial.scans) for trial in trials),
        scan_median_s=float(np.median(seconds)) if seconds else None,
        scan_mean_s=fmean(seconds) if seconds else None,
        scan_p99_s=float(np.percentile(seconds, 99)) if seconds else None,
        map_s=fmean(map_seconds) if map_seconds else None,
        peak_mb=max((trial.peak_mb for trial in trials if trial.peak_mb is not None), default=None),
        trust=trust_of([(scan.fine, scan.status) for scan in scans]),
        calibration=calibration_of([(scan.fine, scan.probability) for scan in scans if scan.error is None]),
    )


def _ratio(yardstick: float | None, own: float | None) -> float | None:
    return yardstick / own if yardstick and own else None
