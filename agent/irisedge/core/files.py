"""Bounded reads, atomic writes, and a lock on a folder."""

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import MEGABYTE


def is_present(path: Path) -> bool:
    """`Path.exists` also says no if it may not look, or the disk fails. Stored state would then seem new."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def read_limited(path: Path, limit: int) -> bytes:
    try:
        size = path.stat().st_size
        if size > limit:
            raise IrisEdgeError(f"{path}: {size:,} bytes is over the limit of {limit / MEGABYTE:g} MB")
        if not path.is_file():
            raise IrisEdgeError(f"{path}: not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise IrisEdgeError(f"{path}: {error.strerror}") from error


def write_atomically(path: Path, data: bytes, mode: int = 0o644) -> None:
    """A crash can leave a hidden `.*.tmp` file beside `path`, but never half of `path`."""
    scratch = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        scratch.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def lock_folder(folder: Path, wait: bool = True) -> Iterator[None]:
    """Unless it waits, raises `BlockingIOError` if another holds the lock. A process's death frees it."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(handle)
