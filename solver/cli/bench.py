"""`solver bench`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from solver.cli import options
from solver.lab.bench.contenders import SWITCH_GROUPS, SWITCHES, choose
from solver.runner.methods import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from solver.lab.bench.benchmark import Benchmark
    from solver.lab.bench.worlds import Source

DEFAULT_WORLDS = ("standard", "warehouse_dev")
DEFAULT_COUNT = 12  # with the default worlds and all methods, about nine minutes on one core
DEFAULT_DRIVES = ("office", "garage+changed", "street+beams16", "tunnel+surveyed", "warehouse_dev")

EXAMPLES = """\b
Examples:
  solver bench
  solver bench garage office -m sweep -m bands --count 20 --plot bench.png
  solver bench DATA -m sweep -m baseline --json
  solver bench lab street --switch candidates --switch heading
  solver bench rigs --switch sweep
  solver bench gaps --confidence --seeds 5 --count 30 --plot confidence.png
  solver bench --drives
"""


@click.command(epilog=EXAMPLES)
@click.argument("worlds", nargs=-1)
@click.option(
    "--method",
    "-m",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS)),
    help="May be given more than once.  [default: all; sweep with --confidence; none with --switch]",
)
@click.option(
    "--switch",
    "switches",
    multiple=True,
    type=click.Choice([*SWITCHES, *SWITCH_GROUPS]),
    help="Measure this on and off; a method's name stands for all of its switches. May be given more than once.",
)
@click.option("--confidence", is_flag=True, help="Set the stated confidence against correctness, not score and time.")
@click.option("--drives", is_flag=True, help="Compare the tracker with small_gicp on drives.")
@click.option(
    "--count",
    type=click.IntRange(1),
    help=f"Scans a world and seed, or sweeps a drive, at most.  [default: {DEFAULT_COUNT} scans]",
)
@click.option("--seed", default=1, show_default=True, type=click.IntRange(0), help="Of the simulated worlds.")
@click.option("--seeds", default=1, show_default=True, type=click.IntRange(1), help="So many, from --seed on.")
@click.option("--condition", "-c", "conditions", multiple=True, metavar="NAME", help="Of the simulated worlds.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the table.")
@click.option("--out", type=options.PATH, metavar="FILE", help="Save the JSON too.")
@options.plot_option
def bench(
    worlds: tuple[str, ...],
    methods: tuple[str, ...],
    switches: tuple[str, ...],
    confidence: bool,
    drives: bool,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    **sizes: Any,
) -> None:
    """Compare methods by score, time and memory.

    Each of WORLDS is a world or a group of `solver simulate --list`, with any conditions after it, as in
    office+stations+changed; the suite gaps or rigs; a data folder with ground truth; or a folder of those. The default
    is the 18 standard worlds and warehouse_dev.
    """
    from tqdm import tqdm

    from io_schema.files import encode_json, write_atomically
    from solver.cli import bench_tables as tables
    from solver.lab.bench.benchmark import Benchmark, run_benchmark
    from solver.lab.bench.drives import DriveBenchmark, compare_on_drives, find_drive
    from solver.lab.bench.worlds import find_scans, find_sources

    if drives and (methods or switches or confidence or plot):
        raise click.UsageError("--drives excludes --method, --switch, --confidence and --plot")
    default_worlds = DEFAULT_DRIVES if drives else ("gaps",) if confidence else DEFAULT_WORLDS
    sources = find_sources(worlds or default_worlds, find_drive if drives else find_scans)
    _check(sources, sizes["conditions"], [*filter(None, (out, plot))])
    default_methods = (DEFAULT_METHOD,) if confidence or drives else (*METHODS,)
    contenders = choose(methods if methods or switches else default_methods, switches)
    runs = len(contenders) * sum(len(source.seeds(0, sizes["seeds"])) for source in sources)
    result: Benchmark | DriveBenchmark
    with tqdm(total=runs, unit="run", disable=None, leave=False) as bar:
        if drives:
            result = compare_on_drives(sources, **sizes, on_drive=bar.update)
        else:
            sizes["count"] = sizes["count"] or DEFAULT_COUNT
            result = run_benchmark(sources, contenders, **sizes, on_trial=bar.update)
    if as_json:
        click.echo(encode_json(result), nl=False)
    elif isinstance(result, DriveBenchmark):
        tables.echo_drives(result)
    else:
        (tables.echo_confidence if confidence else tables.echo_benchmark)(result)
        if switches:
            tables.echo_switches(result)
    if out:
        write_atomically(out, encode_json(result))
    if isinstance(result, Benchmark):
        tables.echo_failures(result)
        if plot:
            _save_plot(result, plot, confidence)


def _check(sources: list["Source"], conditions: tuple[str, ...], outputs: list[Path]) -> None:
    from io_schema.layout import Dataset
    from io_schema.outputs import prepare_output
    from solver.lab.simulate.conditions import settings_for

    if conditions and any(source.dataset for source in sources):
        raise click.UsageError("--condition applies to simulated worlds, not to data folders")
    for source in sources:
        settings_for((*source.conditions, *conditions))
        dataset = source.dataset or Dataset(Path(os.devnull), ())
        for path in outputs:
            prepare_output(path, dataset, *filter(None, [dataset.truth]))


def _save_plot(result: "Benchmark", path: Path, confidence: bool) -> None:
    from solver.lab.plots.benchmark import plot_benchmark
    from solver.lab.plots.canvas import save
    from solver.lab.plots.confidence import plot_confidence

    save((plot_confidence if confidence else plot_benchmark)(result), path)
