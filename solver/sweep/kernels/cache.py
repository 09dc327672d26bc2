"""Where the compiled kernels are cached, and whether that cache is whole."""

import atexit
import hashlib
import json
import os
import shutil
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite.binding
import numba
from numba.core.codegen import get_host_cpu_features

_KERNEL_MARK = b"from solver.sweep.kernels"
_RECEIPT = "compiled.json"  # the checksum of each file, as of the moment when every kernel was compiled
# What changes the machine code. numba's own key holds only the first three.
_NUMBA_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")


@cache
def cache_folder() -> Path:
    """A writable folder for this build of the kernels alone. It is made by the first call."""
    name = _build_name()
    try:
        user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        folder = Path(os.environ.get("SOLVER_CACHE_DIR") or Path(user_cache, "solver")).expanduser() / name
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # no home, or a read-only one
        folder = Path(tempfile.mkdtemp(prefix="solver-kernels-"), name)
        folder.mkdir()
        atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
    return folder


def _build_name() -> str:
    """A hash of all that the code depends on. numba alone misses an edit to a kernel in another file."""
    package = Path(__file__).parents[1]
    settings = {name: getattr(numba.config, name) for name in _NUMBA_SETTINGS}
    if settings["CPU_NAME"] is None or settings["CPU_FEATURES"] is None:
        settings["host"] = llvmlite.binding.get_host_cpu_name(), get_host_cpu_features()
    versions = sys.version, numba.__version__, llvmlite.__version__, llvmlite.binding.get_process_triple()
    digest = hashlib.sha256(repr((str(package), versions, settings)).encode())
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "kernels" or _KERNEL_MARK in source:
            digest.update(source)
    return digest.hexdigest()[:16]


def mark_compiled() -> None:
    with suppress(OSError):  # a full disk costs time at the next start, and nothing else
        (cache_folder() / _RECEIPT).write_text(json.dumps(_checksums()))


def is_compiled() -> bool:
    receipt = _read_receipt()
    return bool(receipt) and receipt.items() <= _checksums().items()


def discard_damaged() -> None:
    """Removes machine code that has changed, since it might load and then crash. An index may rightly have grown."""
    for name, _ in _read_receipt().items() - _checksums().items():
        if name.endswith(".nbc"):
            (cache_folder() / name).unlink(missing_ok=True)


def _read_receipt() -> dict[str, int]:
    try:
        return dict(json.loads((cache_folder() / _RECEIPT).read_bytes()))
    except (OSError, ValueError):
        return {}


def _checksums() -> dict[str, int]:
    folder, checksums = cache_folder(), {}
    for path in folder.glob("*/*.nb[ci]"):
        with suppress(OSError):
            checksums[str(path.relative_to(folder))] = zlib.crc32(path.read_bytes())
    return checksums
