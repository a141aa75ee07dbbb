#!/usr/bin/env python3
"""Installs, upgrades or removes the irisedge agent on a Debian or Raspberry Pi OS kiosk.

Run it again to upgrade, or to change a setting. What is not given stays as it is.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

if sys.version_info < (3, 11) or sys.maxsize < 2**32:
    sys.exit("install.py: needs a 64-bit system with Python 3.11 or later, such as Debian 12")

from kiosk_installer import configuration, releases, service
from kiosk_installer.host import Host, InstallError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--broker", metavar="URL", help="mqtts://HOST[:PORT]")
    add("--source", help="the camera, best as /dev/v4l/by-id/...; a stream; or a folder to follow")
    add("--device-id", metavar="ID", help="this kiosk's name")
    add("--group", help="the group whose models it follows")
    add("--username", help="at the broker; by default the device id")
    add("--password-file", type=Path, metavar="FILE", help="from `irisedge fleet credentials`")
    add("--tls-ca", type=Path, metavar="FILE", help="certificates to verify the broker with")
    add("--tls-cert", type=Path, metavar="FILE", help="a client certificate")
    add("--tls-key", type=Path, metavar="FILE", help="its private key")
    add("--trusted-key", type=Path, metavar="FILE", action="append", help="repeat it to give the whole list")
    add("--model", help="a file, or `starter`, to use until a model is pushed")
    add("--config", type=Path, metavar="FILE", help="settings to start from, in place of the installed ones")
    add("--uninstall", action="store_true", help="remove the program; keep its settings and state")
    add("--root", type=Path, default=Path("/"), metavar="DIR", help="try it out under this folder")
    return parser.parse_args()


def install(host: Host, options: argparse.Namespace) -> str:
    """Nothing that the running agent uses is touched until the new program has accepted the new settings."""
    files = configuration.gather(host, options)
    previous, release = releases.current(host), releases.build(host)
    configuration.check(files, release)

    group = service.create_user(host)
    changed = configuration.write(host, files, group)
    changed |= service.write_unit(host, configuration.secrets_among(files))
    changed |= releases.switch(host, release)
    changed |= bool(releases.others(host))  # an earlier run was cut short, perhaps before its restart
    try:
        service.start(host, restart=changed)
    except InstallError as error:
        if not previous or previous == release:
            raise
        releases.switch(host, previous)
        service.start(host, restart=True)
        raise InstallError(f"{error}; the previous version runs again") from None
    releases.prune(host)
    return "installed" if changed else "up to date"


def uninstall(host: Host) -> str:
    service.remove(host)
    host.command.unlink(missing_ok=True)
    if host.program.exists():
        shutil.rmtree(host.program)
    return f"removed; {host.settings}, {host.state} and the user are kept"


def main() -> None:
    options = parse_arguments()
    host = Host(options.root.resolve())
    os.umask(0o022)  # the agent's user must be able to read the program
    try:
        if host.root == Path("/") and os.geteuid():
            raise InstallError("run it as root, with sudo")
        print("irisedge is", uninstall(host) if options.uninstall else install(host, options))
    except InstallError as error:
        sys.exit(f"install.py: {error}")
    except OSError as error:
        sys.exit(f"install.py: {error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
