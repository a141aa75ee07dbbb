"""A Debian 12 with no network, booted by systemd-nspawn. It needs root, debootstrap and systemd-container."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.processes import wait_for

PACKAGES = "systemd,systemd-sysv,python3,python3-venv,mosquitto,mosquitto-clients,openssl,procps"


def add_python(root):
    """This Python, as /opt/python. Debian's own is too old for the agent."""
    shutil.copytree(Path(sys.base_prefix).resolve(), root / "opt/python", symlinks=True)
    (root / "usr/local/bin/python3.14").symlink_to("/opt/python/bin/python3.14")


def bootstrap(root):
    """Downloads it, unless an earlier run has."""
    if not root.exists():
        unfinished = root.with_suffix(".new")
        command = ["debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", unfinished]
        subprocess.run(command, check=True)
        unfinished.rename(root)
    return root


class Container:
    """Boots the system in `root`, and runs shell commands in it as root."""

    def __init__(self, root):
        self.root, self.home = root, root / "root"
        self._nspawn = self._init = None

    def __enter__(self):
        flags = ["--quiet", "--register=no", "--keep-unit", "--private-network", "--console=passive"]
        self._nspawn = subprocess.Popen(["systemd-nspawn", *flags, "--boot", "--directory", self.root])
        self._init = wait_for(self._find_init, 60)
        wait_for(
            lambda: self.attempt("systemctl is-system-running").stdout in ("running\n", "degraded\n"), 120
        )
        return self

    def __exit__(self, *_):
        self._nspawn.terminate()  # which shuts the system down in order
        self._nspawn.wait(120)

    def reboot(self):
        self.__exit__()
        self.__enter__()

    def attempt(self, script):
        shell = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "bash", "-euc"]
        command = ["nsenter", "--all", "--target", self._init, *shell, f"cd; {script}"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def run(self, script):
        """Its standard output. It must succeed."""
        done = self.attempt(script)
        assert done.returncode == 0, done.stdout + done.stderr + self.attempt("journalctl -n 40").stdout
        return done.stdout

    def _find_init(self):
        """nspawn's child, once it has become the container's systemd."""
        pid = self._nspawn.pid
        assert self._nspawn.poll() is None, "systemd-nspawn could not boot the container"
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        names = subprocess.run(["ps", "-o", "comm=", *children], capture_output=True, text=True).stdout
        return children[0] if len(children) == 1 and names == "systemd\n" else None
