import pytest
from commands import invoke
from scripted import LISTING, write_data

from solver.runner.methods import METHODS


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture
def solver(monkeypatch, caplog):
    """The command, with the scripted method standing in for `baseline`."""
    monkeypatch.setitem(METHODS, "baseline", LISTING)

    def run(*arguments, code=0, env=None):
        caplog.clear()
        method = [] if arguments[0] in ("validate", "score", "export") else ["--method", "baseline"]
        return invoke(*arguments, *method, code=code, env=env).output + caplog.text

    return run
