"""Runs the command, and makes up answers to give it."""

from pathlib import Path

from click.testing import CliRunner

from io_schema.predictions import Prediction, encode_prediction, join_predictions, read_predictions
from io_schema.submission import encode_guesses
from solver.cli import cli

SAMPLE = Path(__file__).parents[1] / "sample_data"


def invoke(*args, code=0, env=None):
    result = CliRunner().invoke(cli, list(map(str, args)), env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def solver(*args, code=0, env=None):
    """What the command printed, on both streams."""
    return invoke(*args, code=code, env=env).output


def predictions_in(folder):
    return {prediction.scenario_id: prediction for prediction in read_predictions(folder / "predictions.json")}


def answer(name, status, *poses, reason=""):
    hypotheses = [
        {"weight": float(rank == 0), "probability": 0.7 / (1 + 3 * rank), "T_map_base": pose.tolist()}
        for rank, pose in enumerate(poses)
    ]
    return Prediction(scenario_id=name, status=status, reason=reason, hypotheses=hypotheses)


def write_predictions(path, predictions):
    path.write_bytes(join_predictions(map(encode_prediction, predictions)))


def write_submission(path, predictions):
    path.write_bytes(b"".join(map(encode_guesses, predictions)))
