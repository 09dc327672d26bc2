"""The options that several commands share."""

import click
import pytest
from click.testing import CliRunner

from solver.cli import options
from solver.loss import Tolerance
from solver.prior import Prior


@click.command()
@options.prior_options
@options.tolerance_option
def hinted(prior, tolerance):
    return prior, tolerance


@pytest.mark.parametrize(
    ("words", "prior", "tolerance"),
    [
        ("", None, (0.5, 5)),
        ("--near -3,4.5 --within 6 --tolerance 0.1,2", Prior((-3, 4.5), 6), (0.1, 2)),
        ("--near 1,2,3 --within 6 --heading 0", Prior((1, 2, 3), 6, 0, 30), (0.5, 5)),
        ("--near 1,2 --within 6 --heading -90 --heading-within 5", Prior((1, 2), 6, -90, 5), (0.5, 5)),
    ],
)
def test_a_hint_and_a_tolerance_arrive_whole(words, prior, tolerance):
    assert hinted.main(words.split(), standalone_mode=False) == (prior, Tolerance(*tolerance))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--near 1,2", "both --near and --within"),
        ("--within 3", "both --near and --within"),
        ("--heading 0", "both --near and --within"),
        ("--near 1,2 --within 3 --heading-within 5", "needs --heading"),
        ("--near 1,nan --within 3", "expected X,Y"),
        ("--near 1,2 --within 0", "expected a positive"),
        ("--near 1,2 --within 3 --heading north", "expected a number of degrees"),
        ("--tolerance 0,5", "expected positive"),
    ],
)
def test_a_hint_that_is_incomplete_or_wrong_is_a_usage_error(words, cause):
    result = CliRunner().invoke(hinted, words.split())
    assert result.exit_code == 2
    assert cause in result.output
