"""Score, time and memory of every contender, world by world."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from solver.lab.bench.benchmark import Benchmark
from solver.lab.plots.canvas import literal, new_figure

ROW_SHARE = 0.7  # of the space between two worlds, that their contenders fill
COLOURS = [*colormaps["tab10"](range(10)), "navy", "black", "gold", "lime"]


def plot_benchmark(benchmark: Benchmark) -> Figure:
    sections = benchmark.sections
    count = len(benchmark.overall.figures)
    figure = new_figure(13, 2.2 + len(sections) * (0.15 + 0.1 * count), f"Benchmark on {benchmark.machine}")
    score, scan, preparation, memory = panels = figure.subplots(1, 4, sharey=True, width_ratios=(3, 2, 1.5, 1.5))
    for index, overall in enumerate(benchmark.overall.figures):
        rows = [section.figures[index] for section in sections]
        y = np.arange(len(rows)) + ROW_SHARE * ((index + 0.5) / count - 0.5)
        colour = COLOURS[index % len(COLOURS)]
        median_ms, p99_ms = 1000 * np.array([(row.scan_median_s, row.scan_p99_s) for row in rows], float).T
        score.hlines(y, *np.transpose([row.score_interval for row in rows]), color=colour, alpha=0.45)
        score.plot([row.score for row in rows], y, "o", color=colour, label=overall.contender)
        scan.hlines(y, median_ms, p99_ms, color=colour, alpha=0.45)
        scan.plot(median_ms, y, "o", color=colour)
        preparation.plot(np.array([row.map_s for row in rows], float), y, "o", color=colour)
        memory.plot(np.array([row.peak_mb for row in rows], float), y, "o", color=colour)
    score.plot([section.random_score for section in sections], range(len(sections)), "kx", label="random guess")
    score.set_yticks(range(len(sections)), [literal(Path(section.name).name or section.name) for section in sections])
    score.set(xlabel="score, with its 95% interval", xlim=(-2, 102), ylim=(len(sections) - 0.5, -0.5))
    scan.set_xlabel("ms a scan: median, to the 99th percentile")
    preparation.set_xlabel("s to prepare the map")
    memory.set(xlabel="peak memory, MB", xlim=(0, 1.1 * memory.get_xlim()[1]))
    for panel in (scan, preparation):
        if np.isfinite(panel.dataLim.x1):
            panel.set_xscale("log")
            low, high = panel.get_xlim()
            panel.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 3)))
            panel.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    for panel in panels:
        panel.grid(axis="x", alpha=0.3)
        for row in range(0, len(sections), 2):
            panel.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
