"""An installation without the extra `lab`."""

import subprocess
import sys

import pytest
from commands import SAMPLE

WITHOUT_OPEN3D = "import sys; sys.modules['open3d'] = None; from solver.cli import main; main()"


def run_without_open3d(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_OPEN3D, *map(str, arguments)], capture_output=True, text=True)


def test_solving_needs_no_extra(tmp_path):
    assert run_without_open3d(SAMPLE, "--out", tmp_path, "--strict").returncode == 0


@pytest.mark.parametrize("command", [("solve", SAMPLE, "--method", "baseline"), ("simulate", "room_tiny")])
def test_a_command_that_needs_the_extra_names_it(tmp_path, command):
    process = run_without_open3d(*command, "--out", tmp_path / "out")
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert 'pip install ".[lab]"' in line
