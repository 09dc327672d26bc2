"""The default method through the command: what is compiled when, and what the workers change."""

import os
import subprocess
import sys
from pathlib import Path

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"


def run(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout


def test_compiling_ahead_covers_every_kernel_for_every_input():
    """One that is left out would be compiled at each start of the container, inside the time budget."""
    assert run(Path(__file__).with_name("after_warm_up.py")).splitlines() == []


def test_real_answers_do_not_depend_on_the_workers(tmp_path):
    for workers in (1, 3):
        run("-m", "solver", SAMPLE_DATA, "--workers", workers, "--out", tmp_path / str(workers))
    predictions = (tmp_path / "1/predictions.json").read_bytes()
    assert b'"confident"' in predictions
    assert predictions == (tmp_path / "3/predictions.json").read_bytes()


def test_cached_kernels_load_without_what_only_compiling_needs():
    code = "import sys; from solver.runner.warmup import compile_all; compile_all(); print(*sys.modules)"
    run("-c", code)
    assert {"numba.np.arraymath", "scipy.linalg"}.isdisjoint(run("-c", code).split())
