"""`solver simulate`: writes a data folder with ground truth."""

from functools import partial
from pathlib import Path
from typing import Literal

import click

SCANS, ROUTES = 20, 4  # a route takes 30 MB

EXAMPLES = """\b
Examples:
  solver simulate --list
  solver simulate garage --out data/garage --seed 2
  solver simulate office --out data/office -c blocked -c beams16
  solver simulate standard --out data --count 8 --no-camera
  solver simulate office --out data/office_b --track-b
  solver simulate lab --out data/lab_drive --drive 100
  solver simulate my_site.obj --out data/my_site
"""


def list_choices(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    from solver.lab.simulate import CONDITIONS, GROUPS, WORLDS

    formatter = ctx.make_formatter()
    for group, names in GROUPS.items():
        with formatter.section(f"Worlds in the group {group}"):
            formatter.write_dl([(name, WORLDS[name].summary) for name in names])
    with formatter.section("Conditions"):
        formatter.write_dl(list(CONDITIONS.items()))
    click.echo(formatter.getvalue(), nl=False)
    ctx.exit()


@click.command(epilog=EXAMPLES)
@click.argument("world")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new or empty folder.")
@click.option("--seed", default=1, show_default=True, type=click.IntRange(min=0), help="Fixes the place and its scans.")
@click.option(
    "--count",
    type=click.IntRange(1, 999_999),
    help=f"Scenarios a world.  [default: {SCANS}, or {ROUTES} of Track B]",
)
@click.option("--track-b", is_flag=True, help="Write the challenge's Track B: each scenario is a drive of 20 m.")
@click.option(
    "--drive", type=click.IntRange(2, 999_999), metavar="SWEEPS", help="Write one drive as a ROS 2 bag, at 10 Hz."
)
@click.option("--carried-off", is_flag=True, help="Halfway through the drive, put the robot somewhere else.")
@click.option("--condition", "-c", "conditions", multiple=True, metavar="NAME", help="May be given more than once.")
@click.option("--density", type=click.FloatRange(min=0, min_open=True), help="Map points per square metre.")
@click.option("--mesh-up", type=click.Choice(["y", "z"]), help="A mesh's vertical axis.  [default: y in .glb, else z]")
@click.option("--camera/--no-camera", default=True, show_default=True, help="Render camera frames.")
@click.option(
    "--list", is_flag=True, is_eager=True, expose_value=False, callback=list_choices, help="List worlds and conditions."
)
def simulate(
    world: str,
    out: Path,
    seed: int,
    count: int | None,
    track_b: bool,
    drive: int | None,
    carried_off: bool,
    conditions: tuple[str, ...],
    density: float | None,
    mesh_up: Literal["y", "z"] | None,
    camera: bool,
) -> None:
    """Write a simulated data folder with ground truth.

    WORLD is a world's name, a group of worlds (each gets a folder in DIR), or a mesh file in metres.
    """
    from tqdm import tqdm

    from solver.lab.simulate import (
        GROUPS,
        Simulation,
        build_world,
        load_world,
        write_drive,
        write_folder,
        write_track_b,
    )
    from solver.lab.simulate.conditions import settings_for
    from solver.lab.simulate.folder import require_empty
    from solver.lab.simulate.simulation import STEPS

    if density is not None and settings_for(conditions).surveyor:
        raise click.UsageError("--density does not apply to a surveyed map, whose sweeps set the density")
    if drive and (track_b or count):
        raise click.UsageError("--drive writes one bag, so it excludes --track-b and --count")
    if carried_off and not drive:
        raise click.UsageError("--carried-off needs --drive")
    count = drive or count or (ROUTES if track_b else SCANS)
    if drive:
        write, made = partial(write_drive, carried_off=carried_off), "sweeps in drive/, truth in truth.tum"
    elif track_b:
        write, made = partial(write_track_b, camera=camera), "scenarios of Track B, truth in gt/B.txt"
    else:
        write, made = partial(write_folder, camera=camera), "scenarios, truth in gt.txt"
    folders = {name: out / name for name in GROUPS[world]} if world in GROUPS else {world: out}
    require_empty(out)
    with tqdm(total=count * len(folders) * (STEPS if track_b else 1), unit="scan", disable=None, leave=False) as bar:
        for name, folder in folders.items():
            place = load_world(Path(name), mesh_up) if Path(name).suffix else build_world(name, seed)
            simulation = Simulation(place if density is None else place.with_density(density), seed, conditions)
            points = write(simulation, folder, count, on_sweep=bar.update)
            size = "{:.0f} x {:.0f} m and {:.1f} m tall".format(*place.size_m)
            bar.write(f"{folder}: {size}, {points:,} map points, {count} {made}")
