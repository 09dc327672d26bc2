"""`solve` loses no result, whatever its files and streams turn out to be."""

import os
import resource
import shlex
import shutil
import signal
import subprocess

import pytest
from scripted import command_line, start_process, write_scenario

from io_schema.errors import InputError
from io_schema.submission import read_submission
from io_schema.writing import write_together


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def shell(script, **options):
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, **options)


def test_a_signal_during_start_up_leaves_earlier_results(solver, data):
    solver(data)
    before = contents(data / "output")
    with start_process(data, "--map-up", "-z") as process:
        assert process.stdout.readline() == "preparing\n"
        process.terminate()
        assert "No file was written" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert contents(data / "output") == before


def test_a_failed_write_leaves_all_four_files_as_they_were(solver, data):
    solver(data)
    before = contents(data / "output")
    write_scenario(data / "scenarios/000000", 7)
    room = len(before["predictions.json"]) - 100
    assert len(before["submission.txt"]) < room - 100
    process = shell(
        shlex.join(command_line(data)), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert (process.returncode, "predictions.json: cannot be written" in process.stderr) == (1, True)
    assert contents(data / "output") == before


def test_files_that_were_replaced_in_part_lose_their_record(tmp_path):
    first, full, record = (tmp_path / name for name in ("first", "full", "record"))
    full.symlink_to("/dev/full")
    record.write_text("complete")
    with pytest.raises(InputError, match="full: cannot be written: No space"):
        write_together({first: b"new", full: b"new", record: b"new"})
    assert sorted(tmp_path.iterdir()) == [first, full]


@pytest.mark.parametrize("exists", [True, False])
def test_a_linked_submission_is_written_through(solver, data, tmp_path, exists):
    (link := tmp_path / "team.txt").symlink_to(target := data / "kept.txt")
    if exists:
        target.touch(0o600)
    solver(data, "--out", link)
    assert link.is_symlink()
    assert len(read_submission(target)) == 4
    assert not exists or target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["gt.txt", "scenarios/000000/calib.json", "map/prior_map.pcd"])
def test_a_link_to_an_input_is_refused(solver, data, tmp_path, name):
    (link := tmp_path / "team.txt").symlink_to(data / name)
    before = link.read_bytes()
    assert "would" in solver(data, "--out", link, code=1)
    assert link.read_bytes() == before


@pytest.mark.parametrize(("mode", "code", "answers"), [("rw", 0, 4), ("ro", 1, 0)])
def test_a_mounted_submission_is_written_or_refused_at_once(data, tmp_path, mode, code, answers):
    if not shutil.which("unshare") or shell("unshare -rm true").returncode:
        pytest.skip("needs a mount namespace")
    for name in ("host.txt", "team.txt"):
        (tmp_path / name).touch()
    script = f"mount --bind -o {mode} host.txt team.txt && {shlex.join(command_line(data, '--out', 'team.txt'))}"
    process = shell(shlex.join(["unshare", "-rm", "sh", "-c", script]), cwd=tmp_path)
    assert (process.returncode, "is mounted here" in process.stderr) == (code, mode == "ro")
    assert len(read_submission(tmp_path / "host.txt")) == answers


@pytest.mark.parametrize("redirection", ["2>&-", ">&-", "<&- >&- 2>&-", ">/dev/full", ">/dev/full 2>&1"])
def test_closed_or_full_streams_cost_no_answer(data, redirection):
    (data / "scenarios/000001/lidar.pcd").unlink()  # so that there is a line for standard error
    process = shell(f"{shlex.join(command_line(data))} {redirection}")
    assert (process.returncode, "Traceback" in process.stderr) == (0, False)
    assert len(read_submission(data / "output/submission.txt")) == 3


def test_a_result_that_cannot_be_printed_is_one_line(data):
    process = shell(shlex.join(command_line("inspect", data)) + " >/dev/full")
    assert process.returncode == 1
    assert process.stderr == f"Error: standard output cannot be written: {os.strerror(28)}\n"
