"""Standard output and error that may be closed, or on a full disk. That must not cost a run its results."""

import io
import os
import sys
from typing import Any

import click


class OutputError(click.ClickException):
    """What a command printed was lost."""


class _Stream(io.FileIO):
    """After its first fault it discards all, so that the interpreter's last flush has nothing to complain of."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            _discard(self.fileno())
            if self.fileno() == 2:  # there is nowhere left to say so
                return len(data)
            if isinstance(error, BrokenPipeError):  # as under `| head`, which click ends quietly
                raise
            raise OutputError(f"standard output cannot be written: {error.strerror}") from error


def guard_streams() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if (old := getattr(sys, name)) is None:
            _discard(number)  # or else the next file to be opened would take its number
        if number and old is getattr(sys, f"__{name}__"):
            buffer = io.BufferedWriter(_Stream(number, "w", closefd=False))
            encoding, errors = (old.encoding, old.errors) if old else ("utf-8", "backslashreplace")
            setattr(sys, name, io.TextIOWrapper(buffer, encoding, errors, line_buffering=True))


def _discard(number: int) -> None:
    if (null := os.open(os.devnull, os.O_RDWR)) != number:
        os.dup2(null, number)
        os.close(null)
    os.set_inheritable(number, True)
