"""The agent's user and its systemd unit."""

from collections.abc import Mapping
from pathlib import Path

from kiosk_installer.host import CHECKOUT, Host, put, run

UNIT = "irisedge.service"
IN_THE_UNIT = {"password_file": "password"}


def create_user(host: Host) -> int:
    """Returns the id of its group."""
    definition = host.root / "etc/sysusers.d/irisedge.conf"
    put(definition, (CHECKOUT / "systemd/irisedge.sysusers").read_bytes())
    run("systemd-sysusers", f"--root={host.root}", definition, failure="could not create the user irisedge")
    groups = (line.split(":") for line in (host.root / "etc/group").read_text().splitlines())
    return next(int(fields[2]) for fields in groups if fields[0] == "irisedge")


def write_unit(host: Host, secrets: Mapping[str, str]) -> bool:
    """A missing credential stops a unit, so a drop-in lists them for a kiosk with other than a password."""
    changed = put(host.unit, (CHECKOUT / "systemd" / UNIT).read_bytes())
    if secrets == IN_THE_UNIT:
        return _remove_drop_in(host) or changed
    lines = [
        "# Written by install.py.",
        "[Service]",
        "LoadCredential=",
        "Environment=IRISEDGE_PASSWORD_FILE=",
    ]
    for key, name in secrets.items():
        lines.append(f"LoadCredential={key}:{Path('/etc/irisedge', name)}")
        lines.append(f"Environment=IRISEDGE_{key.upper()}=%d/{key}")
    return put(_drop_in(host), "".join(f"{line}\n" for line in lines).encode()) or changed


def start(host: Host, restart: bool) -> None:
    """Returns once the agent has said that it is ready."""
    _systemctl(f"--root={host.root}", "enable", UNIT)
    if host.runs_systemd:
        _systemctl("daemon-reload")
        _systemctl("restart" if restart else "start", UNIT)


def remove(host: Host) -> None:
    if not host.unit.exists():
        return
    if host.runs_systemd:
        _systemctl("stop", UNIT)
    _systemctl(f"--root={host.root}", "disable", UNIT)
    _remove_drop_in(host)
    host.unit.unlink()
    if host.runs_systemd:
        _systemctl("daemon-reload")


def _drop_in(host: Host) -> Path:
    return host.unit.with_name(f"{UNIT}.d") / "credentials.conf"


def _remove_drop_in(host: Host) -> bool:
    existed = _drop_in(host).exists()
    _drop_in(host).unlink(missing_ok=True)
    return existed


def _systemctl(*arguments: str) -> None:
    failure = f"`systemctl {' '.join(arguments)}` failed; see `journalctl -u irisedge`"
    run("systemctl", "--quiet", *arguments, failure=failure)
