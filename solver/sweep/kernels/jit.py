"""The two decorators that compile a function.

Kernels allocate nothing; their callers pass every array in. That lets numba's reference counting be switched off,
which would otherwise cost an atomic operation for each array of a `NamedTuple` at each call.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache

from solver.sweep.kernels.cache import cache_folder

# NaN and infinity keep their meaning, since kernels test for them.
_REORDERING = {"contract", "nsz", "arcp", "reassoc"}
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": _REORDERING, "no_cfunc_wrapper": True}


class _DiskCache:
    """numba's cache of one kernel. It touches the disk only at the first call, and a fault in it is just a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _files(self) -> Any:
        hosts_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            return FunctionCache(self._function)
        finally:
            numba.config.CACHE_DIR = hosts_folder

    @property
    def cache_path(self) -> str:
        return str(self._files.cache_path)

    def load_overload(self, signature: object, context: object) -> Any:
        try:
            # The public method first loads all that numba can compile: a third of the start-up, and not needed to run.
            return self._files._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            self._files.save_overload(signature, compiled)

    def flush(self) -> None:
        with suppress(OSError):
            self._files.flush()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    dispatcher._cache = _DiskCache(function)
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a function that only kernels call, at no cost for the call."""
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))
