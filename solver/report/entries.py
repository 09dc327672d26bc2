"""One entry for each scenario: its answer and, with ground truth, its grade."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from io_schema.predictions import DrivenGuess, EvidenceFigures, Guess, PredictedPose, Prediction
from solver.arrays import Floats
from solver.loss import FINE, pose_error
from solver.scoring.angles import roll_pitch_yaw_deg
from solver.scoring.grade import Grades, ScenarioGrade, match_ids

SUBMITTED = "submitted"  # stands in for the status that a submission file does not hold
WORST_FIRST = ("failed", "no_match", "ambiguous", SUBMITTED, "confident")
MISLEADING = "confident and wrong"
TIE = 0.9  # a rival with this share of the answer's probability is as likely


@dataclass(frozen=True)
class Entry:
    id: str
    status: str
    reason: str
    poses: Sequence[Guess]  # the graded one first
    covariance: Floats | None = None
    grade: ScenarioGrade | None = None
    T_map_true: Floats | None = None
    evidence: EvidenceFigures | None = None
    steps_used: int | None = None  # on Track B

    @cached_property
    def matrices(self) -> Floats:
        return np.reshape([pose.T_map_base for pose in self.poses], (-1, 4, 4))

    @cached_property
    def shares(self) -> list[float]:
        """Each pose's probability or, in a submission, its weight."""
        return [pose.probability if isinstance(pose, PredictedPose) else pose.weight for pose in self.poses]

    @property
    def ties(self) -> int:
        return sum(share >= TIE * self.shares[0] > 0 for share in self.shares[1:])

    @cached_property
    def true_rival(self) -> int | None:
        """The number of the first rival that is at the truth, if the answer is not."""
        if self.T_map_true is None or not self.poses:
            return None
        return int(pose_error(self.matrices, self.T_map_true).within(FINE).argmax()) or None

    @property
    def error_by_axis(self) -> Floats | None:
        """The answer's `coordinates` less the truth's."""
        if self.T_map_true is None or not self.poses:
            return None
        error = np.subtract(coordinates(self.matrices[0]), coordinates(self.T_map_true))
        return np.append(error[:3], (error[3] + 180) % 360 - 180)

    @property
    def verdict(self) -> str:
        """The status, unless the truth belies it."""
        return MISLEADING if self.status == "confident" and self.accuracy in ("coarse", "wrong") else self.status

    @property
    def severity(self) -> int:
        """0 is the worst."""
        return (MISLEADING, *WORST_FIRST).index(self.verdict)

    @property
    def probability(self) -> float | None:
        return self.poses[0].probability if self.poses and isinstance(self.poses[0], PredictedPose) else None

    @property
    def sigma_m(self) -> float | None:
        return None if self.covariance is None else float(weakest_sigma(self.covariance[:3, :3]))

    @property
    def accuracy(self) -> str:
        if self.grade is None:
            return "ungraded"
        return "fine" if self.grade.fine else "coarse" if self.grade.coarse else "wrong"

    @property
    def badness(self) -> tuple[float, ...]:
        loss = self.grade.loss if self.grade else -1.0
        return loss, -self.severity, -(self.probability or 0), self.sigma_m or 0


def coordinates(T_map_base: Floats) -> list[float]:
    """x, y and z in metres, and the yaw in degrees."""
    return [*T_map_base[:3, 3].tolist(), roll_pitch_yaw_deg(T_map_base)[2]]


def weakest_sigma(covariance: Floats) -> Floats:
    """The standard deviation along the weakest direction, of (..., 3, 3) covariances."""
    return np.asarray(np.sqrt(np.maximum(np.linalg.eigvalsh(covariance)[..., -1], 0)))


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
        evidence = answer.evidence if isinstance(answer, Prediction) else None
        guesses = answer.guesses if isinstance(answer, Prediction) else heaviest_first
        steps_used = next((guess.steps_used for guess in guesses if isinstance(guess, DrivenGuess)), None)
        entries.append(Entry(name, status, reason, heaviest_first, matrix, *known, evidence, steps_used))
    return sorted(entries, key=lambda entry: entry.badness, reverse=True)
