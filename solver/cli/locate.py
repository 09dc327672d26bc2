"""`solver locate`."""

import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from io_schema.clouds import MAX_SCAN_POINTS, WRITABLE_SUFFIXES, narrowed, read_cloud, write_cloud
from io_schema.files import encode_json
from io_schema.layout import Dataset
from io_schema.outputs import prepare_output
from io_schema.predictions import Prediction
from solver.cli import options
from solver.cli.table import echo_table
from solver.errors import ScanError
from solver.geometry import moved
from solver.runner.answers import to_prediction
from solver.runner.run import Run, Settings
from solver.scan import Scan, is_return
from solver.scoring.angles import roll_pitch_yaw_deg

MAX_RIVALS_SHOWN = 5

EXAMPLES = """\b
Examples:
  solver locate map.laz sweep.bin
  solver locate map.pcd sweep.pcd --json
  solver locate tiles/ sweep.pcd --save-aligned aligned.ply
"""


@click.command(epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@click.argument("scan_path", metavar="SCAN", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--save-aligned",
    type=options.PATH,
    metavar="FILE",
    help=f"Save the scan in the map's frame, for a viewer: {' '.join(WRITABLE_SUFFIXES)}",
)
@options.method_option
@options.map_up_option
@options.memory_budget_option
def locate(map_path: Path, scan_path: Path, as_json: bool, save_aligned: Path | None, **settings: Any) -> None:
    """Find where in MAP the sweep SCAN was taken. No calibration is needed: the pose is that of the LiDAR."""
    dataset, points = Dataset(map_path, ()), read_cloud(scan_path, MAX_SCAN_POINTS)
    if save_aligned:
        if save_aligned.suffix.lower() not in WRITABLE_SUFFIXES:
            raise click.BadParameter(f"expected one of {' '.join(WRITABLE_SUFFIXES)}", param_hint="--save-aligned")
        prepare_output(save_aligned, dataset, scan_path)
    method = Run(dataset, Settings(**settings), time.monotonic()).prepare()
    try:
        prediction = to_prediction(click.format_filename(scan_path), method.locate(Scan(points)))
    except ScanError as error:
        raise ScanError(f"{scan_path}: {error}") from error

    if as_json:
        click.echo(encode_json(_as_json(prediction)), nl=False)
    else:
        echo_table(_as_rows(prediction), "<<")
    if save_aligned:
        T_map_lidar = np.array(prediction.hypotheses[0].T_map_base)
        write_cloud(save_aligned, narrowed(moved(T_map_lidar, points[is_return(points)])))


def _as_json(prediction: Prediction) -> dict[str, Any]:
    """An entry of `predictions.json`, with the first pose and its standard deviations spelled out."""
    T_map_base = np.array(prediction.hypotheses[0].T_map_base)
    sigma = None if prediction.covariance is None else np.sqrt(np.diag(prediction.covariance))
    return {
        "status": prediction.status,
        "T_map_base": T_map_base.tolist(),
        "position_m": T_map_base[:3, 3].tolist(),
        "roll_pitch_yaw_deg": roll_pitch_yaw_deg(T_map_base),
        "position_sigma_m": None if sigma is None else sigma[:3].tolist(),
        "rotation_sigma_deg": None if sigma is None else np.degrees(sigma[3:]).tolist(),
        **prediction.model_dump(exclude={"scenario_id"}),
    }


def _as_rows(prediction: Prediction) -> list[tuple[str, str]]:
    facts, (best, *rivals) = _as_json(prediction), prediction.hypotheses
    rows = [
        ("status", f"{prediction.status} (probability {best.probability:.3f})"),
        ("why", prediction.reason),
        ("x y z", f"{_numbers(facts['position_m'])} m"),
        ("roll pitch yaw", f"{_numbers(facts['roll_pitch_yaw_deg'])} deg"),
    ]
    if prediction.covariance is None:
        rows.append(("uncertainty", "not known"))
    else:
        rows.append(("uncertainty", f"{_numbers(facts['position_sigma_m'])} m along x y z (one sigma)"))
        rows.append(("", f"{_numbers(facts['rotation_sigma_deg'])} deg about x y z"))
    if evidence := prediction.evidence:
        shares = (evidence.on_map, evidence.in_free_space, evidence.unmapped, evidence.through)
        rows.append(
            ("beams", "{:.0%} on the map, {:.0%} in free space, {:.0%} unmapped, {:.0%} through".format(*shares))
        )
    for label, row in zip(("T_map_lidar", "", "", ""), best.T_map_base, strict=True):
        rows.append((label, " ".join(f"{value:z12.9f}" for value in row[:3]) + f" {row[3]:z13.4f}"))
    for rival in rivals[:MAX_RIVALS_SHOWN]:
        pose = np.array(rival.T_map_base)
        where = f"{_numbers(pose[:3, 3].tolist())} m, yaw {roll_pitch_yaw_deg(pose)[2]:z.1f} deg"
        rows.append(("rival", f"{where} (probability {rival.probability:.3f})"))
    if len(rivals) > MAX_RIVALS_SHOWN:
        rows.append(("", f"and {len(rivals) - MAX_RIVALS_SHOWN} more, which --json lists"))
    return rows


def _numbers(values: list[float]) -> str:
    return " ".join(f"{value:z.4f}" for value in values)
