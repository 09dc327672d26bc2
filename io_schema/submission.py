"""The organizers' submission file and its meta file."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from io_schema.errors import InputError
from io_schema.files import Model, validate
from io_schema.predictions import MAX_GUESSES, Guess, Prediction, check_weights, read_predictions
from io_schema.tables import format_id, format_pose, read_pose_rows

Answers = dict[str, tuple[Guess, ...]]  # by scenario id, most confident first


class SubmittedGuess(Guess):
    k: int = Field(ge=0, lt=MAX_GUESSES)


class SubmissionMeta(Model):
    """`<submission>.meta.json`."""

    method_name: str
    runtime_sec_total: float
    runtime_sec_per_scenario: float
    peak_rss_mb: float
    machine: str


def meta_path(submission: Path) -> Path:
    return submission.with_name(f"{submission.name}.meta.json")


def encode_guesses(prediction: Prediction) -> bytes:
    """One scenario's lines of the submission."""
    name = format_id(prediction.scenario_id)
    guesses = enumerate(prediction.guesses)
    return "".join([f"{name} {k} {guess.weight!r} {format_pose(guess.T_map_base)}\n" for k, guess in guesses]).encode()


def read_submission(path: Path) -> Answers:
    """Rejects what the organizers' scorer rejects: a wrong field count, a fourth guess, weights that sum above 1."""
    ranked: dict[str, dict[int, Guess]] = {}
    for row, pose in read_pose_rows(path, ("id", "k", "weight")):
        name, k, weight = row.fields[:3]
        guess = validate(SubmittedGuess, {"k": k, "weight": weight, "T_map_base": pose}, row.source)
        guesses = ranked.setdefault(name, {})
        if guesses.setdefault(guess.k, guess) is not guess:
            raise InputError(f"{row.source}: a second guess with k = {guess.k} for scenario {name}")
        try:
            check_weights(guesses.values())
        except ValueError as error:
            raise InputError(f"{row.source}: scenario {name}: {error}") from error
    return {name: tuple(guesses[k] for k in sorted(guesses)) for name, guesses in ranked.items()}


def answers_of(predictions: Iterable[Prediction]) -> Answers:
    return {prediction.scenario_id: prediction.guesses for prediction in predictions}


def read_answers(path: Path) -> Answers:
    """The guesses in a `predictions.json` or, for any other suffix, a submission."""
    return answers_of(read_predictions(path)) if path.suffix.lower() == ".json" else read_submission(path)
