"""The cache of compiled kernels, tried on a small kernel in processes of its own."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
from solver.sweep.kernels import cache
from solver.sweep.kernels.jit import kernel

@kernel
def pick(values, index):
    return values[index]

whole = cache.is_compiled()
if "discard" in sys.argv:
    cache.discard_damaged()
try:
    value = pick(np.arange(9)[:4], 4)
except IndexError:
    value = "refused"
cache.mark_compiled()
print(value, "whole" if whole else "stale", "loaded" if pick.stats.cache_hits else "compiled")
"""
SOUND, REBUILT = "4 whole loaded", "4 stale compiled"


@pytest.fixture
def run(tmp_path):
    (script := tmp_path / "program.py").write_text(PROGRAM)

    def run(*arguments, **variables):
        environment = os.environ | {"SOLVER_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"} | variables
        return subprocess.check_output([sys.executable, script, *arguments], env=environment, text=True).strip()

    assert run() == REBUILT
    return run


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_empty_file_is_noticed_and_rebuilt(run, tmp_path, pattern):
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(b"")
    assert [run(), run()] == [REBUILT, SOUND]


def test_changed_machine_code_is_discarded_unloaded(run, tmp_path):
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(path.read_bytes() + b"still a valid pickle")
    assert [run("discard"), run("discard")] == [REBUILT, SOUND]


def test_another_cpu_or_checked_bounds_get_a_cache_of_their_own(run):
    assert run(NUMBA_CPU_FEATURES="") == REBUILT
    assert run(NUMBA_BOUNDSCHECK="1") == "refused stale compiled"
    assert run() == SOUND


def test_importing_the_library_writes_nothing(tmp_path):
    program = "from solver import *; import io_schema.clouds"
    subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
