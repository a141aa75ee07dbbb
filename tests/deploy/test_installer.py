"""The real installer under a scratch root. It downloads nothing, and is lent the test's own libraries."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest

from irisedge_deploy.signer import generate_key
from support.data import ROOT
from support.secured import SecuredBroker, commands, run_commands

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")

UNIT = "etc/systemd/system/irisedge.service"
# Takes the place of a running systemd. `--root` is real.
SYSTEMCTL = """#!/bin/sh
case "$2" in --root=*) exec {real} "$@" ;; esac
echo "$2" >> {root}/calls
if [ "$2" = restart ] && [ -e {root}/refuse ]; then rm {root}/refuse; exit 1; fi
"""


class Installation:
    def __init__(self, root):
        self.root = root
        self.port = SecuredBroker(root).port
        generate_key(root / "release")
        (root / "lobby-1.password").write_text("secret\n")
        for folder in ("run/systemd/system", "mocks"):
            (root / folder).mkdir(parents=True)
        mock = root / "mocks/systemctl"
        mock.write_text(SYSTEMCTL.format(real=shutil.which("systemctl"), root=root))
        mock.chmod(0o755)
        self.env = os.environ | {
            "PATH": f"{root}/mocks:{os.environ['PATH']}",
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "PIP_IGNORE_INSTALLED": "1",
            "PIP_NO_INDEX": "1",
            "PIP_NO_DEPS": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        }

    def documented(self, heading):
        return run_commands(commands("install.md", heading)[0], self.root, self.port, self.env)

    def run(self, *arguments, checkout=ROOT):
        command = [sys.executable, checkout / "deploy/install.py", "--root", self.root, *arguments]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)

    def settings(self):
        return tomllib.loads((self.root / "etc/irisedge/config.toml").read_text())

    def calls(self):
        calls = (self.root / "calls").read_text().split()
        (self.root / "calls").unlink()
        return [call for call in calls if call != "daemon-reload"]

    def verify_unit(self):
        """In a copy of the root that also has the host's own units, which ours depends on."""
        shutil.copytree(
            "/usr/lib/systemd/system", self.root / "usr/lib/systemd/system", True, dirs_exist_ok=False
        )
        command = [
            "systemd-analyze",
            "verify",
            f"--root={self.root}",
            "--recursive-errors=no",
            self.root / UNIT,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        shutil.rmtree(self.root / "usr/lib")
        return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, which a test may change."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("agent", "training", "deploy", "systemd"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def test_life_of_an_installation(tmp_path, checkout):
    """One test, because each virtual environment takes seconds."""
    kiosk, root = Installation(tmp_path), tmp_path
    config, current = root / "etc/irisedge/config.toml", root / "opt/irisedge/current"

    assert kiosk.documented("Install") == "irisedge is installed\n"
    assert kiosk.calls() == ["restart"]
    assert (kiosk.settings()["username"], kiosk.settings()["trusted_key"]) == ("lobby-1", ["trusted-1.pub"])
    assert (root / "etc/irisedge/password").stat().st_mode & 0o777 == 0o600
    assert re.search(r"^irisedge:.*nologin$", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert (root / "etc/systemd/system/multi-user.target.wants/irisedge.service").is_symlink()
    assert kiosk.verify_unit() == (0, "")
    doctor = [root / "usr/local/bin/irisedge", "doctor", "--config", config, "--source", "simulator"]
    assert re.search(
        r"ok +config", subprocess.run(doctor, env=kiosk.env, capture_output=True, text=True).stdout
    )

    assert kiosk.documented("Install") == "irisedge is up to date\n"
    assert kiosk.calls() == ["start"]

    config.write_text(config.read_text() + "# mine\nleave_s = 2\n")
    kiosk.documented("Change a setting, or upgrade")
    assert (kiosk.settings()["group"], kiosk.calls()) == ("entrances", ["restart"])
    assert config.read_text().endswith("# mine\nleave_s = 2\n")

    before = config.read_text()
    assert "group: must be 1 to 64 letters" in kiosk.run("--group", 'a"\nb').stderr
    assert "this is a private key" in kiosk.run("--trusted-key", "release.key").stderr
    assert (config.read_text(), list(root.glob("calls"))) == (before, [])
    assert b"PRIVATE" not in (root / "etc/irisedge/trusted-1.pub").read_bytes()

    assert kiosk.run("--tls-cert", "server.pem", "--tls-key", "server.key").returncode == 0
    assert (
        "LoadCredential=tls_key:/etc/irisedge/client.key" in (root / f"{UNIT}.d/credentials.conf").read_text()
    )
    assert (kiosk.verify_unit(), kiosk.calls()) == ((0, ""), ["restart"])

    state = root / "var/lib/irisedge/outbox.sqlite"
    state.parent.mkdir(parents=True, exist_ok=True)
    state.write_text("kept")
    first = current.resolve()
    (checkout / "agent/irisedge/newer.py").touch()
    (root / "refuse").touch()
    assert "the previous version runs again" in kiosk.run(checkout=checkout).stderr
    assert (current.resolve(), kiosk.calls()) == (first, ["restart", "restart"])
    assert kiosk.run(checkout=checkout).returncode == 0
    assert list(current.glob("lib/*/site-packages/irisedge/newer.py"))
    assert (first.exists(), kiosk.calls()) == (False, ["restart"])

    for _ in range(2):
        kiosk.documented("Uninstall")
    assert kiosk.calls() == ["stop"]
    assert not [*root.glob("opt/*"), *root.glob("usr/local/bin/*"), *root.rglob("irisedge.service")]
    assert (state.read_text(), kiosk.settings()["group"]) == ("kept", "entrances")


def test_first_install_names_what_is_missing(tmp_path):
    command = [sys.executable, ROOT / "deploy/install.py", "--root", tmp_path, "--source", "simulator"]
    assert (
        subprocess.run(command, capture_output=True, text=True).stderr
        == "install.py: a first install needs --broker\n"
    )
    assert not list(tmp_path.iterdir())


def test_unit_is_sandboxed():
    command = ["systemd-analyze", "security", "--offline=true", ROOT / "systemd/irisedge.service"]
    [exposure] = re.findall(
        r"exposure level for irisedge.service: ([\d.]+)", subprocess.check_output(command, text=True)
    )
    assert float(exposure) <= 2.0
