"""Where the installer's own files are, and where things go on a kiosk."""

import subprocess
import zipfile
from importlib.resources.abc import Traversable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUNDLE = Path(__file__).resolve().parents[1]
IS_BUNDLE = BUNDLE.is_file()


class InstallError(Exception):
    """Something that the user can put right, said in one line."""


class Host:
    """The paths of an installation under `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.program = root / "opt/irisedge"
        self.command = root / "usr/local/bin/irisedge"
        self.settings = root / "etc/irisedge"
        self.state = root / "var/lib/irisedge"
        self.unit = root / "etc/systemd/system/irisedge.service"
        self.runs_systemd = (root / "run/systemd/system").is_dir()


def shipped(name: str) -> Traversable:
    """A file that comes with the installer, in the bundle or in the checkout."""
    return zipfile.Path(BUNDLE, name) if IS_BUNDLE else CHECKOUT / name


def run(*command: str | Path, failure: str) -> None:
    if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
        raise InstallError(failure)
