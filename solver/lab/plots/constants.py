"""A map from above and by height, with the constants that a method measured from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from solver.arrays import Floats
from solver.lab.plots.canvas import draw_map, new_figure
from solver.result import Measured

HEIGHT_BINS = 150
MAP_HEIGHT_IN = 6.0
LINE_HEIGHT_IN = 0.19


def plot_constants(
    constants: Mapping[str, Measured],
    lines: Sequence[str],
    title: str,
    map_path: Path,
    up: tuple[float, float, float] | None,
) -> Figure:
    """`lines` are the constants as text."""
    text_height_in = LINE_HEIGHT_IN * len(lines)
    figure = new_figure(13, MAP_HEIGHT_IN + text_height_in, title)
    panels = figure.subplot_mosaic("ph;tt", width_ratios=(3, 1), height_ratios=(MAP_HEIGHT_IN, text_height_in))
    sample = draw_map(panels["p"], map_path, up)
    heights_m = sample.points[:, 2] + sample.view.R_view_map[2] @ sample.view.origin
    panels["h"].hist(heights_m, HEIGHT_BINS, orientation="horizontal", log=True, color="0.7")
    panels["h"].set(title="The map by height", xlabel="points in a sample", ylabel="height, m")
    if "band_edges" in constants:
        edges_m = np.add(constants["floor_level"].value, constants["band_edges"].value)
        _draw_bands(panels["h"].twiny(), edges_m, np.array(constants["band_weights"].value))
    panels["t"].text(0, 1, "\n".join(lines), family="monospace", size=9, va="top", in_layout=False)
    panels["t"].set_axis_off()
    return figure


def _draw_bands(axes: Axes, edges_m: Floats, weights: Floats) -> None:
    axes.barh(edges_m[:-1], weights, np.diff(edges_m), align="edge", color="#0072b244", edgecolor="#0072b2")
    axes.set_xlabel("weight of the band", color="#0072b2")
    axes.use_sticky_edges = False
    axes.set_xlim(left=0)
