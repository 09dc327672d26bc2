"""`solver ros`."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from solver.arrays import Floats
from solver.cli import options
from solver.cli.track import mounting_option
from solver.loss import Tolerance
from solver.prior import Prior
from solver.runner.run import Settings
from solver.runner.warm_start import warm_localizer

EXAMPLES = """\b
Examples:
  solver ros map.pcd --topic /ouster/points --calib calib.json
  solver ros map.pcd --ros-args -r __ns:=/robot1
"""


class RosCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """All from `--ros-args` on is for ROS, which is where a launch file puts it."""
        split = [*args, "--ros-args"].index("--ros-args")
        ctx.meta["ros_arguments"] = args[split:]
        return super().parse_args(ctx, args[:split])


@click.command(cls=RosCommand, epilog=EXAMPLES)
@click.argument("map_path", metavar="MAP", type=options.PATH)
@click.option("--topic", default="points", show_default=True, metavar="TOPIC", help="The LiDAR's PointCloud2.")
@click.option("--odometry", default="odom", show_default=True, metavar="TOPIC", help="The robot's Odometry.")
@options.no_odometry_option
@mounting_option
@click.option("--map-frame", default="map", show_default=True, metavar="NAME", help="The frame of the poses.")
@options.prior_options
@options.tolerance_option
@options.map_up_option
@options.memory_budget_option
@options.map_cache_option
@click.pass_context
def ros(
    ctx: click.Context,
    /,
    map_path: Path,
    topic: str,
    odometry: str,
    no_odometry: bool,
    T_base_lidar: Floats | None,
    map_frame: str,
    prior: Prior | None,
    tolerance: Tolerance,
    **settings: Any,
) -> None:
    """Run a ROS 2 node that keeps a robot localized on MAP. Source your ROS first.

    It publishes /solver/pose when it is confident, and /solver/status for every sweep. /initialpose gives it a hint,
    and the service /solver/reset starts its search afresh.
    """
    import_module("rclpy")  # before the map is prepared in vain
    localizer = warm_localizer(map_path, Settings(**settings))
    from solver.ros.node import Wiring, run_node
    from solver.runner.following import Follower

    wiring = Wiring(topic, None if no_odometry else odometry, map_frame, T_base_lidar)
    run_node(wiring, partial(Follower, localizer, prior, tolerance), ctx.meta["ros_arguments"])
