"""Replaces files so that a reader, a kill or a full disk meets all the old ones or all the new ones."""

import errno
import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from io_schema.errors import InputError, writing

# Why a file that can be written cannot be replaced: it is a mount point, or another's in a shared folder.
_NOT_REPLACEABLE = (errno.EBUSY, errno.EXDEV, errno.EPERM, errno.EACCES)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Writes every file aside before it replaces the first. A symbolic link is written through.

    The last file vouches for the others, so it is withdrawn if they could only be replaced in part.
    """
    partials = {path: _target(path).with_name(f".solver-{secrets.token_hex(8)}.partial") for path in contents}
    try:
        for path, partial in partials.items():
            with writing(path):
                _stage(partial, path, contents[path])
        try:
            for path, partial in partials.items():
                with writing(path):
                    _commit(partial, path, contents[path])
        except InputError:
            if len(contents) > 1:
                _withdraw([*contents][-1])
            raise
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _stage(partial: Path, path: Path, data: bytes) -> None:
    """Leaves no partial file where the only way is to write in place: to a device, or in a closed folder."""
    if not path.exists():
        partial.write_bytes(data)
    elif path.is_file() and os.access(partial.parent, os.W_OK):
        partial.write_bytes(data)
        with suppress(OSError):  # some file systems have no modes
            shutil.copymode(path, partial)


def _commit(partial: Path, path: Path, data: bytes) -> None:
    if partial.exists():
        try:
            partial.replace(_target(path))
            return
        except OSError as error:
            if error.errno not in _NOT_REPLACEABLE:
                raise
    path.write_bytes(data)


def _withdraw(path: Path) -> None:
    with suppress(OSError):
        if path.is_file():
            os.truncate(path, 0)  # all that can be done to a mount point
            _target(path).unlink()
