"""What this machine or container allows the process, and what the process has used."""

import math
import os
import platform
import resource
from collections.abc import Iterator
from pathlib import Path

MEGABYTE = 1_000_000
ROOT = Path("/")
_LIMIT_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")  # above `high`, the kernel stalls the process
_HELD = ("anon", "shmem", "total_rss", "total_shmem")  # in v2 and in v1: what the kernel cannot take back, unlike cache
_HELD_STEP_BYTES = 16 * MEGABYTE  # the counts lag, and a container's budget should not change from run to run


def memory_budget(given_bytes: int | None) -> int:
    """The user's budget, unless the machine offers less: going over a container's limit ends the process unheard."""
    available = available_memory_bytes()
    return available if given_bytes is None else min(given_bytes, available)


def available_memory_bytes(root: Path = ROOT) -> int:
    """The least room that a cgroup (v1 or v2) leaves this process, or the memory that is free for it."""
    free = _kilobyte_field(root / "proc/meminfo", "MemAvailable")
    rooms = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if free is None else free + resident_bytes()]
    for folder in _cgroup_folders(root, "memory"):
        own_bytes = sum(_kilobyte_field(root / "proc/self/status", name) or 0 for name in ("RssAnon", "RssShmem"))
        figures = dict(map(str.split, _text(folder / "memory.stat").splitlines()))
        others_bytes = max(sum(int(figures.get(name, 0)) for name in _HELD) - own_bytes, 0)
        limits = [limit for name in _LIMIT_FILES for limit in _numbers(folder / name)]
        limits += [int(figures["hierarchical_memory_limit"])] if "hierarchical_memory_limit" in figures else []
        rooms += [limit - others_bytes // _HELD_STEP_BYTES * _HELD_STEP_BYTES for limit in limits]
    return max(min(rooms), 0)


def available_cpus(root: Path = ROOT) -> int:
    """The cores that the process may run on, within the container's CPU quota."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for folder in _cgroup_folders(root, "cpu"):
        version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        for quota_and_period in (_numbers(folder / "cpu.max"), version_1):
            if len(quota_and_period) == 2:
                counts.append(math.ceil(quota_and_period[0] / quota_and_period[1]))
    return max(1, min(counts))


def resident_bytes() -> int:
    return _kilobyte_field(ROOT / "proc/self/status", "VmRSS") or peak_resident_bytes()


def peak_resident_bytes() -> int:
    # On Linux `ru_maxrss` starts at the parent's peak, so it serves only on macOS, where it counts bytes.
    peak = _kilobyte_field(ROOT / "proc/self/status", "VmHWM")
    return peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if platform.system() == "Darwin" else 1024)


def describe_machine() -> str:
    processor = _field(ROOT / "proc/cpuinfo", "model name") or "unknown processor"
    return f"{platform.system()} {platform.machine()}, {processor}, {available_cpus()} usable cores"


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    """The process's cgroup and those above it: a limit on any of them binds."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = root / "sys/fs/cgroup" / (controller if controllers else ""), Path(path.lstrip("/"))
            yield from (mount / level for level in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """The numbers in a cgroup file, less those that mean "no limit": `max` and -1."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _kilobyte_field(path: Path, name: str) -> int | None:
    value = _field(path, name)
    return int(value.split()[0]) * 1024 if value else None


def _field(path: Path, name: str) -> str | None:
    return next((line.partition(":")[2].strip() for line in _text(path).splitlines() if line.startswith(name)), None)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
