"""`predictions.json`. `python -m io_schema.predictions` prints its JSON Schema."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import orjson
from pydantic import Field, model_validator

from io_schema.files import Model, encode_json, read_json
from io_schema.scenario import Track
from io_schema.transform import Transform

FORMAT_VERSION = 1
MAX_GUESSES = 3  # the organizers' scorer rejects a file with a fourth
WEIGHT_TOLERANCE = 1e-6  # theirs, on the sum of a scenario's weights

StatusName = Literal["confident", "ambiguous", "no_match", "failed"]
Share = Annotated[float, Field(ge=0, le=1)]
Row6 = Annotated[tuple[float, ...], Field(min_length=6, max_length=6)]


class Guess(Model):
    """A pose with its share of the answer."""

    weight: float = Field(ge=0, le=1 + WEIGHT_TOLERANCE, description="Its share of the submitted answer.")
    T_map_base: Transform = Field(description="The base's pose in the map: 4 x 4, row by row, in metres.")


class DrivenGuess(Guess):
    """A guess on Track B."""

    steps_used: int = Field(ge=0)


class PredictedPose(Guess):
    """One place where the robot may be."""

    probability: float = Field(ge=0, le=1, description="The probability that this pose is right.")


class EvidenceFigures(Model):
    """The figures behind an answer. The four shares are of the beams that judged its first pose, and sum to 1."""

    on_map: Share = Field(description="Beams that ended on a mapped surface.")
    in_free_space: Share = Field(description="Beams that ended where the map is known to be empty.")
    unmapped: Share = Field(description="Beams that ended where the map says nothing.")
    through: Share = Field(description="Beams that passed through a mapped surface.")
    log_likelihood_ratio: float = Field(description="Nats for the pose against somewhere that the map does not show.")
    elsewhere_probability: Share = Field(description="The probability that the robot is at none of the poses found.")
    ties_cut: bool = Field(description="Whether poses as good as those listed were left out, for lack of room or time.")


class Prediction(Model):
    """The answer for one scenario."""

    scenario_id: str
    status: StatusName
    reason: str = Field(default="", description="Why it has this status, in plain words.")
    hypotheses: tuple[PredictedPose, ...] = Field(description="The submitted pose, then its rivals. Empty if failed.")
    covariance: Annotated[tuple[Row6, ...], Field(min_length=6, max_length=6)] | None = Field(
        default=None,
        description="6 x 6, of the first pose: x, y, z in metres, then rotation about x, y, z in radians, "
        "all along the map's axes.",
    )
    evidence: EvidenceFigures | None = Field(default=None, description="Null if failed, and for the reference methods.")
    steps_used: int | None = Field(
        default=None, ge=0, description="On Track B, the index of the last step that was read. Otherwise null."
    )

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        check_weights(self.hypotheses)
        if any(pose.weight for pose in self.hypotheses[MAX_GUESSES:]):
            raise ValueError(f"expected weight on the first {MAX_GUESSES} hypotheses only")
        return self

    @property
    def guesses(self) -> tuple[Guess, ...]:
        """What the submission holds: the first hypotheses, heaviest first."""
        poses = sorted(self.hypotheses[:MAX_GUESSES], key=lambda pose: -pose.weight)
        if (steps := self.steps_used) is None:
            return tuple(poses)
        return tuple(DrivenGuess(weight=pose.weight, T_map_base=pose.T_map_base, steps_used=steps) for pose in poses)


class Predictions(Model):
    """The answers of one run. It holds no timings, so equal input gives equal bytes."""

    format_version: Literal[1]
    track: Track = Field(default="A", description="A: one sweep a scenario. B: a drive, and the pose of its step 0.")
    predictions: tuple[Prediction, ...]

    @model_validator(mode="after")
    def _check_answers(self) -> Self:
        if len({prediction.scenario_id for prediction in self.predictions}) < len(self.predictions):
            raise ValueError("expected each scenario_id once")
        if any((each.steps_used is None) == (self.track == "B") for each in self.predictions if each.hypotheses):
            raise ValueError("expected steps_used with every answer of Track B, and with none of Track A")
        return self


def check_weights(guesses: Iterable[Guess]) -> None:
    if (total := sum(guess.weight for guess in guesses)) > 1 + WEIGHT_TOLERANCE:
        raise ValueError(f"expected weights that sum to at most 1, found {total:.7g}")


def read_predictions(path: Path) -> tuple[Prediction, ...]:
    return read_json(path, Predictions).predictions


def encode_prediction(prediction: Prediction) -> bytes:
    """One line of the file. A run encodes each answer once, however often it saves."""
    return orjson.dumps(prediction.model_dump())


def join_predictions(lines: Iterable[bytes], track: Track = "A") -> bytes:
    """The whole file."""
    head = f'{{"format_version": {FORMAT_VERSION}, "track": "{track}", "predictions": [\n'
    return head.encode() + b",\n".join(lines) + b"\n]}\n"


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Predictions.model_json_schema()}
    return encode_json(schema).decode()


if __name__ == "__main__":
    print(json_schema(), end="")
