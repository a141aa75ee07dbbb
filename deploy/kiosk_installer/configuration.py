"""The files of /etc/irisedge. Paths in config.toml are relative, so they can be checked before they go in."""

import argparse
import json
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kiosk_installer.changes import Changes
from kiosk_installer.host import Host, InstallError
from kiosk_installer.kiosk_file import read_kiosk_file

CONFIG = "config.toml"
FIRST_CONFIG = b"# See docs/settings.md. After a change, run: systemctl restart irisedge\n"
FLAGS = ("broker", "source", "device_id", "group", "username", "model", "trusted_key")
COPIED = {"password_file": "password", "tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
SECRETS = ("password_file", "tls_key")  # for root alone; systemd hands them to the agent


@dataclass(frozen=True)
class Configuration:
    """The content of each file that is, or is to be, in `folder`."""

    folder: Path
    files: dict[str, bytes]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Empty if config.toml does not parse, which `--config` must be able to mend."""
        try:
            return _parse(self.files.get(CONFIG, b"").decode("utf-8-sig"))
        except ValueError:
            return {}

    @property
    def secret_files(self) -> dict[str, str]:
        """The file of each secret setting that is in use."""
        return {key: self.settings[key] for key in SECRETS if key in self.settings}

    @property
    def source_path(self) -> Path | None:
        """The source, if it is a device, a folder or a file."""
        source = str(self.settings.get("source", "")).strip()
        return self.folder / source if _is_path(source) else None

    @property
    def folder_to_delete_from(self) -> Path | None:
        path = self.source_path
        return path.resolve() if path and _is_true(self.settings.get("delete_after")) else None

    def value_of(self, key: str) -> object:
        """A setting, or the content of the file here that it names."""
        value = self.settings.get(key)
        return self.files.get(str(value), value)


def read_installed(host: Host) -> Configuration:
    paths = filter(Path.is_file, host.settings.rglob("*"))
    files = {str(path.relative_to(host.settings)): path.read_bytes() for path in paths}
    return Configuration(host.settings, files)


def gather(host: Host, installed: Configuration, options: argparse.Namespace) -> Configuration:
    """What is installed, with what has been given laid over it."""
    config = options.config.read_bytes() if options.config else installed.files.get(CONFIG, FIRST_CONFIG)
    try:
        text = config.decode("utf-8-sig")
        present = _parse(text)
    except ValueError as error:
        raise InstallError(
            f"{options.config or host.settings / CONFIG}: not TOML in UTF-8: {error}"
        ) from None

    files, given = dict(installed.files), _given(options)
    _copy_files(given, files)
    settings = {key: value for key, value in (present | given).items() if value is not None}
    for key in ("broker", "source"):
        if key not in settings:
            raise InstallError(f"a first install needs --{key}")
    has_own_username = present.get("username") not in (None, present.get("device_id"))
    if "password_file" in settings and "device_id" in settings and not has_own_username:
        given.setdefault("username", settings["device_id"])
    given["state_dir"] = str(host.state)  # so that `irisedge doctor` looks where the unit does
    for key, value in given.items():
        if present.get(key) != value:
            text = _with_setting(text, key, value)
    return Configuration(host.settings, files | {CONFIG: text.encode()})


def write(host: Host, configuration: Configuration, group_id: int, changes: Changes) -> None:
    """Only root may read a secret. Only the agent's group may read the rest, as a URL can hold a password."""
    secrets = {*(COPIED[key] for key in SECRETS), *configuration.secret_files.values()}
    for name in sorted(configuration.files, key=lambda name: name == CONFIG):
        mode = 0o600 if name in secrets else 0o640
        changes.write(host.settings / name, configuration.files[name], mode, group_id)


def _given(options: argparse.Namespace) -> dict[str, Any]:
    """Flags override the kiosk's file. None removes a setting."""
    given = read_kiosk_file(options.kiosk_file) if options.kiosk_file else {}
    given |= dict(map(_parse_assignment, options.set))
    given |= {key: value for key in (*FLAGS, *COPIED) if (value := getattr(options, key)) is not None}
    if source := given.get("source"):
        given["source"], is_folder = _resolve_source(str(source))
        given.setdefault("watch", is_folder or None)
    return given


def _resolve_source(source: str) -> tuple[str, bool]:
    """The source as the service needs it, and whether it is a folder to follow."""
    path = Path(source)
    if not _is_path(source):
        return source, False
    if path.exists():
        return str(path.absolute()), path.is_dir()
    if not path.is_absolute():
        raise InstallError(
            f"source {source}: not found; name a folder that is mounted later by its full path"
        )
    return source, not path.is_relative_to("/dev")


def _copy_files(given: dict[str, Any], files: dict[str, bytes]) -> None:
    """Moves each given file, a path or its content, into `files`, and leaves its new name in `given`."""

    def copy(file: str | bytes, name: str) -> str:
        files[name] = file if isinstance(file, bytes) else Path(str(file)).read_bytes()
        return name

    for key, name in COPIED.items():
        if given.get(key):
            given[key] = copy(given[key], name)
    if given.get("model") not in (None, "starter"):
        given["model"] = copy(given["model"], "model.onnx")
    if keys := given.get("trusted_key"):
        numbered = enumerate(keys if isinstance(keys, list) else [keys], 1)
        given["trusted_key"] = [copy(key, f"trusted-{number}.pub") for number, key in numbered]


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    """KEY=VALUE. A number or a truth value is written as one, and anything else as text."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (equals and re.fullmatch(r"[\w-]+", key, re.ASCII)):
        raise InstallError(f"--set {assignment!r}: expected KEY=VALUE, such as metrics_port=9464")
    if _spelled_plainly(key) == "password":
        raise InstallError("--set password: `ps` shows flags; use --password-file")
    is_literal = re.fullmatch(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?", text)
    return _spelled_plainly(key), json.loads(text) if is_literal else text or None


def _with_setting(text: str, key: str, value: object) -> str:
    """Changes one line, and leaves the user's other lines and comments."""
    line = "" if value is None else f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
    spelling = re.escape(key).replace("_", "[-_]")
    written = re.compile(rf"^[ \t]*{spelling}[ \t]*=[ \t]*(\[[^\]]*\])?.*\n?", re.MULTILINE | re.IGNORECASE)
    return written.sub(lambda _: line, text) if written.search(text) else f"{text.rstrip()}\n{line}"


def _parse(text: str) -> dict[str, Any]:
    return {_spelled_plainly(key): value for key, value in tomllib.loads(text).items()}


def _spelled_plainly(key: str) -> str:
    return key.lower().replace("-", "_")


def _is_path(source: str) -> bool:
    return not (source in ("", "simulator") or source.isdecimal() or "://" in source)


def _is_true(value: object) -> bool:
    """In any spelling that the agent takes."""
    return str(value).strip().lower() in ("true", "t", "yes", "y", "on", "1")
