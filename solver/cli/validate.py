"""`solver validate`."""

from pathlib import Path

import click

from io_schema.layout import find_truth
from solver.cli.dataset import data_argument, map_option, resolve_tracks, scenarios_option
from solver.runner.checks import check_dataset


@click.command(epilog="\b\nExample:\n  solver validate DATA")
@data_argument
@scenarios_option
@map_option
@click.pass_context
def validate(ctx: click.Context, /, data: Path | None, scenarios: Path | None, map_path: Path | None) -> None:
    """Read every file in DATA to its end, and solve nothing. The exit code is 1 if there is an error."""
    dataset = resolve_tracks(data, scenarios, map_path)
    truths = {track: path for track in dataset.tracks if data and (path := find_truth(data, track))}
    errors = warnings = 0
    for finding in check_dataset(dataset, truths):
        click.echo(f"{'error' if finding.is_error else 'warning'}: {finding.message}", err=True)
        errors += finding.is_error
        warnings += not finding.is_error
    truth = " and the ground truth" if truths else ""
    click.echo(f"Checked the map, {len(dataset.scenarios)} scenarios{truth}: {errors} errors, {warnings} warnings.")
    ctx.exit(int(errors > 0))
