"""One entry for each scenario: its answer and, with ground truth, its grade."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from io_schema.predictions import Guess, PredictedPose, Prediction
from solver.arrays import Floats
from solver.scoring.grade import Grades, ScenarioGrade, match_ids

SUBMITTED = "submitted"  # stands in for the status that a submission file does not hold
WORST_FIRST = ("failed", "no_match", "ambiguous", SUBMITTED, "confident")


@dataclass(frozen=True)
class Entry:
    id: str
    status: str
    reason: str
    poses: Sequence[Guess]  # the graded one first
    covariance: Floats | None = None
    grade: ScenarioGrade | None = None
    T_map_true: Floats | None = None

    @property
    def probability(self) -> float | None:
        return self.poses[0].probability if self.poses and isinstance(self.poses[0], PredictedPose) else None

    @property
    def sigma_m(self) -> float | None:
        """The position's standard deviation along its weakest direction."""
        if self.covariance is None:
            return None
        return float(np.sqrt(max(np.linalg.eigvalsh(self.covariance[:3, :3])[-1], 0)))

    @property
    def accuracy(self) -> str:
        if self.grade is None:
            return "ungraded"
        return "fine" if self.grade.fine else "coarse" if self.grade.coarse else "wrong"

    @property
    def badness(self) -> tuple[float, ...]:
        loss = self.grade.loss if self.grade else -1.0
        return loss, -WORST_FIRST.index(self.status), -(self.probability or 0), self.sigma_m or 0


def list_entries(
    answers: Mapping[str, Prediction | Sequence[Guess]], truth: Mapping[str, Floats], grades: Grades | None
) -> list[Entry]:
    """Worst first. Scenarios with a truth and no answer are among them, and those with no truth come last."""
    grade_of = {grade.scenario_id: grade for grade in grades.scenarios} if grades else {}
    answered_as = match_ids({name: name for name in answers}, truth)
    truth_names = {answer_name: truth_name for truth_name, answer_name in answered_as.items()}
    entries = []
    for name in [*answers, *(name for name in truth if name not in answered_as)]:
        answer, truth_name = answers.get(name), truth_names.get(name, name)
        poses: Sequence[Guess]
        if isinstance(answer, Prediction):
            status, reason, poses, covariance = str(answer.status), answer.reason, answer.hypotheses, answer.covariance
        elif answer:
            status, reason, poses, covariance = SUBMITTED, "", answer, None
        else:
            status, reason, poses, covariance = "failed", "The file has no answer for this scenario.", (), None
        heaviest_first = sorted(poses, key=lambda pose: -pose.weight)
        matrix = None if covariance is None else np.array(covariance)
        known = grade_of.get(truth_name), truth.get(truth_name)
        entries.append(Entry(name, status, reason, heaviest_first, matrix, *known))
    return sorted(entries, key=lambda entry: entry.badness, reverse=True)
