"""Where the compiled kernels are cached."""

import atexit
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

_KERNEL_MARK = b"from solver.sweep.kernels"


@cache
def cache_folder() -> Path:
    """A writable folder named after all kernel sources: numba alone misses an edit to a kernel in another file."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for path in sorted(package.glob("*/*.py")):
        source = path.read_bytes()
        if path.parent.name == "kernels" or _KERNEL_MARK in source:
            digest.update(source)
    try:
        user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        root = Path(os.environ.get("SOLVER_CACHE_DIR") or Path(user_cache, "solver")).expanduser()
        folder = root / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # no home, or a read-only one
        folder = Path(tempfile.mkdtemp(prefix="solver-kernels-"), digest.hexdigest()[:16])
        folder.mkdir()
        atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
    return folder


def _receipt() -> Path:
    """numba keeps separate code for each installation, Python and CPU."""
    target = (str(Path(__file__).parent), sys.version, os.environ.get("NUMBA_CPU_NAME"), platform.machine())
    return cache_folder() / f"compiled-{hashlib.sha256(repr(target).encode()).hexdigest()[:16]}"


def is_compiled() -> bool:
    return _receipt().exists()


def mark_compiled() -> None:
    _receipt().touch()
