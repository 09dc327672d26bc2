"""`solver score`."""

from pathlib import Path

import click

from io_schema.files import encode_json
from io_schema.layout import find_dataset, find_tiers, truth_file
from io_schema.submission import read_answers
from io_schema.truth import read_tiers, read_truth
from solver.cli.options import PATH
from solver.cli.table import echo_table
from solver.scoring.grade import Grades, ScenarioGrade, Summary, grade

EXAMPLES = """\b
Examples:
  solver score output/predictions.json --gt DATA/gt.txt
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
    """Grade FILE, a predictions.json or a submission, by the challenge's formulas."""
    if report and not (data or gt.is_dir()):
        raise click.UsageError("--report draws the map and the scans, so it needs --data")
    data = data or gt
    gt = truth_file(gt)
    tiers = tiers or find_tiers(gt)
    truth = read_truth(gt)
    grades = grade(read_answers(file), truth, read_tiers(tiers) if tiers else None)
    if grades.without_truth:
        click.echo(f"{grades.without_truth} scenarios in {file} are not in {gt}, and do not count.", err=True)
    if as_json:
        click.echo(encode_json(grades.as_json()), nl=False)
    else:
        _echo_grades(grades)
    if report:
        from solver.cli.report import prepare_report, write_report  # plain scoring reads no clouds

        prepare_report(report, dataset := find_dataset(data))
        write_report(report, file, dataset, truth, grades)


def _echo_grades(grades: Grades) -> None:
    echo_table([("scenario", "L", "error, m", "error, deg"), *map(_scenario_row, grades.scenarios)], "<>>>")
    click.echo()
    header = ("", "answered", "score", "mean L", "SR@fine", "SR@coarse", "oracle@fine", "oracle@coarse")
    tiers = [_summary_row(f"tier {name}", summary) for name, summary in grades.tiers.items()]
    echo_table([header, *tiers, _summary_row("all", grades.summary)], "<>>>>>>>")


def _scenario_row(row: ScenarioGrade) -> tuple[str, ...]:
    errors = ("no answer" if error is None else f"{error:.4f}" for error in (row.translation_m, row.rotation_deg))
    return (row.scenario_id, f"{row.loss:.5f}", *errors)


def _summary_row(label: str, of: Summary) -> tuple[str, ...]:
    rates = (f"{rate:.3f}" for rate in (of.sr_fine, of.sr_coarse, of.oracle_fine, of.oracle_coarse))
    return (label, f"{of.answered}/{of.count}", f"{of.score:.3f}", f"{of.mean_loss:.5f}", *rates)
