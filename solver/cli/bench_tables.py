"""The tables of `solver bench`."""

from collections.abc import Iterator
from dataclasses import astuple

import click

from solver.cli.table import echo_table
from solver.lab.bench.benchmark import Benchmark, Section
from solver.lab.bench.drives import DriveBenchmark

HEADER = ("world", "method", "score", "95% interval", "SR@fine", "recall", "scan ms", "p99 ms", "map s", "peak MB")
RATIO_HEADER = ("scan x", "map x", "memory x")
TRUST_HEADER = ("answers", "right", "confident", "confident and wrong")


def echo_benchmark(result: Benchmark) -> None:
    has_ratios = any(row.scan_ratio for row in result.overall.figures)
    header = HEADER + RATIO_HEADER if has_ratios else HEADER
    rows = [(*row, *[""] * len(header))[: len(header)] for section in result.sections for row in _rows(section)]
    echo_table([header, *rows], "<<".ljust(len(header), ">"))
    click.echo(f"\n{result.overall.figures[0].scans} scans on {result.machine}.")
    if has_ratios:
        click.echo("x: the baseline's figure divided by this one, so higher is better.")


def _rows(section: Section) -> Iterator[tuple[str, ...]]:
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


def echo_switches(result: Benchmark) -> None:
    """All worlds together. The time is the mean, since some stages work only on the hard scans."""
    rows = [
        (
            row.contender,
            f"{row.score:.2f}",
            str(row.trust.right),
            str(row.trust.confident - row.trust.confident_and_wrong),
            str(row.trust.confident_and_wrong),
            _number(row.scan_mean_s and 1000 * row.scan_mean_s, 1),
        )
        for row in result.overall.figures
    ]
    click.echo()
    echo_table([("method", "score", "right", "confident and right", "confident and wrong", "mean ms"), *rows], "<>>>>>")


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def echo_failures(result: Benchmark) -> None:
    for trial in result.trials:
        if errors := [scan.error for scan in trial.scans if scan.error]:
            click.echo(f"{trial.world}, {trial.contender}: {len(errors)} scans failed; first: {errors[0]}", err=True)


def echo_confidence(result: Benchmark) -> None:
    counts = [
        ("" if index else section.name, row.contender, *map(str, astuple(row.trust)))
        for section in result.sections
        for index, row in enumerate(section.figures)
    ]
    echo_table([("world", "method", *TRUST_HEADER), *counts], "<<>>>>")
    bins = [
        (
            "" if index else row.contender,
            f"{each.low:g} to {each.high:g}",
            str(each.answers),
            f"{each.mean_probability:.4f}",
            f"{each.right / each.answers:.4f}",
            "{:.3f} to {:.3f}".format(*each.right_interval),
            "overconfident" * each.overconfident,
        )
        for row in result.overall.figures
        for index, each in enumerate(row.calibration)
    ]
    click.echo()
    echo_table([("method", "stated", "answers", "mean stated", "share right", "95% interval", ""), *bins], "<<>>>><")
    click.echo("\nRight: within 0.5 m and 5 degrees.")


def echo_drives(result: DriveBenchmark) -> None:
    rows = []
    for drive in result.drives:
        for name, label, row in ((drive.name, "tracker", drive.tracker), ("", "small_gicp", drive.small_gicp)):
            ratio = f"{drive.speed_ratio:.2f}" if name else ""
            figures = _number(row.median_error_m, 3), f"{row.cpu_ms_per_sweep:.2f}", ratio
            rows.append((name, label, *map(str, astuple(row.trust)), *figures))
    echo_table([("drive", "method", *TRUST_HEADER, "median m", "CPU ms", "speed x"), *rows], "<<>>>>>>>")
    click.echo(f"\nspeed x: small_gicp's CPU time a sweep over the tracker's; geometric mean {result.speed_ratio:.2f}.")
    click.echo("small_gicp is handed the true pose when it is lost, and its time leaves out the reading.")
    click.echo(f"On {result.machine}.")
