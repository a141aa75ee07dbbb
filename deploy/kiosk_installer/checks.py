"""Checks of a new program and its settings, made by that program."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from kiosk_installer.changes import write_file
from kiosk_installer.configuration import CONFIG, COPIED, Configuration
from kiosk_installer.host import Host, InstallError

LOAD_SETTINGS = """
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
# The settings that can make each of `doctor`'s checks fail. Its other checks are of the broker.
BROKER_SETTINGS = ("broker", "username", "device_id", "prefix", "mqtt_version", "tls_alpn", *COPIED)
SETTINGS_BY_CHECK = {
    "config": ("trusted_key",),
    "state": (),
    "model": ("model",),
    "camera": ("source", "watch", "delete_after", "pixel_format", "width", "height"),
}
HIDDEN_BY_THE_UNIT = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def check_python(host: Host, python: Path) -> None:
    """pyenv and uv keep their interpreters in a home folder, from which the service could not start."""
    if host.root == Path("/") and (hidden := _hidden_folder(python)):
        raise InstallError(f"the unit hides {hidden}, and so {python}; install Python in /opt instead")


def check_settings(configuration: Configuration, release: Path) -> None:
    """Loads the settings and every file that they name, from a scratch copy."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in configuration.files.items():
            write_file(Path(folder, name), content, 0o600)
        command = (release / "bin/python", "-P", "-c", LOAD_SETTINGS)
        outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if outcome.returncode:
        raise InstallError(f"{_last_words(outcome)}; nothing was changed")


def check_as_service(host: Host, old: Configuration, new: Configuration, force: bool) -> None:
    """Runs `doctor`, which root runs inside the unit's sandbox.

    A failure stops the install if a changed setting may have caused it. Any other is a warning, so that a
    kiosk can be upgraded while its camera or its network is down.
    """
    command = (host.command, "doctor", "--json", "--config", host.settings / CONFIG)
    outcome = subprocess.run(command, cwd="/", capture_output=True, text=True)
    findings = [json.loads(line) for line in outcome.stdout.splitlines()]
    failures = [finding for finding in findings if not finding["ok"]]
    if outcome.returncode and not failures:
        raise InstallError(f"as the service: {_last_words(outcome)}")
    for failure in failures:
        check, problem = failure["check"], f"{failure['check']}: {failure['detail']}"
        keys = SETTINGS_BY_CHECK.get(check, BROKER_SETTINGS)
        is_new = any(old.value_of(key) != new.value_of(key) for key in keys)
        path = new.source_path if check == "camera" else None
        if hidden := path and _hidden_folder(path):
            problem += f" (the unit hides {hidden}, so use a folder elsewhere, such as /srv)"
        may_appear = path and not hidden and not path.exists()  # unplugged, or not yet mounted
        if is_new and not may_appear and not force:
            raise InstallError(f"{problem}. {failure['fix']} To install regardless, add --force")
        print(f"warning: {problem}", file=sys.stderr)


def _hidden_folder(path: Path) -> str | None:
    return next((folder for folder in HIDDEN_BY_THE_UNIT if path.resolve().is_relative_to(folder)), None)


def _last_words(outcome: subprocess.CompletedProcess[str]) -> str:
    return outcome.stderr.strip().rpartition("\n")[2] or f"irisedge died with status {outcome.returncode}"
