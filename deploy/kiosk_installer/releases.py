"""A virtual environment for each version, and a link to the one in use."""

import hashlib
import json
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from kiosk_installer.changes import Changes
from kiosk_installer.host import CHECKOUT, IS_BUNDLE, Host, InstallError, run, shipped

SOURCES = ("pyproject.toml", "constraints.txt", "agent/**/*", "training/**/*", "deploy/irisedge_deploy/**/*")
# `metrics_port` may be set at any time, so its library is always there.
EXTRAS = "[metrics]"
# Environments link to the interpreter itself, since the way to it may lead through a hidden home folder.
PYTHON = Path(sys.executable).resolve()
WHEEL_LIST = "wheels.json"  # in the bundle: for each platform, its wheels' names and hashes
PIP_INSTALL = ("install", "--quiet", "--no-cache-dir", "--disable-pip-version-check")
PIP_FAILED = "pip failed; whatever was installed before is untouched"


def platform_name(machine: str, python: str) -> str:
    return f"Python {python} on {machine}"


def build(host: Host) -> Path:
    """Returns the environment of this version, which is made unless it is there already."""
    wheels = _bundled_wheels() if IS_BUNDLE else None
    release = host.program / "releases" / _fingerprint(wheels or _source_hashes())
    complete = release / "complete"
    if not complete.exists():
        if wheels:
            _install_wheels(release, list(wheels))
        else:
            _install_checkout(release)
        run("sync", "--file-system", release, failure=f"could not write {release} to the disk")
        complete.touch()
    return release


def switch(host: Host, release: Path, changes: Changes) -> None:
    changes.link(host.command, host.program / "current/bin/irisedge")
    changes.link(host.program / "current", release.relative_to(host.program))


def others(host: Host) -> list[Path]:
    """The environments that are not in use."""
    current = (host.program / "current").resolve()
    return [path for path in (host.program / "releases").iterdir() if path.resolve() != current]


def prune(host: Host) -> None:
    for release in others(host):
        (release / "complete").unlink(missing_ok=True)
        shutil.rmtree(release)


def _install_checkout(release: Path) -> None:
    venv = (PYTHON, "-m", "venv", "--clear", release)
    run(*venv, failure="could not make a virtual environment; this Python may lack its venv package")
    pins = ("--only-binary=:all:", "--constraint", CHECKOUT / "constraints.txt")
    run(release / "bin/python", "-m", "pip", *PIP_INSTALL, *pins, f"{CHECKOUT}{EXTRAS}", failure=PIP_FAILED)


def _install_wheels(release: Path, names: list[str]) -> None:
    """pip runs from its own wheel, so the host needs nothing beyond Python."""
    venv = (PYTHON, "-m", "venv", "--clear", "--without-pip", release)
    run(*venv, failure="could not make a virtual environment")
    with tempfile.TemporaryDirectory(dir=release) as folder:  # /tmp may be a small RAM disk
        for name in names:
            Path(folder, name).write_bytes(shipped(f"wheels/{name}").read_bytes())
        [pip] = Path(folder).glob("pip-*.whl")
        wheels = sorted(set(Path(folder).iterdir()) - {pip})
        offline = ("--no-index", "--no-deps")
        run(release / "bin/python", pip / "pip", *PIP_INSTALL, *offline, *wheels, failure=PIP_FAILED)


def _bundled_wheels() -> dict[str, str]:
    by_platform: dict[str, dict[str, str]] = json.loads(shipped(WHEEL_LIST).read_bytes())
    here = platform_name(platform.machine(), _python_version())
    if here not in by_platform:
        raise InstallError(
            f"this host has {here}, and the bundle is for {', '.join(by_platform)}; "
            "run it with that Python, or build another with deploy/bundle.py's --python and --machine"
        )
    return by_platform[here]


def _source_hashes() -> dict[str, str]:
    return {
        str(path.relative_to(CHECKOUT)): hashlib.sha256(path.read_bytes()).hexdigest()
        for pattern in SOURCES
        for path in CHECKOUT.glob(pattern)
        if path.is_file() and "__pycache__" not in path.parts
    }


def _fingerprint(hashes: dict[str, str]) -> str:
    """An environment does not survive a change of Python's place or minor version, so those count too."""
    identity = json.dumps([str(PYTHON), _python_version(), hashes], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def _python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"
