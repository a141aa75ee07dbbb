"""The manual's commands for a fleet, run under a scratch root, and the broker that they set up."""

import re
import socket
import subprocess
import sys

from support.broker import Broker
from support.data import ROOT

# Whatever would change the host is left out, or pointed at the scratch root.
PRELUDE = """
set -euo pipefail
apt() {{ :; }}
systemctl() {{ :; }}
journalctl() {{ :; }}
irisedge() {{
  case "$2" in
    credentials | revoke | enrol | forget) set -- "$@" --broker-dir {root}/etc/mosquitto/irisedge ;;
    push | promote | set) set -- "$@" --soak 0 ;;
  esac
  {python} -m irisedge "$@"
}}
"""


def commands(page, heading):
    """The shell blocks under one heading of a page."""
    text = (ROOT / "docs" / page).read_text()
    [section] = re.findall(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", text, re.MULTILINE | re.DOTALL)
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def run_commands(script, root, port, env=None):
    for documented, here in {
        " /etc/": f" {root}/etc/",
        " -o mosquitto": "",
        "python3.14 irisedge.pyz": f"{sys.executable} irisedge.pyz --root {root}",
        " deploy/": f" {ROOT}/deploy/",
        "mqtts://broker.example.com": f"mqtts://localhost:{port}",
        "broker.example.com": "localhost",
    }.items():
        script = script.replace(documented, here)
    script = PRELUDE.format(root=root, python=sys.executable) + script
    done = subprocess.run(["bash", "-c", script], cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class SecuredBroker(Broker):
    """The shipped configuration, with its paths moved under `root` and its listener onto loopback."""

    def __init__(self, root):
        (root / "etc/mosquitto/conf.d").mkdir(parents=True)
        with (
            socket.socket() as reserved
        ):  # the set-up takes seconds, in which another test could get the port
            reserved.bind(("127.0.0.1", 0))
            port = reserved.getsockname()[1]
            run_commands(*commands("install.md", "Set up the broker"), root, port)
        shipped = (root / "etc/mosquitto/conf.d/irisedge.conf").read_text()
        config = shipped.replace(" /etc/", f" {root}/etc/").replace(
            "listener 8883", f"listener {port} 127.0.0.1"
        )
        super().__init__(root, f"persistence_location {root}/\n{config}", port, whole_config=True)
        self.accounts = root / "etc/mosquitto/irisedge"
        self.settings = {"broker": f"mqtts://localhost:{port}", "tls_ca": root / "ca.pem"}

    def login(self, name):
        return {**self.settings, "username": name, "password_file": self.folder / f"{name}.password"}

    def flags_of(self, name):
        return [f"--{key.replace('_', '-')}={value}" for key, value in self.login(name).items()]
