"""Where the compiled kernels are cached, and how to compile them ahead of time."""

import atexit
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from solver.arrays import Floats

_KERNEL_MARK = b"from solver.compiled"


@cache
def cache_folder() -> Path:
    """A writable folder named after all kernel sources: numba alone misses an edit to a kernel in another file."""
    digest = hashlib.sha256()
    package = Path(__file__).parent
    for path in sorted(package.glob("*/*.py")):
        source = path.read_bytes()
        if path.parent.name == "compiled" or _KERNEL_MARK in source:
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


def compile_all() -> None:
    """Fills the cache by localizing in a bare room, whose two-fold symmetry calls on every stage."""
    from solver import BeamPattern, Camera, Localizer, Scan

    rng = np.random.default_rng(0)
    half_size_m = np.array([3.0, 2.0, 1.2])

    def walls(count: int) -> Floats:
        directions = rng.normal(size=(count, 3))
        points: Floats = directions / np.abs(directions / half_size_m).max(axis=1, keepdims=True)
        return points

    stripes = np.broadcast_to((np.arange(320) // 20 % 2 * 200).astype(np.uint8)[None, :, None], (200, 320, 3))
    camera = Camera(np.array([[160.0, 0, 160], [0, 160, 100], [0, 0, 1]]), np.eye(4), lambda: stripes)
    sweep = walls(600) + rng.normal(0, 0.02, (600, 3))
    scan = Scan(sweep, np.eye(4), np.array([0.0, 0, -1]), BeamPattern(16, 90, -45, 45, 0.1, 50), camera)
    localizer = Localizer(walls(40_000))
    localizer.locate(scan)
    localizer.locate(1.5 * walls(60_000))  # dense, and of another room: the search starts coarse and widens
    _receipt().touch()
