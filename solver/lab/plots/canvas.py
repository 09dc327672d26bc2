"""What the plots share: the figure, the map from above, and saving."""

import io
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from io_schema.clouds import open_cloud
from io_schema.files import write_atomically
from solver.geometry import UP
from solver.report.pictures import top_view
from solver.report.view import MapSample

MAP_POINTS = 2_000_000  # enough for walls to show in the largest maps
MAP_PIXELS = 500_000
DOTS_PER_INCH = 130


def new_figure(width_in: float, height_in: float, title: str) -> Figure:
    figure = Figure((width_in, height_in), layout="constrained")
    figure.suptitle(literal(title), fontweight="bold")
    return figure


def literal(text: str) -> str:
    """matplotlib would read the text between two dollar signs as a formula."""
    return text.encode(errors="backslashreplace").decode().replace("$", r"\$")


def draw_map(axes: Axes, map_path: Path, up: tuple[float, float, float] | None) -> MapSample:
    cloud = open_cloud(map_path)
    sample = MapSample(cloud, cloud.count, UP if up is None else np.array(up), MAP_POINTS)
    image, (left, bottom, right, top) = top_view(sample.points, sample.view, sample.spacing_m, MAP_PIXELS)
    axes.imshow(image.convert("RGB"), extent=(left, right, bottom, top))
    axes.set_aspect("equal", adjustable="datalim")
    labels = ("x, m", "y, m") if sample.view.keeps_axes else ("m, in a turned view", "m")
    axes.set(title="The map from above", xlabel=labels[0], ylabel=labels[1])
    axes.ticklabel_format(useOffset=False, style="plain")
    return sample


def save(figure: Figure, path: Path) -> None:
    """In the format that the suffix names."""
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower(), dpi=DOTS_PER_INCH)
    write_atomically(path, content.getvalue())
