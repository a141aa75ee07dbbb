"""The agent's user and its systemd unit."""

import json
from pathlib import Path
from typing import NamedTuple

from kiosk_installer.changes import Changes, write_file
from kiosk_installer.configuration import Configuration
from kiosk_installer.host import Host, run, shipped

UNIT = "irisedge.service"
SECRETS_IN_THE_UNIT = {"password_file": "password"}
CREDENTIALS_DROP_IN, FOLDER_DROP_IN = "credentials.conf", "delete-after.conf"


class User(NamedTuple):
    id: int
    group_id: int


def create_user(host: Host) -> User:
    definition = host.root / "etc/sysusers.d/irisedge.conf"
    write_file(definition, shipped("systemd/irisedge.sysusers").read_bytes())
    run("systemd-sysusers", f"--root={host.root}", definition, failure="could not create the user irisedge")
    users = (line.split(":") for line in (host.root / "etc/passwd").read_text().splitlines())
    return next(User(int(fields[2]), int(fields[3])) for fields in users if fields[0] == "irisedge")


def write_unit(host: Host, configuration: Configuration, changes: Changes) -> None:
    """The unit is the same everywhere. Drop-ins hold what depends on the settings."""
    changes.write(host.unit, shipped(f"systemd/{UNIT}").read_bytes())
    drop_ins = {
        CREDENTIALS_DROP_IN: _credential_lines(configuration.secret_files),
        FOLDER_DROP_IN: _writable_lines(configuration.folder_to_delete_from),
    }
    for name, lines in drop_ins.items():
        if lines:
            text = "\n".join(["# Written by the installer.", "[Service]", *lines, ""])
            changes.write(_drop_in(host, name), text.encode())
        else:
            changes.remove(_drop_in(host, name))


def reload(host: Host) -> None:
    if host.runs_systemd:
        _systemctl("daemon-reload")


def start(host: Host, restart: bool) -> None:
    """Returns once the agent has said that it is ready."""
    _systemctl(f"--root={host.root}", "enable", UNIT)
    if host.runs_systemd:
        _systemctl("restart" if restart else "start", UNIT)


def remove(host: Host) -> None:
    if not host.unit.exists():
        return
    if host.runs_systemd:
        _systemctl("stop", UNIT)
    _systemctl(f"--root={host.root}", "disable", UNIT)
    for name in (CREDENTIALS_DROP_IN, FOLDER_DROP_IN):
        _drop_in(host, name).unlink(missing_ok=True)
    host.unit.unlink()
    reload(host)


def _credential_lines(secret_files: dict[str, str]) -> list[str]:
    """A missing credential stops a unit, so a kiosk with other than a password needs its own list."""
    if secret_files == SECRETS_IN_THE_UNIT:
        return []
    lines = ["LoadCredential=", "Environment=IRISEDGE_PASSWORD_FILE="]
    for key, name in secret_files.items():
        lines.append(f"LoadCredential={key}:{Path('/etc/irisedge', name)}".replace("%", "%%"))
        lines.append(f"Environment=IRISEDGE_{key.upper()}=%d/{key}")
    return lines


def _writable_lines(folder: Path | None) -> list[str]:
    """systemd can only open up a path that exists at the start, so a missing folder's parent stands in."""
    if folder is None:
        return []
    candidates = [folder, *folder.parents[:-1]]
    existing = next((path for path in candidates if path.exists()), candidates[-1])
    return [f"ReadWritePaths={json.dumps(f'-{existing}', ensure_ascii=False)}".replace("%", "%%")]


def _drop_in(host: Host, name: str) -> Path:
    return host.unit.with_name(f"{UNIT}.d") / name


def _systemctl(*arguments: str) -> None:
    failure = f"`systemctl {' '.join(arguments)}` failed; see `journalctl -u irisedge`"
    run("systemctl", "--quiet", *arguments, failure=failure)
