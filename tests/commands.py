"""Runs the command, and makes up answers to give it."""

from pathlib import Path

from click.testing import CliRunner

from io_schema.predictions import Prediction
from solver.cli import cli

SAMPLE = Path(__file__).parents[1] / "sample_data"


def solver(*args, code=0):
    result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def answer(name, status, *poses, reason=""):
    hypotheses = [
        {"weight": float(rank == 0), "probability": 0.7 / (1 + 3 * rank), "T_map_base": pose.tolist()}
        for rank, pose in enumerate(poses)
    ]
    return Prediction(scenario_id=name, status=status, reason=reason, hypotheses=hypotheses)
