"""The arguments that name the data: a folder, or the organizers' `--scenarios` and `--map`."""

from pathlib import Path
from textwrap import indent

import click

from io_schema.layout import EXPECTED_LAYOUT, Dataset, LayoutError, find_map, find_scenarios, find_truth
from solver.cli.options import PATH

data_argument = click.argument("data", type=PATH, required=False)
scenarios_option = click.option("--scenarios", type=PATH, metavar="DIR", help="The scenarios, if not those in DATA.")
map_option = click.option(
    "--map", "map_path", type=PATH, metavar="FILE", help="The map or a folder of tiles, if not the one in DATA."
)


def resolve_tracks(data: Path | None, scenarios: Path | None, map_path: Path | None) -> Dataset:
    """With the scenarios of every track."""
    if data is None:
        if scenarios is None or map_path is None:
            raise click.UsageError("give a DATA folder, or both --scenarios and --map")
        return Dataset(map_path, find_scenarios(scenarios))
    try:
        map_path, found = map_path or find_map(data), find_scenarios(scenarios or data / "scenarios")
        return Dataset(map_path, found, find_truth(data, found[0].track))
    except LayoutError as error:
        raise LayoutError(f"{error}\n\nExpected in {data}:\n{indent(EXPECTED_LAYOUT, '  ')}") from error


def resolve_dataset(data: Path | None, scenarios: Path | None, map_path: Path | None) -> Dataset:
    """With those of Track A, or of Track B if that is all there is."""
    dataset = resolve_tracks(data, scenarios, map_path)
    return dataset.only(dataset.tracks[0])
