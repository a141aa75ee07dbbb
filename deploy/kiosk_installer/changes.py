"""Changes to the host's files, each atomic, which can be undone together."""

import os
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path


class Changes:
    """True once something has changed."""

    def __init__(self) -> None:
        self._undo_steps: list[Callable[[], object]] = []

    def __bool__(self) -> bool:
        return bool(self._undo_steps)

    def write(self, path: Path, content: bytes, mode: int = 0o644, group: int = 0) -> None:
        if not path.exists() or path.read_bytes() != content:
            self._remember(path)
        write_file(path, content, mode, group)

    def link(self, path: Path, target: Path) -> None:
        if not (path.is_symlink() and path.readlink() == target):
            self._remember(path)
            _replace_link(path, target)

    def remove(self, path: Path) -> None:
        if path.exists():
            self._remember(path)
            path.unlink()

    def on_undo(self, step: Callable[[], object]) -> None:
        self._undo_steps.append(step)

    def undo(self) -> None:
        while self._undo_steps:
            self._undo_steps.pop()()

    def _remember(self, path: Path) -> None:
        if path.is_symlink():
            self.on_undo(partial(_replace_link, path, path.readlink()))
        elif path.exists():
            old = path.stat()
            self.on_undo(partial(write_file, path, path.read_bytes(), stat.S_IMODE(old.st_mode), old.st_gid))
        else:
            self.on_undo(partial(path.unlink, missing_ok=True))


def write_file(path: Path, content: bytes, mode: int = 0o644, group: int = 0) -> None:
    """Whole or not at all, and never readable by more than `mode` allows."""
    scratch = _scratch_beside(path)
    with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.geteuid() == 0:
        os.chown(scratch, 0, group)
    scratch.chmod(mode)
    scratch.replace(path)


def _replace_link(path: Path, target: Path) -> None:
    scratch = _scratch_beside(path)
    scratch.symlink_to(target)
    scratch.replace(path)


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.new")
    scratch.unlink(missing_ok=True)
    return scratch
