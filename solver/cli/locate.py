"""`solver locate`."""

import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import orjson

from io_schema.clouds import WRITABLE_SUFFIXES, narrowed, write_cloud
from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.layout import Dataset
from io_schema.outputs import prepare_output
from io_schema.predictions import Prediction
from io_schema.recordings import Choices
from io_schema.scenario import LidarCalibration
from solver.arrays import Floats
from solver.cli import options
from solver.cli.answer import as_facts, as_rows
from solver.cli.table import echo_table
from solver.errors import ScanError
from solver.geometry import moved
from solver.loss import FINE, Tolerance
from solver.prior import Prior
from solver.runner.answers import failed, to_prediction
from solver.runner.methods import METHODS
from solver.runner.off_centre import naming_site_coordinates
from solver.runner.run import Run, Settings
from solver.runner.scan_files import Loaded, ScanFiles
from solver.scan import Scan, is_return

EXAMPLES = """\b
Examples:
  solver locate map.laz sweep.bin
  solver locate map.pcd sweeps/*.pcd --calib calib.json --json
  solver locate map.pcd sweep.pcd --near 12,-3 --within 5 --heading 90
  solver locate map.e57 drive.bag --at 12.5
  solver locate tiles/ sweep.pcd --save-aligned aligned.ply
"""


@click.command(epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@click.argument("scan_paths", metavar="SCAN...", type=options.PATH, nargs=-1, required=True)
@click.option("--calib", type=options.PATH, metavar="FILE", help="A calib.json: the LiDAR's mounting, and gravity.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each scan instead of a table.")
@click.option(
    "--save-aligned",
    type=options.PATH,
    metavar="FILE",
    help=f"Save the scans in the map's frame, for a viewer: {' '.join(WRITABLE_SUFFIXES)}",
)
@click.option(
    "--at",
    "time_s",
    type=options.parse_time,
    metavar="SECONDS",
    help="Which sweep of a bag: a stamp, or seconds after the first.  [default: the first]",
)
@options.prior_options
@options.tolerance_option
@options.topic_option
@options.odometry_option
@options.imu_option
@options.no_odometry_option
@options.method_option
@options.map_up_option
@options.memory_budget_option
@options.map_cache_option
@click.pass_context
def locate(
    ctx: click.Context,
    /,
    map_path: Path,
    scan_paths: tuple[Path, ...],
    calib: Path | None,
    as_json: bool,
    save_aligned: Path | None,
    time_s: float | None,
    prior: Prior | None,
    tolerance: Tolerance,
    topic: str | None,
    odometry: str | None,
    imu: str | None,
    no_odometry: bool,
    **settings: Any,
) -> None:
    """Find where in MAP each SCAN was taken. A SCAN is a cloud file, or a ROS bag of which one sweep is taken.

    The pose is the LiDAR's, unless --calib or the bag says how that is mounted. The exit code is 1 if a scan cannot
    be used.
    """
    choices = Choices(topic, odometry, imu, not no_odometry)
    files = ScanFiles(read_json(calib, LidarCalibration) if calib else None, choices, time_s)
    if (time_s is not None or choices != Choices()) and not any(map(files.is_recording, scan_paths)):
        raise click.UsageError("--at and the options for topics apply to bags, and no SCAN is one")
    hints: dict[str, Any] = {"prior": prior, "tolerance": tolerance} if prior or tolerance != FINE else {}
    if hints and not METHODS[settings["method"]].takes_hints:
        raise click.UsageError(f"the method {settings['method']} takes neither a hint nor --tolerance")
    dataset = Dataset(map_path, ())
    if save_aligned:
        if save_aligned.suffix.lower() not in WRITABLE_SUFFIXES:
            raise click.BadParameter(f"expected one of {' '.join(WRITABLE_SUFFIXES)}", param_hint="--save-aligned")
        prepare_output(save_aligned, dataset, *scan_paths)
    prepared = cache(Run(dataset, Settings(**settings), time.monotonic()).prepare)  # once a scan has been read

    answered, aligned = 0, []
    for path in scan_paths:
        name = click.format_filename(path)
        try:
            loaded = files.load(path, lambda message: click.echo(f"Warning: {message}", err=True))
        except InputError as error:
            _echo_failure(name, str(error), as_json)
            continue
        try:
            result = naming_site_coordinates(loaded.scan, partial(prepared().locate, loaded.scan, **hints))
        except ScanError as error:
            _echo_failure(name, f"{name}: {error}", as_json)
            continue
        if answered and not as_json:
            click.echo()
        _echo_answer(prediction := to_prediction(name, result), loaded, as_json, is_named=len(scan_paths) > 1)
        answered += 1
        if save_aligned:
            aligned.append(_in_map(loaded.scan, prediction))
    if save_aligned and aligned:
        write_cloud(save_aligned, narrowed(np.concatenate(aligned)))
    ctx.exit(int(answered < len(scan_paths)))


def _echo_failure(name: str, cause: str, as_json: bool) -> None:
    reason = failed(name, cause).reason
    click.echo(f"Error: {reason}", err=True)
    if as_json:
        click.echo(orjson.dumps({"scan": name, "status": "failed", "reason": reason}))


def _echo_answer(prediction: Prediction, loaded: Loaded, as_json: bool, *, is_named: bool) -> None:
    name, scan = prediction.scenario_id, loaded.scan
    if as_json:
        source = {"scan": name, "stamp": scan.stamp_s, "base_frame": loaded.base_frame}
        click.echo(orjson.dumps(source | as_facts(prediction)))
        return
    rows = [("scan", name)] if is_named else []
    if loaded.base_frame is not None:
        rows += [("stamp", f"{scan.stamp_s:.3f} s"), ("base frame", loaded.base_frame)]
    pose_name = "T_map_lidar" if np.array_equal(scan.T_base_lidar, np.eye(4)) else "T_map_base"
    echo_table(rows + as_rows(prediction, pose_name), "<<")


def _in_map(scan: Scan, prediction: Prediction) -> Floats:
    T_map_lidar = np.array(prediction.hypotheses[0].T_map_base) @ scan.T_base_lidar
    return moved(T_map_lidar, scan.points[is_return(scan.points)])
