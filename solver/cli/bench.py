"""`solver bench`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from solver.cli import options
from solver.cli.table import echo_table
from solver.lab.bench.contenders import SWITCHES, choose
from solver.runner.methods import METHODS

if TYPE_CHECKING:
    from solver.lab.bench.benchmark import Benchmark, Section

DEFAULT_WORLDS = ("standard", "warehouse_dev")
DEFAULT_COUNT = 12  # with the default worlds and all methods, about nine minutes on one core
HEADER = ("world", "method", "score", "95% interval", "SR@fine", "recall", "scan ms", "p99 ms", "map s", "peak MB")
RATIO_HEADER = ("scan x", "map x", "memory x")

EXAMPLES = """\b
Examples:
  solver bench
  solver bench garage office -m sweep -m bands --count 20 --plot bench.png
  solver bench DATA -m sweep -m baseline --json
  solver bench lab street --switch candidates --switch heading
"""


@click.command(epilog=EXAMPLES)
@click.argument("worlds", nargs=-1)
@click.option(
    "--method",
    "-m",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS)),
    help="May be given more than once.  [default: all, unless there is a --switch]",
)
@click.option(
    "--switch",
    "switches",
    multiple=True,
    type=click.Choice([*SWITCHES, "all"]),
    help="Measure this on and off. May be given more than once.",
)
@click.option(
    "--count", default=DEFAULT_COUNT, show_default=True, type=click.IntRange(1), help="Scans a world, at most."
)
@click.option("--seed", default=1, show_default=True, type=click.IntRange(0), help="Of the simulated worlds.")
@click.option("--condition", "-c", "conditions", multiple=True, metavar="NAME", help="Of the simulated worlds.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the table.")
@click.option("--out", type=options.PATH, metavar="FILE", help="Save the JSON too.")
@options.plot_option
def bench(
    worlds: tuple[str, ...],
    methods: tuple[str, ...],
    switches: tuple[str, ...],
    count: int,
    seed: int,
    conditions: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    plot: Path | None,
) -> None:
    """Compare methods by score, time and memory.

    Each of WORLDS is a world or a group of `solver simulate --list`, a data folder with ground truth, or a folder
    of those. The default is the 18 standard worlds and warehouse_dev.
    """
    from tqdm import tqdm

    from io_schema.files import encode_json, write_atomically
    from io_schema.layout import Dataset
    from io_schema.outputs import prepare_output
    from solver.lab.bench.benchmark import run_benchmark
    from solver.lab.bench.worlds import find_sources

    sources = find_sources(worlds or DEFAULT_WORLDS)
    if conditions and any(source.dataset for source in sources):
        raise click.UsageError("--condition applies to simulated worlds, not to data folders")
    for path in filter(None, (out, plot)):
        for source in sources:
            prepare_output(path, source.dataset or Dataset(Path(os.devnull), ()))
    contenders = choose(
        methods if methods or switches else (*METHODS,), (*SWITCHES,) if "all" in switches else switches
    )
    with tqdm(total=len(sources) * len(contenders), unit="run", disable=None, leave=False) as bar:
        result = run_benchmark(sources, contenders, count=count, seed=seed, conditions=conditions, on_trial=bar.update)
    content = encode_json(result)
    if as_json:
        click.echo(content, nl=False)
    else:
        _echo_benchmark(result)
    _echo_failures(result)
    if out:
        write_atomically(out, content)
    if plot:
        from solver.lab.plots.benchmark import plot_benchmark
        from solver.lab.plots.canvas import save

        save(plot_benchmark(result), plot)


def _echo_benchmark(result: "Benchmark") -> None:
    has_ratios = any(row.scan_ratio for row in result.overall.figures)
    header = HEADER + RATIO_HEADER if has_ratios else HEADER
    sections = [*result.worlds, result.overall] if len(result.worlds) > 1 else result.worlds
    rows = [(*row, *[""] * len(header))[: len(header)] for section in sections for row in _rows(section)]
    echo_table([header, *rows], "<<".ljust(len(header), ">"))
    click.echo(f"\n{result.overall.figures[0].scans} scans on {result.machine}.")
    if has_ratios:
        click.echo("x: the baseline's figure divided by this one, so higher is better.")


def _rows(section: "Section") -> Iterator[tuple[str, ...]]:
    for index, row in enumerate(section.figures):
        yield (
            "" if index else section.name,
            row.contender,
            f"{row.score:.2f}",
            "{:.1f} to {:5.1f}".format(*row.score_interval),
            f"{row.sr_fine:.3f}",
            f"{row.recall:.3f}",
            *(_number(seconds and 1000 * seconds, 1) for seconds in (row.scan_median_s, row.scan_p99_s)),
            _number(row.map_s, 2),
            _number(row.peak_mb, 0),
            *(_number(ratio, 2) for ratio in (row.scan_ratio, row.map_ratio, row.memory_ratio)),
        )
    yield ("", "random guess", f"{section.random_score:.2f}")


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _echo_failures(result: "Benchmark") -> None:
    for trial in result.trials:
        if errors := [scan.error for scan in trial.scans if scan.error]:
            click.echo(f"{trial.world}, {trial.contender}: {len(errors)} scans failed; first: {errors[0]}", err=True)
