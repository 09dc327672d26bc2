"""The scenarios of a data folder that have ground truth."""

from typing import NamedTuple

from io_schema.errors import InputError
from io_schema.layout import TRUTH_FILES, Dataset, Scenario
from io_schema.truth import read_truth
from solver.arrays import Floats
from solver.scoring.grade import match_ids


class Case(NamedTuple):
    scenario: Scenario
    T_map_true: Floats


def cases_of(dataset: Dataset) -> list[Case]:
    if dataset.truth is None:
        raise InputError(f"no ground truth for {dataset.map}: expected {' or '.join(TRUTH_FILES)} in the data folder")
    truth = match_ids(read_truth(dataset.truth), {scenario.id for scenario in dataset.scenarios})
    if not truth:
        raise InputError(f"{dataset.truth}: none of its ids is a scenario's")
    return [Case(scenario, truth[scenario.id]) for scenario in dataset.scenarios if scenario.id in truth]
