"""Limits from cgroup files, option values, and the container's entry."""

import os
import shutil
import sys

import pytest

import entrypoint
from solver.cli.options import parse_direction, parse_positive, parse_size
from solver.runner.machine import available_cpus, available_memory_bytes

MEMINFO = {
    "proc/meminfo": "MemTotal: 64000000 kB\nMemAvailable: 32000000 kB\n",
    "proc/self/status": "RssAnon: 97656 kB\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "734003200\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "250000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
}
VERSION_2 = {
    "proc/self/cgroup": "0::/jobs/one\n",
    "sys/fs/cgroup/jobs/memory.max": "734003200\n",
    "sys/fs/cgroup/jobs/cpu.max": "max 100000\n",
    "sys/fs/cgroup/jobs/one/memory.max": "max\n",
    "sys/fs/cgroup/jobs/one/cpu.max": "300000 100000\n",
}
THROTTLED = VERSION_2 | {"sys/fs/cgroup/jobs/one/memory.high": "600000000\n"}
SHARED_2 = VERSION_2 | {"sys/fs/cgroup/jobs/memory.stat": "anon 230000000\nfile 400000000\nshmem 32000000\n"}
ALONE = VERSION_2 | {"sys/fs/cgroup/jobs/memory.stat": "anon 104000000\nfile 400000000\nshmem 0\n"}
SHARED_1 = VERSION_1 | {
    "sys/fs/cgroup/memory/memory.stat": "rss 1\nhierarchical_memory_limit 500000000\ntotal_rss 170000000\n"
}
UNLIMITED = VERSION_1 | {
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1\n",
}


@pytest.mark.parametrize(
    ("files", "memory_bytes", "cpus"),
    [
        (VERSION_1, 734003200, 3),
        (VERSION_2, 734003200, 3),
        (THROTTLED, 600e6, 3),
        (ALONE, 734003200, 3),
        (SHARED_2, 734003200 - 160e6, 3),
        (SHARED_1, 500e6 - 64e6, 3),
        (UNLIMITED, pytest.approx(34e9, abs=2e9), 16),
    ],
)
def test_limits_follow_the_cgroup(tmp_path, monkeypatch, files, memory_bytes, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    for name, text in (MEMINFO | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_memory_bytes(tmp_path) == memory_bytes
    assert available_cpus(tmp_path) == cpus


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_size, "700M", 700_000_000),
        (parse_size, "1.5 gb", 1_500_000_000),
        (parse_size, "512Mi", 512 << 20),
        (parse_size, "4096", 4096),
        (parse_direction, "-Y", (0, -1, 0)),
        (parse_direction, "0, 3, 4", (0, 0.6, 0.8)),
    ],
)
def test_option_values(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_size, "-1G"),
        (parse_size, "lots"),
        (parse_positive, "nan"),
        (parse_positive, "0"),
        (parse_direction, "0,0,0"),
        (parse_direction, "up"),
    ],
)
def test_bad_option_values_say_what_is_expected(parse, text):
    with pytest.raises(ValueError, match="expected"):
        parse(text)


@pytest.mark.parametrize(
    ("given", "run"),
    [
        ("", "solve /data"),
        ("--time-budget 9", "solve /data --time-budget 9"),
        ("--help", "--help"),
        ("validate /data", "validate /data"),
        ("--map m.pcd --scenarios s", "--map m.pcd --scenarios s"),
    ],
)
def test_the_container_solves_its_data_folder_unless_told_otherwise(given, run):
    assert entrypoint.command_line(given.split()) == run.split()


@pytest.mark.parametrize(
    ("features", "targets"),
    [
        (entrypoint.CPU_TARGETS["x86-64-v3"] | {"avx512f"}, ["x86-64-v3", "x86-64-v2", "generic"]),
        (entrypoint.CPU_TARGETS["x86-64-v3"] - {"fma"}, ["x86-64-v2", "generic"]),
        ({"neon", "crc"}, ["generic"]),
    ],
)
def test_every_cpu_has_kernels_to_ship(features, targets):
    assert entrypoint.supported_targets(features) == targets


def test_a_build_that_ships_no_kernels_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(entrypoint, "SHIPPED_KERNELS", tmp_path)
    monkeypatch.setattr(sys, "executable", shutil.which("true"))
    with pytest.raises(SystemExit, match="No kernels"):
        entrypoint.compile_shipped_kernels()
