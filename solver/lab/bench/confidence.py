"""Whether answers are right as often as they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from solver.result import Status

CONFIDENCE = 0.95  # of every interval in a benchmark
EDGES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1.0)  # finer where a robot would drive off


@dataclass(frozen=True)
class Trust:
    answers: int
    right: int  # within 0.5 m and 5 degrees
    confident: int
    confident_and_wrong: int


@dataclass(frozen=True)
class Bin:
    """The answers whose stated probability is from `low` up to `high`."""

    low: float
    high: float
    answers: int
    right: int
    mean_probability: float
    right_interval: tuple[float, float]  # of the share that is right, by Clopper and Pearson
    overconfident: bool  # the whole interval lies below the stated probability


def trust_of(answers: Sequence[tuple[bool, str]]) -> Trust:
    """From whether each answer is right, and its status."""
    confident = [is_right for is_right, status in answers if status == Status.CONFIDENT]
    return Trust(len(answers), sum(is_right for is_right, _ in answers), len(confident), confident.count(False))


def calibration_of(answers: Sequence[tuple[bool, float]]) -> tuple[Bin, ...]:
    """From whether each answer is right, and its stated probability. Empty bins are left out."""
    is_right, stated = np.reshape(answers, (-1, 2)).T
    indices, bins = np.digitize(stated, EDGES[1:-1]), []
    for index in np.unique(indices).tolist():
        inside = indices == index
        count, right, mean = int(inside.sum()), int(is_right[inside].sum()), float(stated[inside].mean())
        least, most = map(float, binomtest(right, count).proportion_ci(CONFIDENCE))
        bins.append(Bin(EDGES[index], EDGES[index + 1], count, right, mean, (least, most), most < mean))
    return tuple(bins)
