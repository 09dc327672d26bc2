"""Where scans failed and why, and how far the refiner moves the true poses."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from solver.arrays import Floats
from solver.lab.diagnose.causes import Cause
from solver.lab.diagnose.diagnosis import Diagnosis
from solver.lab.plots.canvas import draw_map, literal, new_figure
from solver.report.view import View

STYLES = {
    Cause.SOLVED: ("#009e73", "o"),
    Cause.RECALL: ("#d55e00", "X"),
    Cause.RANKING: ("#0072b2", "s"),
    Cause.REFINEMENT: ("#cc79a7", "D"),
    Cause.FAILED: ("#000000", "v"),
}
MAX_LABELS = 20  # of failed scenarios; more would hide the map
SHOWN_PERCENT = 90  # of the shifts set the scale, so that one slide does not flatten the rest


def plot_diagnosis(diagnosis: Diagnosis, title: str, map_path: Path, up: tuple[float, float, float] | None) -> Figure:
    figure = new_figure(13, 6.5, title)
    plan, shifts = figure.subplots(1, 2, width_ratios=(3, 1))
    _draw_causes(plan, diagnosis, draw_map(plan, map_path, up).view)
    _draw_shifts(shifts, diagnosis)
    figure.legend(loc="outside lower center", ncols=len(STYLES) + 1, frameon=False)
    return figure


def _draw_causes(axes: Axes, diagnosis: Diagnosis, view: View) -> None:
    def on_page(positions: list[tuple[float, ...]]) -> Floats:
        return view.on_page(view.of(np.reshape(positions, (-1, 3)))[:, :2])

    for cause, (colour, marker) in STYLES.items():
        places = on_page([row.true_position_m for row in diagnosis.scenarios if row.cause is cause])
        axes.plot(*places.T, marker, color=colour, markeredgecolor="white", ms=9, label=f"{cause}: {len(places)}")
    for row in [row for row in diagnosis.scenarios if row.cause is not Cause.SOLVED][:MAX_LABELS]:
        truth, answer = on_page([row.true_position_m, row.answer_position_m or row.true_position_m])
        arrow = {"arrowstyle": "->", "color": STYLES[row.cause][0]}
        axes.annotate("", answer, truth, arrowprops=arrow)
        note = f", rank {row.truth_rank}" if row.truth_rank else ", suppressed" if row.suppressed else ""
        box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
        axes.annotate(literal(row.scenario_id) + note, truth, (7, 7), textcoords="offset points", size=8, bbox=box)
    axes.set_title("True positions; an arrow leads to a wrong answer")


def _draw_shifts(axes: Axes, diagnosis: Diagnosis) -> None:
    shifts_mm = 1000 * np.reshape([row.shift_m for row in diagnosis.scenarios if row.shift_m], (-1, 3))
    spread = np.linspace(-0.25, 0.25, len(shifts_mm))[:, None]
    axes.axhline(0, color="0.5", linewidth=1)
    axes.plot(np.arange(3) + spread, shifts_mm, ".", color="0.55")
    if offset := diagnosis.offset:
        mean_mm, margin_mm = 1000 * np.array([offset.mean_m, offset.margin_m])
        axes.errorbar(range(3), mean_mm, margin_mm, fmt="_", color="#d55e00", ms=24, capsize=5, label="offset, 95%")
        reach_mm = 1.5 * max(np.percentile(np.abs(shifts_mm), SHOWN_PERCENT), np.max(np.abs(mean_mm) + margin_mm), 0.1)
        axes.set_ylim(-reach_mm, reach_mm)
    axes.set_xticks(range(3), list("xyz"))
    axes.set(title="The refiner, started at the truth", ylabel="refined minus true position, mm", xlim=(-0.6, 2.6))
