"""Where things go on a kiosk, and how they are put there."""

import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


class InstallError(Exception):
    pass


class Host:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.program = root / "opt/irisedge"
        self.command = root / "usr/local/bin/irisedge"
        self.settings = root / "etc/irisedge"
        self.state = root / "var/lib/irisedge"
        self.unit = root / "etc/systemd/system/irisedge.service"
        self.runs_systemd = (root / "run/systemd/system").is_dir()


def run(*command: str | Path, failure: str) -> None:
    if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
        raise InstallError(failure)


def put(path: Path, content: bytes, mode: int = 0o644, group: int = 0) -> bool:
    """Whole or not at all. True if the content has changed."""
    changed = not path.exists() or path.read_bytes() != content
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.new")
    target = scratch if changed else path
    if changed:
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    if os.geteuid() == 0:
        os.chown(target, 0, group)
    target.chmod(mode)
    target.replace(path)
    return changed


def link(path: Path, target: Path) -> bool:
    if path.is_symlink() and path.readlink() == target:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.new")
    scratch.unlink(missing_ok=True)
    scratch.symlink_to(target)
    scratch.replace(path)
    return True
