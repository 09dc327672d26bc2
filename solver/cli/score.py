"""`solver score`."""

from pathlib import Path

import click

from io_schema.errors import InputError
from io_schema.files import encode_json
from io_schema.layout import find_dataset, find_scenarios, find_tiers, find_truth, tracks_of, truth_file
from io_schema.outputs import OutputPaths
from io_schema.scenario import Track
from io_schema.submission import read_answers
from io_schema.truth import read_tiers, read_truth
from solver.cli.options import PATH
from solver.cli.table import echo_table
from solver.scoring.grade import Grades, ScenarioGrade, Summary, grade

EXAMPLES = """\b
Examples:
  solver score output/predictions.json --gt DATA/gt.txt
  solver score output --gt DATA
  solver score team.txt --gt gt/A.txt --json
  solver score output/predictions.json --gt DATA/gt.txt --data DATA --report report.html
"""


@click.command(epilog=EXAMPLES)
@click.argument("file", type=PATH)
@click.option(
    "--gt", type=PATH, metavar="FILE", required=True, help="The ground truth, or a data folder that holds it."
)
@click.option("--tiers", type=PATH, metavar="FILE", help="The scenarios' tiers.  [default: tiers.csv beside the truth]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--report", type=PATH, metavar="FILE", help="Also write an HTML page that shows the run.")
@click.option("--data", type=PATH, metavar="DIR", help="The data folder, for --report.  [default: --gt, if a folder]")
def score(file: Path, gt: Path, tiers: Path | None, as_json: bool, report: Path | None, data: Path | None) -> None:
    """Grade FILE, a predictions.json or a submission of either track, by the challenge's formulas.

    FILE may also be the folder that `solve` wrote. Each track in it is then graded.
    """
    if report and not (data or gt.is_dir()):
        raise click.UsageError("--report draws the map and the scans, so it needs --data")
    if file.is_dir():
        if report:
            raise click.UsageError("--report shows one track, so it needs that track's file, not a folder")
        _score_folder(file, gt, tiers, as_json)
        return
    track, grades = _grade_file(file, gt, tiers)
    if as_json:
        click.echo(encode_json(grades.as_json()), nl=False)
    else:
        _echo_grades(track, grades)
    if report:
        from solver.cli.report import prepare_report, write_report  # plain scoring reads no clouds

        prepare_report(report, dataset := find_dataset(data or gt, track))
        write_report(report, file, dataset, read_truth(truth_file(gt, track)), grades)


def _grade_file(file: Path, gt: Path, tiers: Path | None) -> tuple[Track, Grades]:
    track, answers = read_answers(file)
    track = track or ("B" if gt.stem == "B" or (gt.is_dir() and not find_truth(gt)) else "A")
    gt = truth_file(gt, track)
    tiers = tiers or find_tiers(gt)
    grades = grade(answers, read_truth(gt), read_tiers(tiers, track) if tiers else None)
    if grades.without_truth:
        click.echo(f"{grades.without_truth} scenarios in {file} are not in {gt}, and do not count.", err=True)
    return track, grades


def _score_folder(folder: Path, data: Path, tiers: Path | None, as_json: bool) -> None:
    """The data says which tracks to expect, since the folder may also hold those of an earlier run."""
    if not data.is_dir():
        raise click.UsageError("to grade a folder, give the data folder as --gt")
    paths, graded = OutputPaths.by_track(folder, tracks_of(find_scenarios(data / "scenarios"))), {}
    for track in [track for track in paths if find_truth(data, track)] or paths:
        found, graded[track] = _grade_file(paths[track].predictions, data, tiers)
        if found != track:
            raise InputError(f"{paths[track].predictions}: expected answers of Track {track}, found Track {found}")
    for track in paths.keys() - graded:
        click.echo(f"Track {track} has no ground truth in {data}, and is not graded.", err=True)
    if as_json:
        click.echo(encode_json({track: grades.as_json() for track, grades in graded.items()}), nl=False)
        return
    for number, (track, grades) in enumerate(graded.items()):
        if "B" in graded:
            click.echo("\n" * number + f"Track {track}")
        _echo_grades(track, grades)


def _echo_grades(track: Track, grades: Grades) -> None:
    columns = ("scenario", "L", "error, m", "error, deg", "steps used")[: 5 if track == "B" else 4]
    rows = [_scenario_row(row)[: len(columns)] for row in grades.scenarios]
    echo_table([columns, *rows], "<>>>>")
    click.echo()
    header = ("", "answered", "score", "mean L", "SR@fine", "SR@coarse", "oracle@fine", "oracle@coarse")
    tiers = [_summary_row(f"tier {name}", summary) for name, summary in grades.tiers.items()]
    echo_table([header, *tiers, _summary_row("all", grades.summary)], "<>>>>>>>")


def _scenario_row(row: ScenarioGrade) -> tuple[str, ...]:
    errors = ("no answer" if error is None else f"{error:.4f}" for error in (row.translation_m, row.rotation_deg))
    return (row.scenario_id, f"{row.loss:.5f}", *errors, "" if row.steps_used is None else str(row.steps_used))


def _summary_row(label: str, of: Summary) -> tuple[str, ...]:
    rates = (f"{rate:.3f}" for rate in (of.sr_fine, of.sr_coarse, of.oracle_fine, of.oracle_coarse))
    return (label, f"{of.answered}/{of.count}", f"{of.score:.3f}", f"{of.mean_loss:.5f}", *rates)
