"""Compiles the kernels in a process of their own, so that the compiler's memory does not stay with the run."""

import logging
import os
import subprocess
import sys
from importlib import import_module
from threading import Thread


def ensure_compiled() -> None:
    from solver.sweep.kernels import cache

    if cache.is_compiled():
        return
    cache.discard_damaged()
    folder = cache.cache_folder()
    logging.getLogger("solver").warning("Compiling the kernels into %s. This takes up to a minute, once.", folder)
    environment = os.environ | {"SOLVER_CACHE_DIR": str(folder.parent), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", __name__]
    # If the child fails, the first use compiles in this process, and shows the fault there.
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, start_new_session=True) as child:
        child.wait()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the parent never writes, so this returns when it ends
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_exit_with_parent, daemon=True).start()
    import_module("solver.runner.warmup").compile_all()
