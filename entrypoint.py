"""The container's single entry: prepares the process, then calls the `solver` command.

The image holds the kernels, compiled for each of `CPU_TARGETS`. numba insists on a cache that it can write to, so the
best copy for this CPU goes to a scratch folder first. That works under any uid and on a read-only root.
"""

import atexit
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from solver.cli import DEFAULT_COMMAND, is_command_or_group_option, main

DATA = "/data"
SHIPPED_KERNELS = Path(__file__).parent / "kernels"
SCRATCH_PARENTS = ("/tmp", "/dev/shm", DATA)
_V2_FLAGS = {"cx16", "popcnt", "sse4_1", "sse4_2", "ssse3"}
# Best first, each with the flags that it needs in /proc/cpuinfo.
CPU_TARGETS = {
    "x86-64-v3": _V2_FLAGS | {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe"},
    "x86-64-v2": _V2_FLAGS,
}


def supported_targets() -> list[str]:
    if platform.machine() != "x86_64":
        return ["generic"]
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return [target for target, needed in CPU_TARGETS.items() if needed <= flags]


def numba_environment(target: str, cache: Path) -> dict[str, str]:
    return {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": "", "SOLVER_CACHE_DIR": str(cache)}


def compile_shipped_kernels() -> None:
    """A step of the image's build. Compiling runs the kernels, so it covers the targets that the builder can run."""
    for target in supported_targets():
        environment = os.environ | numba_environment(target, SHIPPED_KERNELS / target)
        command = [sys.executable, "-c", "from solver.runner.warmup import compile_all; compile_all()"]
        subprocess.run(command, env=environment, cwd=SHIPPED_KERNELS.parent, check=True)


def make_scratch() -> Path | None:
    for parent in SCRATCH_PARENTS:
        try:
            scratch = Path(tempfile.mkdtemp(prefix=".solver-", dir=parent))
        except OSError:
            continue
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        return scratch
    return None


def prepare_process() -> None:
    # Process 1 ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if (scratch := make_scratch()) is None:
        return
    os.environ.setdefault("MPLCONFIGDIR", str(scratch / "matplotlib"))
    if target := next((name for name in supported_targets() if (SHIPPED_KERNELS / name).is_dir()), None):
        cache = shutil.copytree(SHIPPED_KERNELS / target, scratch / "kernels")
        os.environ.update(numba_environment(target, cache))


def command_line(arguments: list[str]) -> list[str]:
    """With no arguments, or with options alone, the container solves /data."""
    names_data = any(word.partition("=")[0] == "--scenarios" for word in arguments)
    if not arguments or (
        arguments[0].startswith("-") and not is_command_or_group_option(arguments[0]) and not names_data
    ):
        return [DEFAULT_COMMAND, DATA, *arguments]
    return arguments


if __name__ == "__main__":
    prepare_process()
    main(command_line(sys.argv[1:]))
