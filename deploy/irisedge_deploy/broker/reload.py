"""Makes Mosquitto read its accounts again, whereupon it also disconnects those that are gone."""

import subprocess
from collections.abc import Callable
from pathlib import Path

BROKER_DIR = Path("/etc/mosquitto/irisedge")
RELOAD_COMMAND = "systemctl reload mosquitto"


def usual_reload_command(broker_dir: Path | None) -> str | None:
    """Accounts in another folder are those of some other broker than systemd's."""
    return RELOAD_COMMAND if broker_dir == BROKER_DIR else None


def reload_broker(command: str | None, report: Callable[[str], None]) -> bool:
    """False, after a word to the operator, if the broker has yet to be reloaded."""
    if command and subprocess.run(command, shell=True, stdin=subprocess.DEVNULL).returncode == 0:
        return True
    report(f"for the broker to notice, run: {RELOAD_COMMAND}")
    return False
