"""The organizers' submission file and its meta file."""

from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from io_schema.errors import InputError
from io_schema.files import Model, read_json, validate
from io_schema.predictions import MAX_GUESSES, DrivenGuess, Guess, Prediction, Predictions, check_weights
from io_schema.scenario import Track
from io_schema.tables import POSE_FIELDS, format_id, format_pose, read_pose_rows

Answers = dict[str, tuple[Guess, ...]]  # by scenario id, most confident first


class TrackAnswers(NamedTuple):
    track: Track | None  # an empty submission does not tell
    answers: Answers


class SubmittedGuess(Guess):
    k: int = Field(ge=0, lt=MAX_GUESSES)


class SubmittedDrivenGuess(SubmittedGuess, DrivenGuess):
    pass


# What stands before the pose, on Track A and on Track B.
_ROWS: dict[tuple[str, ...], type[SubmittedGuess]] = {
    ("id", "k", "weight"): SubmittedGuess,
    ("id", "k", "weight", "steps_used"): SubmittedDrivenGuess,
}


class SubmissionMeta(Model):
    """`<submission>.meta.json`."""

    method_name: str
    runtime_sec_total: float
    runtime_sec_per_scenario: float
    peak_rss_mb: float
    machine: str


def meta_path(submission: Path) -> Path:
    return submission.with_name(f"{submission.name}.meta.json")


def encode_guesses(prediction: Prediction, field: str | None = None) -> bytes:
    """One scenario's lines of the submission. `field` is its id there, if `format_ids` has chosen one."""
    name = field or format_id(prediction.scenario_id)
    steps = "" if prediction.steps_used is None else f" {prediction.steps_used}"
    guesses = enumerate(prediction.guesses)
    return "".join(f"{name} {k} {g.weight!r}{steps} {format_pose(g.T_map_base)}\n" for k, g in guesses).encode()


def read_submission(path: Path) -> Answers:
    """Rejects what the organizers' scorer rejects: a wrong field count, a fourth guess, weights that sum above 1."""
    ranked: dict[str, dict[int, Guess]] = {}
    for row, pose in read_pose_rows(path, *_ROWS):
        name, leading = row.fields[0], row.fields[: -len(POSE_FIELDS)]
        columns = next(columns for columns in _ROWS if len(columns) == len(leading))
        guess = validate(_ROWS[columns], {**dict(zip(columns, leading, strict=True)), "T_map_base": pose}, row.source)
        guesses = ranked.setdefault(name, {})
        if guesses.setdefault(guess.k, guess) is not guess:
            raise InputError(f"{row.source}: a second guess with k = {guess.k} for scenario {name}")
        try:
            check_weights(guesses.values())
        except ValueError as error:
            raise InputError(f"{row.source}: scenario {name}: {error}") from error
    return {name: tuple(guesses[k] for k in sorted(guesses)) for name, guesses in ranked.items()}


def read_answers(path: Path) -> TrackAnswers:
    """The guesses in a `predictions.json` or, for any other suffix, a submission."""
    if path.suffix.lower() == ".json":
        file = read_json(path, Predictions)
        return TrackAnswers(file.track, {each.scenario_id: each.guesses for each in file.predictions})
    if not (answers := read_submission(path)):
        return TrackAnswers(None, answers)
    return TrackAnswers("B" if isinstance(next(iter(answers.values()))[0], DrivenGuess) else "A", answers)
