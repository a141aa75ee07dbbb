#!/usr/bin/env python3.14
"""Installs, upgrades or removes the irisedge agent on a Debian or Raspberry Pi OS kiosk.

Run it again to upgrade, or to change a setting. What is not given stays as it is.
"""

import argparse
import os
import shutil
import signal
import sys
import zipfile
from pathlib import Path

if sys.version_info < (3, 14) or sys.maxsize < 2**32:
    sys.exit("install: needs a 64-bit Python 3.14; run it with python3.14")

from kiosk_installer import checks, configuration, folder_access, releases, service
from kiosk_installer.changes import Changes
from kiosk_installer.host import Host, InstallError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("kiosk_file", nargs="?", type=Path, help="this kiosk's file from `irisedge fleet enrol`")
    add("--broker", metavar="URL", help="mqtts://HOST[:PORT]")
    add("--source", help="the camera, best as /dev/v4l/by-id/...; a stream; or a folder to follow")
    add("--device-id", metavar="ID", help="this kiosk's name")
    add("--group", help="the group whose models it follows")
    add("--username", help="at the broker; by default the device id")
    add("--password-file", metavar="FILE", help="from `irisedge fleet credentials`")
    add("--tls-ca", metavar="FILE", help="certificates to verify the broker with")
    add("--tls-cert", metavar="FILE", help="a client certificate")
    add("--tls-key", metavar="FILE", help="its private key")
    add("--trusted-key", metavar="FILE", action="append", help="repeat it to give the whole list")
    add("--model", help="a file, or `starter`, to use until a model is pushed")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="any other setting; KEY= removes it")
    add("--config", type=Path, metavar="FILE", help="settings to start from, in place of the installed ones")
    add("--force", action="store_true", help="install although the source or the broker fails its check")
    add("--uninstall", action="store_true", help="remove the program; keep its settings and state")
    add("--root", type=Path, default=Path("/"), metavar="DIR", help="try it out under this folder")
    return parser.parse_args()


def install(host: Host, options: argparse.Namespace) -> str:
    """The running agent is left alone until the new program and settings have passed their checks."""
    installed = configuration.read_installed(host)
    wanted = configuration.gather(host, installed, options)
    checks.check_python(host, releases.PYTHON)
    release = releases.build(host)
    checks.check_settings(wanted, release)
    user = service.create_user(host)

    changes, was_installed, restarted = Changes(), host.unit.exists(), False
    try:
        configuration.write(host, wanted, user.group_id, changes)
        service.write_unit(host, wanted, changes)
        if wanted.folder_to_delete_from:
            folder_access.allow_deleting(wanted.folder_to_delete_from, user.id, changes)
        releases.switch(host, release, changes)
        service.reload(host)
        if changes and host.runs_systemd:
            checks.check_as_service(host, installed, wanted, options.force)
        # Another release means that an earlier run was cut short, perhaps before its restart.
        restarted = bool(changes or releases.others(host))
        service.start(host, restart=restarted)
    except (InstallError, OSError, KeyboardInterrupt) as error:
        if not was_installed:
            service.remove(host)
        changes.undo()
        service.reload(host)
        if was_installed and restarted:
            service.start(host, restart=True)
        outcome = "the previous version and settings are kept" if was_installed else "nothing was installed"
        raise InstallError(f"{describe(error)}; {outcome}") from None
    releases.prune(host)
    return "installed" if restarted else "up to date"


def uninstall(host: Host) -> str:
    service.remove(host)
    host.command.unlink(missing_ok=True)
    if host.program.exists():
        shutil.rmtree(host.program)
    return f"removed; {host.settings}, {host.state} and the user are kept"


def describe(error: BaseException) -> str:
    if isinstance(error, zipfile.BadZipFile):
        return f"the bundle is damaged ({error}); copy it again"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return str(error) or "interrupted"


def main() -> None:
    options = parse_arguments()
    host = Host(options.root.resolve())
    os.umask(0o022)  # the agent's user must be able to read the program
    for name in [name for name in os.environ if name.upper().startswith("IRISEDGE_")]:
        del os.environ[name]  # the service has none of this shell's settings, so the checks must not either
    for ending in (signal.SIGHUP, signal.SIGTERM):  # a dropped SSH session undoes the changes, as Ctrl-C does
        signal.signal(ending, signal.default_int_handler)
    try:
        if host.root == Path("/") and os.geteuid():
            raise InstallError("run it as root, with sudo")
        print("irisedge is", uninstall(host) if options.uninstall else install(host, options))
    except (InstallError, OSError, zipfile.BadZipFile, KeyboardInterrupt) as error:
        sys.exit(f"install: {describe(error)}")


if __name__ == "__main__":
    main()
