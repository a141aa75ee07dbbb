"""A virtual environment for each version, and a link to the one in use."""

import hashlib
import shutil
import sys
from pathlib import Path

from kiosk_installer.host import CHECKOUT, Host, link, run

SOURCES = ("pyproject.toml", "constraints.txt", "agent/**/*", "training/**/*", "deploy/irisedge_deploy/**/*")


def current(host: Host) -> Path | None:
    path = host.program / "current"
    return path.resolve() if path.exists() else None


def build(host: Host) -> Path:
    release = host.program / "releases" / _fingerprint()
    complete = release / "complete"
    if not complete.exists():
        venv = (sys.executable, "-m", "venv", "--clear", release)
        run(*venv, failure="could not make a virtual environment; run: apt install python3-venv")
        pip = (release / "bin/python", "-m", "pip", "install", "--quiet", "--no-cache-dir")
        pins = ("--only-binary=:all:", "--constraint", CHECKOUT / "constraints.txt")
        run(*pip, *pins, CHECKOUT, failure="pip failed; whatever was installed before is untouched")
        run("sync", "--file-system", release, failure=f"could not write {release} to the disk")
        complete.touch()
    return release


def switch(host: Host, release: Path) -> bool:
    link(host.command, host.program / "current/bin/irisedge")
    return link(host.program / "current", release.relative_to(host.program))


def others(host: Host) -> list[Path]:
    return [path for path in (host.program / "releases").iterdir() if path.resolve() != current(host)]


def prune(host: Host) -> None:
    for release in others(host):
        (release / "complete").unlink(missing_ok=True)
        shutil.rmtree(release)


def _fingerprint() -> str:
    """An environment does not survive a change of Python's minor version, so that counts too."""
    found = hashlib.sha256(str(sys.version_info[:2]).encode())
    for path in sorted(path for pattern in SOURCES for path in CHECKOUT.glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            found.update(bytes(path.relative_to(CHECKOUT)) + hashlib.sha256(path.read_bytes()).digest())
    return found.hexdigest()[:12]
