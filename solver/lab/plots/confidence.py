"""Stated probability against the share that is right, and where the confident answers are wrong."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from solver.lab.bench.benchmark import Benchmark
from solver.lab.plots.benchmark import COLOURS
from solver.lab.plots.canvas import literal, new_figure

LIMITS = (0.005, 0.9999)  # the axes are of log odds, which have no 0 or 1
TICKS = (0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
PARTS = {
    "confident and right": "#2a7f62",
    "right, not confident": "#a9d6c3",
    "wrong, not confident": "#c9c9c9",
    "confident and wrong": "#c1272d",
}


def plot_confidence(benchmark: Benchmark) -> Figure:
    rows = len(benchmark.worlds) * len(benchmark.overall.figures)
    figure = new_figure(13, max(6, 1.5 + 0.3 * rows), "Confidence against correctness")
    reliability, counts = figure.subplots(1, 2)
    _draw_reliability(reliability, benchmark)
    _draw_counts(counts, benchmark)
    return figure


def _draw_reliability(axes: Axes, benchmark: Benchmark) -> None:
    axes.plot(LIMITS, LIMITS, color="0.5", linestyle=":", label="as right as stated")
    for row, colour in zip(benchmark.overall.figures, COLOURS, strict=False):
        values = [(each.mean_probability, each.right / each.answers, *each.right_interval) for each in row.calibration]
        stated, right, least, most = np.clip(np.reshape(values, (-1, 4)), *LIMITS).T
        axes.vlines(stated, least, most, color=colour, alpha=0.5)
        axes.plot(stated, right, "o", color=colour, label=row.contender, clip_on=False)
        for each, place in zip(row.calibration, zip(stated, right, strict=True), strict=True):
            axes.annotate(str(each.answers), place, xytext=(-6, -12), textcoords="offset points", ha="right")
    axes.set(xscale="logit", yscale="logit", xlim=LIMITS, ylim=LIMITS, title="Below the line is overconfident")
    axes.set(xlabel="stated probability, with the number of answers", ylabel="share right, with its 95% interval")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")


def _draw_counts(axes: Axes, benchmark: Benchmark) -> None:
    labels, counts = [], []
    for world in benchmark.worlds:
        for row in world.figures:
            trust, name = row.trust, literal(Path(world.name).name or world.name)
            sure = trust.confident - trust.confident_and_wrong
            unsure_wrong = trust.answers - trust.right - trust.confident_and_wrong
            labels.append(f"{name}, {row.contender}" if len(world.figures) > 1 else name)
            counts.append((sure, trust.right - sure, unsure_wrong, trust.confident_and_wrong))
    widths = np.transpose(counts)
    for (label, colour), width, end in zip(PARTS.items(), widths, widths.cumsum(axis=0), strict=True):
        axes.barh(range(len(labels)), width, left=end - width, color=colour, label=label)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="answers", ylim=(len(labels) - 0.5, -0.5))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
