"""The two decorators that compile a function.

Kernels allocate nothing; their callers pass every array in. That lets numba's reference counting be switched off,
which would otherwise cost an atomic operation for each array of a `NamedTuple` at each call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from solver.sweep.kernels.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# NaN and infinity keep their meaning, since kernels test for them.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL and is cached on disk."""
    hosts_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = hosts_folder


def inline(function: Function) -> Function:
    """Compiles a function that only kernels call, at no cost for the call."""
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))
