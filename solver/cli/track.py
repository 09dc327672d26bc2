"""`solver track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
import numpy as np

from io_schema.errors import InputError
from io_schema.files import read_json
from io_schema.layout import Dataset
from io_schema.outputs import prepare_output
from io_schema.predictions import StatusName
from io_schema.scenario import LidarCalibration
from solver.arrays import Floats
from solver.cli import options
from solver.cli.report import REPORT_FILE, write_track_report
from solver.cli.table import echo_table
from solver.loss import Tolerance
from solver.prior import Prior
from solver.runner.run import Settings
from solver.runner.supervise import noting_signals
from solver.runner.warm_start import warm_localizer

if TYPE_CHECKING:
    from io_schema.track import TrackRecord

EXAMPLES = """\b
Examples:
  solver track map.pcd drive.bag --out results
  solver track map.laz rosbag2_folder --topic /ouster/points --mcap --report
  solver track map.pcd sweeps/ --near 12,-3 --within 5
"""

mounting_option = click.option(
    "--calib",
    "T_base_lidar",
    type=options.PATH,
    callback=lambda _, __, path: path and np.array(read_json(path, LidarCalibration).T_base_lidar),
    metavar="FILE",
    help="A calib.json whose T_base_lidar is the LiDAR's mounting.",
)


@click.command(epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@click.argument("recording_path", metavar="RECORDING", type=options.PATH)
@click.option("--out", type=options.PATH, default="output", show_default=True, metavar="DIR", help="For the results.")
@options.topic_option
@options.odometry_option
@options.imu_option
@options.no_odometry_option
@mounting_option
@options.prior_options
@options.tolerance_option
@click.option("--mcap", is_flag=True, help="Also write poses.mcap, to play beside the bag in Foxglove or RViz.")
@click.option("--report", is_flag=True, help=f"Also write {REPORT_FILE}, a page that shows the drive.")
@options.map_up_option
@options.memory_budget_option
@options.map_cache_option
@click.pass_context
def track(
    ctx: click.Context,
    /,
    map_path: Path,
    recording_path: Path,
    out: Path,
    topic: str | None,
    odometry: str | None,
    imu: str | None,
    no_odometry: bool,
    T_base_lidar: Floats | None,
    prior: Prior | None,
    tolerance: Tolerance,
    mcap: bool,
    report: bool,
    **settings: Any,
) -> None:
    """Follow a robot on MAP through RECORDING, and write track.jsonl and poses.tum.

    RECORDING is a ROS 1 bag, a ROS 2 bag's folder, a .db3 or .mcap file, or a folder of cloud files. A hint is of the
    first sweep.
    """
    from tqdm import tqdm

    from io_schema.recordings import Choices, open_recording
    from io_schema.recordings.overlay import OVERLAY_FILE
    from io_schema.track import RECORD_FILE, TRACK_FILE, TUM_FILE

    if odometry and no_odometry:
        raise click.UsageError("--odometry and --no-odometry exclude each other")
    recording = open_recording(recording_path, Choices(topic, odometry, imu, not no_odometry, T_base_lidar))
    if mcap and out.resolve() == recording_path.resolve():
        raise InputError(f"{out}: {OVERLAY_FILE} would become a part of the recording; choose another --out")
    for name in (TRACK_FILE, TUM_FILE, RECORD_FILE, *[OVERLAY_FILE] * mcap, *[REPORT_FILE] * report):
        prepare_output(out / name, Dataset(map_path, ()), recording_path)
    localizer = warm_localizer(map_path, Settings(**settings))
    from solver.runner.track_run import TrackSettings, run_track

    with noting_signals() as signals, tqdm(total=recording.count, unit="sweep", disable=None, leave=False) as bar:

        def goes_on() -> bool:
            bar.update()
            return not signals

        record = run_track(localizer, recording, out, TrackSettings(prior, tolerance, mcap), goes_on)
    _echo_summary(record, out / TRACK_FILE)
    if report:
        title = click.format_filename(recording_path.resolve().name)
        write_track_report(out / REPORT_FILE, out / TRACK_FILE, map_path, title, record, Settings(**settings))
    if record.ending == "complete" and record.statuses.keys() <= {"failed"}:
        raise InputError(f"{recording_path}: none of its sweeps can be used; {out / TRACK_FILE} gives the reasons")
    ctx.exit(128 + signals[0] if signals else 0)


def _echo_summary(record: "TrackRecord", track_file: Path) -> None:
    for warning in record.warnings:
        click.echo(f"Warning: {warning}.", err=True)
    if record.ending == "interrupted":
        click.echo(f"Interrupted after {sum(record.statuses.values()):,} of {record.sweeps:,} sweeps.", err=True)
    rows = [(status, str(record.statuses.get(status, 0))) for status in get_args(StatusName)]
    if record.repeated_stamps:
        rows.append(("left out", f"{record.repeated_stamps}, whose stamps repeat"))
    if record.cloud_topic:
        rows.append(("topics", " ".join(filter(None, (record.cloud_topic, record.odometry_topic, record.imu_topic)))))
    rows += [
        ("base frame", record.base_frame),
        ("CPU a sweep", f"{record.cpu_ms_per_sweep:.2f} ms, without start-up and the map"),
        ("peak memory", f"{record.peak_rss_mb:.0f} MB"),
        ("track", click.format_filename(track_file)),
    ]
    echo_table(rows, "<<")
