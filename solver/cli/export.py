"""`solver export`."""

from pathlib import Path

import click

from io_schema.errors import InputError
from io_schema.layout import truth_file
from io_schema.outputs import prepare_output
from io_schema.submission import read_answers
from io_schema.trajectories import encode_kitti, encode_stamps, encode_tum, stamps_of
from io_schema.truth import read_truth
from io_schema.writing import write_together
from solver.cli.options import PATH
from solver.scoring.grade import match_ids

EXAMPLES = """\b
Examples:
  solver export output/predictions.json --gt DATA/gt.txt
  evo_ape tum output/truth.tum output/poses.tum
  evo_ape kitti output/truth.kitti output/poses.kitti
"""


@click.command(epilog=EXAMPLES)
@click.argument("file", type=PATH)
@click.option("--gt", type=PATH, metavar="FILE", help="Also write this ground truth, as truth.tum and truth.kitti.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write to.  [default: that of FILE]")
def export(file: Path, gt: Path | None, out: Path | None) -> None:
    """Write the submitted poses in FILE, a predictions.json or a submission, as poses.tum and poses.kitti.

    All files have the same scenarios on the same lines, and poses.ids names them. On Track B a pose is that of step 0.
    """
    track, answers = read_answers(file)
    gt = truth_file(gt, track or "A") if gt else None
    truth = read_truth(gt) if gt else {}
    matched = match_ids(answers, truth) if truth else answers
    poses = {name: max(each, key=lambda guess: guess.weight).T_map_base for name, each in matched.items() if each}
    if not poses:
        raise InputError(f"{file}: no scenario has a pose" + (f" and a ground truth in {gt}" if gt else ""))
    stamps = {name: stamp for name, stamp in stamps_of(list(truth or answers)).items() if name in poses}

    contents = {"poses.tum": encode_tum(stamps, poses), "poses.kitti": encode_kitti(stamps, poses)}
    if truth:
        contents |= {"truth.tum": encode_tum(stamps, truth), "truth.kitti": encode_kitti(stamps, truth)}
    contents["poses.ids"] = encode_stamps(stamps)
    folder = out or file.parent
    for name in contents:
        prepare_output(folder / name, None, file, gt or file)
    write_together({folder / name: content for name, content in contents.items()})

    if left_out := len(truth) + len(answers) - (len(matched) if truth else 0) - len(poses):
        click.echo(f"Scenarios left out for lack of a pose{' or of ground truth' if gt else ''}: {left_out}", err=True)
    click.echo(f"{len(poses)} poses in {click.format_filename(folder)}: {', '.join(contents)}")
