"""The `solver` command. Each subcommand is the attribute `<name>` of `solver/cli/<name>.py`, imported when called."""

import gc
import os
import time
from importlib import import_module
from typing import Any

import click

from io_schema.errors import InputError
from solver.cli.streams import guard_streams
from solver.errors import SolverError
from solver.version import __version__

DEFAULT_COMMAND = "solve"
# The summaries stand here so that `solver --help` imports no subcommand.
COMMANDS = {
    "solve": "Localize every scenario in a data folder (the default command).",
    "locate": "Localize scan files, or a sweep of a bag, in one map.",
    "track": "Follow a robot through a ROS bag or a folder of sweeps.",
    "ros": "Run a ROS 2 node that keeps a robot localized.",
    "score": "Grade predictions or a submission against ground truth.",
    "validate": "Check every file in a data folder, and solve nothing.",
    "inspect": "Print the constants measured from a map.",
    "export": "Write poses as a TUM or KITTI file.",
    "simulate": "Write a simulated data folder with ground truth.",
    "bench": "Compare methods over many worlds.",
    "diagnose": "Find out why scans failed, given ground truth.",
}
_IN_LAB = 'which the extra `lab` brings: run pip install ".[lab]" in the project\'s folder'
_IN_ROS = "which comes with ROS 2: source its setup.bash, and install this project with the same Python"
OPTIONAL_MODULES = {"open3d": _IN_LAB, "small_gicp": _IN_LAB, "rclpy": _IN_ROS}
# Workers are threads, one a scan. A library's own threads would compete with them and reorder sums.
THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
COLLECT_EVERY = 10_000  # new objects; at Python's 700, searching the imports for cycles is a tenth of a short run

EXAMPLES = """\b
Examples:
  solver solve DATA --out results
  solver score results/predictions.json --gt DATA/gt.txt
  solver --scenarios DIR --map FILE --out team.txt
"""


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"solver.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and not is_command_or_group_option(args[0]) and (args[0].startswith("-") or os.path.lexists(args[0])):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place that turns the user's mistakes into one line. A traceback is a fault of the program."""
        try:
            return super().invoke(ctx)
        except (InputError, SolverError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL_MODULES:
                raise
            raise click.ClickException(f"this needs {error.name}, {OPTIONAL_MODULES[error.name]}") from error


def is_command_or_group_option(word: str) -> bool:
    return word in (*COMMANDS, "-h", "--help", "--version")


@click.group(cls=LazyGroup, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="solver")
def cli() -> None:
    """LiDAR global localization: one sweep, any map, no starting guess."""


def main(args: list[str] | None = None) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # before NumPy loads
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them opens every installed package
    started = time.monotonic() - time.process_time()  # the interpreter's own start counts against the time budget
    guard_streams()
    gc.set_threshold(COLLECT_EVERY)
    try:
        cli(args, prog_name="solver", obj=started)
    finally:
        gc.freeze()  # spares the exit a walk over all of numba's objects, which takes a fifth of a second
