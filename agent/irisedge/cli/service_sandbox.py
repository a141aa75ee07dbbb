"""Reruns a command as the installed service would run it: as its user, in its sandbox, with its credentials.

Root sees folders and devices that the unit hides, so a check that root makes directly proves little.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import write_atomically
from irisedge.settings.section import ENV_PREFIX

SERVICE = "irisedge.service"
PROGRAM_DIR, STATE_DIR, RUNTIME_UNITS = map(
    Path, ("/opt/irisedge", "/var/lib/irisedge", "/run/systemd/system")
)
TIMEOUT_S = 180
CLEARED = ("ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecStop", "ExecStopPost")


def is_root_on_a_kiosk(state_dir: Path) -> bool:
    """Whether root runs the installed program on the service's own settings, under a running systemd."""
    is_installed = Path(sys.prefix).is_relative_to(PROGRAM_DIR) and state_dir == STATE_DIR
    return is_installed and os.geteuid() == 0 and RUNTIME_UNITS.is_dir()


def rerun_as_service() -> int:
    """Runs this command line in a one-shot copy of the unit. Prints its output, and returns its status."""
    service = _systemctl("cat", SERVICE)  # with every drop-in, the user's own too
    if service.returncode:
        raise IrisEdgeError(service.stderr.strip())
    unit = RUNTIME_UNITS / f"irisedge-check-{os.getpid()}.service"
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        output, errors = Path(folder, "output"), Path(folder, "errors")
        variables = Path(folder, "variables")  # any user can read a unit, and these may hold a password
        settings = {name: value for name, value in os.environ.items() if name.startswith(ENV_PREFIX)}
        variables.write_text("".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items()))
        write_atomically(unit, f"{service.stdout}\n{_overrides(variables, output, errors)}".encode())
        try:
            failed = _systemctl("start", unit.name).returncode
            status = _systemctl("show", "--value", "--property=ExecMainStatus", unit.name).stdout
        finally:
            _systemctl("stop", unit.name)
            _systemctl("reset-failed", unit.name)
            unit.unlink()
        printed = [path.read_text() if path.exists() else "" for path in (output, errors)]
    if failed and not any(printed):
        raise IrisEdgeError(f"the service cannot start; see `journalctl -u {unit.stem}`")
    sys.stdout.write(printed[0])
    sys.stderr.write(printed[1])
    return (int(status) or 1) if failed else 0


def _overrides(variables: Path, output: Path, errors: Path) -> str:
    command = [sys.executable, "-P", "-m", "irisedge", *sys.argv[1:]]
    lines = [
        "[Service]",
        "Type=oneshot",
        "Restart=no",
        "RestartForceExitStatus=",
        "WatchdogSec=0",
        f"TimeoutStartSec={TIMEOUT_S}",
        *(f"{key}=" for key in CLEARED),
        f"ExecStart=:{' '.join(map(_quoted, command))}",  # the colon keeps a `$` as it is
        f"EnvironmentFile={variables}",
        f"WorkingDirectory=-{str(Path.cwd()).replace('%', '%%')}" if str(Path.cwd()).isprintable() else "",
        f"StandardOutput=file:{output}",
        f"StandardError=file:{errors}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _quoted(word: str) -> str:
    """systemd reads JSON's escapes, and takes `%` for a specifier."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["systemctl", *arguments], capture_output=True, text=True)
