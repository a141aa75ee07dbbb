"""The files of /etc/irisedge. Paths in config.toml are relative, so they can be checked before they go in."""

import argparse
import json
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path

from kiosk_installer.host import Host, InstallError, put

Files = dict[str, bytes]
Value = str | bool | list[str]

CONFIG = "config.toml"
FIRST_CONFIG = b"# See docs/settings.md. After a change, run: systemctl restart irisedge\n"
COPIED = {"password_file": "password", "tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
SECRETS = ("password_file", "tls_key")  # for root alone; systemd hands them to the agent
CHECK = """
import sys, pathlib
from irisedge import IrisEdgeError, Predictor, Settings
from irisedge.delivery.credentials import load_credentials
from irisedge.settings import load_settings
from irisedge.updates.keys import read_public_key
try:
    settings = load_settings(Settings, {}, pathlib.Path("config.toml"))
    load_credentials(settings)
    [read_public_key(path) for path in settings.trusted_key]
    settings.model and Predictor.load(settings.model)
except IrisEdgeError as error:
    sys.exit(str(error))
"""


def gather(host: Host, options: argparse.Namespace) -> Files:
    """What is installed, with what has been given laid over it."""
    installed = filter(Path.is_file, host.settings.rglob("*"))
    files = {str(path.relative_to(host.settings)): path.read_bytes() for path in installed}
    origin = options.config or host.settings / CONFIG
    try:
        text = (origin.read_bytes() if options.config else files.get(CONFIG, FIRST_CONFIG)).decode(
            "utf-8-sig"
        )
        present = tomllib.loads(text)
    except ValueError as error:
        raise InstallError(f"{origin}: not TOML in UTF-8: {error}") from None

    given = _given(options, files)
    settings = {**present, **given}
    for key in ("broker", "source"):
        if key not in settings:
            raise InstallError(f"a first install needs --{key}")
    has_own_username = present.get("username") not in (None, present.get("device_id"))
    if "password_file" in settings and "device_id" in settings and not has_own_username:
        given.setdefault("username", settings["device_id"])
    given["state_dir"] = str(host.state)  # so that `irisedge doctor` looks where the unit does
    for key, value in given.items():
        text = _with_setting(text, key, value)
    return {**files, CONFIG: text.encode()}


def secrets_among(files: Files) -> dict[str, str]:
    """The file of each secret setting that is in use."""
    settings = tomllib.loads(files[CONFIG].decode())
    return {key: settings[key] for key in SECRETS if key in settings}


def check(files: Files, release: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            put(Path(folder, name), content, 0o600)
        command = (release / "bin/python", "-P", "-c", CHECK)
        outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if outcome.returncode:
        cause = (
            outcome.stderr.strip().rpartition("\n")[2] or f"irisedge died with status {outcome.returncode}"
        )
        raise InstallError(f"{cause}; nothing was changed")


def write(host: Host, files: Files, group: int) -> bool:
    """The group may read the rest, since a camera's URL can hold a password."""
    secrets = {*(COPIED[key] for key in SECRETS), *secrets_among(files).values()}
    last_config = sorted(files, key=lambda name: name == CONFIG)
    modes = {name: 0o600 if name in secrets else 0o640 for name in last_config}
    return sum(put(host.settings / name, files[name], mode, group) for name, mode in modes.items()) > 0


def _given(options: argparse.Namespace, files: Files) -> dict[str, Value]:
    """Adds the files that the options name to `files`."""
    plain = ("broker", "source", "device_id", "group", "username", "model")
    given: dict[str, Value] = {key: value for key in plain if (value := getattr(options, key)) is not None}

    def copy(path: Path, name: str) -> str:
        files[name] = path.read_bytes()
        return name

    for key, name in COPIED.items():
        if path := getattr(options, key):
            given[key] = copy(path, name)
    if options.model not in (None, "starter"):
        given["model"] = copy(Path(options.model), "model.onnx")
    if options.trusted_key:
        keys = enumerate(options.trusted_key, 1)
        given["trusted_key"] = [copy(path, f"trusted-{number}.pub") for number, path in keys]
    if options.source and Path(options.source).is_dir():
        given |= {"source": str(Path(options.source).absolute()), "watch": True}
    elif options.source:
        given["watch"] = False
    return given


def _with_setting(text: str, key: str, value: Value) -> str:
    """Changes one line, and leaves the user's other lines and comments."""
    if tomllib.loads(text).get(key, False) == value:
        return text
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    spelling = key.replace("_", "[-_]")
    written = re.compile(
        rf"^[ \t]*{spelling}[ \t]*=[ \t]*(\[[^\]]*\])?[^\r\n]*", re.MULTILINE | re.IGNORECASE
    )
    return written.sub(lambda _: line, text) if written.search(text) else f"{text.rstrip()}\n{line}\n"
