"""The one exception for files that cannot be used."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A file is missing, damaged or ambiguous. The message is one line that names the file and the cause."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's refusal into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
