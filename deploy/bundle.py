#!/usr/bin/env python3.14
"""Builds one archive that installs a kiosk with no checkout and no network.

It is a Python zip application: the installer, the unit, and every wheel for each kind of kiosk.
"""

import argparse
import hashlib
import itertools
import json
import sys
import tempfile
import zipfile
from pathlib import Path

from kiosk_installer.host import CHECKOUT, InstallError, run
from kiosk_installer.releases import EXTRAS, WHEEL_LIST, platform_name

MACHINES = ("x86_64", "aarch64")
PYTHONS = (CHECKOUT / ".python-version").read_text().split()
GLIBC_MINORS = range(17, 37)  # manylinux2014 to Debian 12; pip accepts only the tags that it is given
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def download_wheels(agent: Path, machine: str, python: str, folder: Path) -> list[Path]:
    """The agent's wheel, its dependencies at the tested versions, and pip."""
    tags = [f"manylinux2014_{machine}", *(f"manylinux_2_{minor}_{machine}" for minor in GLIBC_MINORS)]
    target = ("--python-version", python, *(f"--platform={tag}" for tag in tags), "--only-binary=:all:")
    wanted = ("--constraint", CHECKOUT / "constraints.txt", f"{agent}{EXTRAS}", "pip")
    failure = f"could not download the wheels for {platform_name(machine, python)}"
    run(*PIP, "download", "--dest", folder, *target, *wanted, failure=failure)
    return sorted(folder.iterdir())


def write_bundle(out: Path, wheels_by_platform: dict[str, list[Path]]) -> None:
    """A wheel that several platforms share is stored once."""
    wheels = {wheel.name: wheel for wheel in itertools.chain(*wheels_by_platform.values())}
    hashes = {name: hashlib.sha256(wheel.read_bytes()).hexdigest() for name, wheel in wheels.items()}
    listing = {key: {one.name: hashes[one.name] for one in its} for key, its in wheels_by_platform.items()}
    members = {
        "__main__.py": CHECKOUT / "deploy/install.py",
        "LICENSE": CHECKOUT / "LICENSE",
        **{f"kiosk_installer/{path.name}": path for path in CHECKOUT.glob("deploy/kiosk_installer/*.py")},
        **{f"systemd/{path.name}": path for path in CHECKOUT.glob("systemd/*")},
        **{f"wheels/{name}": wheel for name, wheel in wheels.items()},
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    unfinished = out.with_name(f".{out.name}.new")
    with zipfile.ZipFile(unfinished, "w", strict_timestamps=False) as archive:
        archive.writestr(WHEEL_LIST, json.dumps(listing, indent=1))
        for name, path in sorted(members.items()):
            archive.write(path, name)
    unfinished.replace(out)


def build(out: Path, machines: list[str], pythons: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT, failure="could not build the wheel")
        [agent] = Path(scratch).iterdir()
        wheels = {
            platform_name(machine, python): download_wheels(
                agent, machine, python, Path(scratch, machine, python)
            )
            for machine, python in itertools.product(machines, pythons)
        }
        write_bundle(out, wheels)
    print(f"wrote {out}, {out.stat().st_size / 1e6:.0f} MB, for {', '.join(wheels)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("dist/irisedge.pyz"), help="the archive to write")
    parser.add_argument("--machine", nargs="+", choices=MACHINES, default=MACHINES, help="as `uname -m` says")
    parser.add_argument("--python", nargs="+", default=PYTHONS, help="the kiosks' versions of Python")
    options = parser.parse_args()
    try:
        build(options.out, options.machine, options.python)
    except (InstallError, OSError) as error:
        sys.exit(f"bundle: {error}")


if __name__ == "__main__":
    main()
