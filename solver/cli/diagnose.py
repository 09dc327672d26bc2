"""`solver diagnose`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from solver.cli import options
from solver.cli.dataset import data_argument, map_option, resolve_dataset, scenarios_option
from solver.cli.table import echo_table

if TYPE_CHECKING:
    from solver.lab.diagnose.diagnosis import Diagnosis, Examined
    from solver.lab.diagnose.offset import Offset

STEADY = "A steady offset: of the map from the truth, or a bias of this method's refiner. It is never subtracted."
EXAMPLES = """\b
Examples:
  solver diagnose DATA
  solver diagnose DATA --method bands --plot diagnosis.png
"""


@click.command(epilog=EXAMPLES)
@data_argument
@scenarios_option
@map_option
@click.option("--gt", type=options.PATH, metavar="FILE", help="The ground truth, if not the one in DATA.")
@options.method_option
@options.no_camera_option
@options.map_up_option
@options.memory_budget_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every scenario, instead of tables.")
@options.plot_option
def diagnose(
    data: Path | None,
    scenarios: Path | None,
    map_path: Path | None,
    gt: Path | None,
    no_camera: bool,
    as_json: bool,
    plot: Path | None,
    **settings: Any,
) -> None:
    """Sort each failure in DATA into recall, ranking or refinement, and look for an offset between map and truth."""
    from tqdm import tqdm

    from io_schema.files import encode_json
    from io_schema.layout import truth_file
    from io_schema.outputs import prepare_output
    from solver.lab.cases import cases_of
    from solver.lab.diagnose.diagnosis import diagnose_dataset
    from solver.runner.run import Run, Settings

    dataset = resolve_dataset(data, scenarios, map_path)
    cases = cases_of(replace(dataset, truth=truth_file(gt)) if gt else dataset)
    if plot:
        prepare_output(plot, dataset)
    method = Run(dataset, Settings(**settings), time.monotonic()).prepare()
    with tqdm(total=len(cases), unit="scan", disable=None, leave=False) as bar:
        diagnosis = diagnose_dataset(method, cases, use_camera=not no_camera, on_scenario=bar.update)
    if as_json:
        click.echo(encode_json(diagnosis), nl=False)
    else:
        _echo_diagnosis(diagnosis)
    if plot:
        from solver.lab.plots.canvas import save
        from solver.lab.plots.diagnosis import plot_diagnosis

        title = f"{settings['method']} on {data or dataset.map}"
        save(plot_diagnosis(diagnosis, title, dataset.map, settings["map_up"]), plot)


def _echo_diagnosis(diagnosis: "Diagnosis") -> None:
    if failures := [row for row in diagnosis.scenarios if row.cause != "solved"]:
        header = ("scenario", "cause", "status", "error, m", "error, deg", "the truth")
        echo_table([header, *map(_failure_row, failures)], "<<<>><")
        click.echo()
    echo_table([(cause, str(count)) for cause, count in diagnosis.causes.items()], "<>")
    click.echo(f"\n{_describe(diagnosis.offset)}")


def _failure_row(row: "Examined") -> tuple[str, ...]:
    if row.translation_m is None:
        return (row.scenario_id, row.cause, row.status, "", "", row.reason)
    if row.truth_rank:
        fate = f"rank {row.truth_rank} of {row.shortlisted}"
    else:
        fate = "proposed, then suppressed" if row.suppressed else "never proposed"
    return (row.scenario_id, row.cause, row.status, f"{row.translation_m:.3f}", f"{row.rotation_deg:.2f}", fate)


def _describe(offset: "Offset | None") -> str:
    if offset is None:
        return "Too few scans to look for an offset between map and truth."
    axes = zip("xyz", offset.mean_m, offset.margin_m, strict=True)
    figures = ", ".join(f"{axis} {1000 * mean:+.2f} +/- {1000 * margin:.2f}" for axis, mean, margin in axes)
    verdict = STEADY if offset.steady else "No steady offset."
    return f"Refined minus true position over {offset.scans} scans, mm, at 95%: {figures}\n{verdict}"
