"""The container's single entry: prepares the process, then calls the `solver` command.

The image holds the kernels, compiled for the `CPU_TARGETS` of its kind. numba insists on a cache that it can write to,
so the best copy for this CPU goes to a scratch folder first. That works under any uid and on a read-only root.
"""

import atexit
import os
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
_V2_FEATURES = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
# Best first, each with the features that it needs, as LLVM names them. The last is for ARM and all others.
CPU_TARGETS = {
    "x86-64-v3": _V2_FEATURES | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"},
    "x86-64-v2": _V2_FEATURES,
    "generic": set(),
}


def host_features() -> set[str]:
    """From the CPU itself: under emulation, as of an x86-64 image on ARM, /proc/cpuinfo describes another one."""
    from llvmlite.binding import get_host_cpu_features

    try:
        return {name for name, present in get_host_cpu_features().items() if present}
    except RuntimeError:  # LLVM does not know this kind of CPU
        return set()


def supported_targets(features: set[str]) -> list[str]:
    return [target for target, needed in CPU_TARGETS.items() if needed <= features]


def numba_environment(target: str, cache: Path) -> dict[str, str]:
    return {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": "", "SOLVER_CACHE_DIR": str(cache)}


def compile_shipped_kernels() -> None:
    """A step of the image's build. Compiling runs the kernels, so it covers the targets that the builder can run."""
    *special, generic = supported_targets(host_features())
    for target in special or [generic]:
        environment = os.environ | numba_environment(target, SHIPPED_KERNELS / target)
        command = [sys.executable, "-c", "from solver.runner.warmup import compile_all; compile_all()"]
        subprocess.run(command, env=environment, cwd=Path(__file__).parent, check=True)
        if not any((SHIPPED_KERNELS / target).rglob("*.nbc")):
            sys.exit(f"No kernels for {target} were written to {SHIPPED_KERNELS}.")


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
    targets = supported_targets(host_features())
    if target := next((name for name in targets if (SHIPPED_KERNELS / name).is_dir()), None):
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
