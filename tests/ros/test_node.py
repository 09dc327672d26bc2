"""Runs the node's tests against real `rclpy`, where its discovery can reach no network and no other process."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from commands import solver

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c"]
SET_UP = "ip link set lo up && mount -t tmpfs none /dev/shm"


def can_isolate():
    return shutil.which("unshare") and subprocess.run([*UNSHARE, SET_UP], capture_output=True).returncode == 0


@pytest.mark.skipif(not find_spec("rclpy"), reason="no rclpy: source a ROS 2, or run make ros-test")
def test_the_node_in_a_private_network(tmp_path):
    if not can_isolate():
        pytest.skip("no network namespaces")
    inside = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("isolated.py"),
    ]
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_HOME": str(tmp_path)}
    command = [*UNSHARE, f'{SET_UP} && exec "$@"', "sh", *inside, "--basetemp", tmp_path / "inside"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_without_ros_the_command_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert "source its setup.bash" in solver("ros", "map.pcd", "--ros-args", "-r", "__ns:=/one", code=1)
