"""The real installer under a scratch root. It downloads nothing, and is lent the test's own libraries.

tests/system/under_systemd.py has what needs a running systemd.
"""

import ast
import ensurepip
import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from irisedge_deploy.signer import generate_key
from support.data import ROOT
from support.processes import free_port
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
    def __init__(self, root, broker):
        self.root, self.port = root, broker.port
        generate_key(root / "release")
        for folder in ("run/systemd/system", "mocks"):
            (root / folder).mkdir(parents=True)
        mock = root / "mocks/systemctl"
        mock.write_text(SYSTEMCTL.format(real=shutil.which("systemctl"), root=root))
        mock.chmod(0o755)
        (root / "mocks/sync").symlink_to(shutil.which("true"))  # flushing the whole disk stalls other tests
        self.env = os.environ | {
            "IRISEDGE_CONFIG": "operator.toml",
            "PATH": f"{root}/mocks:{os.environ['PATH']}",
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "PIP_IGNORE_INSTALLED": "1",
            "PIP_NO_INDEX": "1",
            "PIP_NO_DEPS": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        }

    def documented(self, heading):
        return run_commands(commands("install.md", heading)[0], self.root, self.port, self.env)

    def run(self, *arguments, installer="irisedge.pyz"):
        command = [sys.executable, installer, "--root", self.root, *arguments]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)

    def settings(self):
        return tomllib.loads((self.root / "etc/irisedge/config.toml").read_text())

    def files(self):
        paths = [*self.root.glob("etc/irisedge/*"), *self.root.glob("etc/systemd/**/*.conf")]
        return {path: (path.read_bytes(), path.stat().st_mode) for path in paths}

    def calls(self):
        calls = (self.root / "calls").read_text().split()
        (self.root / "calls").write_text("")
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


def write_bundle(out, machine, wheels=()):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "deploy")
        bundle = runpy.run_path(str(ROOT / "deploy/bundle.py"))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    bundle["write_bundle"](out, {bundle["platform_name"](machine, python): list(wheels)})
    return out


@pytest.fixture
def kiosk(tmp_path):
    """A broker and a bundle of the agent's own wheel, with nothing installed yet."""
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    pip = Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl")
    pip = [*pip] or Path(sysconfig.get_config_var("WHEEL_PKG_DIR")).glob("pip-*.whl")  # Debian's place for it
    write_bundle(tmp_path / "irisedge.pyz", platform.machine(), [*tmp_path.glob("*.whl"), *pip])
    with SecuredBroker(tmp_path) as broker:
        kiosk = Installation(tmp_path, broker)
        kiosk.documented("Enrol kiosks")
        broker.stop()
        broker.start()
        shutil.copy(tmp_path / "kiosks/lobby-1.kiosk", tmp_path)
        yield kiosk


@pytest.mark.timeout(600)
def test_life_of_an_installation(kiosk):
    """One test, because each virtual environment takes seconds."""
    root = kiosk.root
    config, current = root / "etc/irisedge/config.toml", root / "opt/irisedge/current"

    assert kiosk.documented("Install a kiosk") == "irisedge is installed\n"
    assert kiosk.calls() == ["restart"]
    assert (kiosk.settings()["username"], kiosk.settings()["trusted_key"]) == ("lobby-1", ["trusted-1.pub"])
    assert (root / "etc/irisedge/password").stat().st_mode & 0o777 == 0o600
    assert re.search(r"^irisedge:.*nologin$", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert (root / "etc/systemd/system/multi-user.target.wants/irisedge.service").is_symlink()
    assert kiosk.verify_unit() == (0, "")

    assert kiosk.documented("Install a kiosk") == "irisedge is up to date\n"
    assert kiosk.calls() == ["start"]

    config.write_text(config.read_text() + "# mine\nleave_s = 2\n")
    kiosk.documented("Change a setting, or upgrade")
    assert (kiosk.settings()["group"], kiosk.settings()["metrics_port"]) == ("exits", 9464)
    assert ("# mine\nleave_s = 2\n" in config.read_text(), kiosk.calls()) == (True, ["restart"])

    before = kiosk.files()
    assert "group: must be 1 to 64 letters" in kiosk.run("--group", 'a"\nb').stderr
    assert "this is a private key" in kiosk.run("--trusted-key", "release.key").stderr
    wrong_port = ("--broker", f"mqtts://localhost:{free_port()}")
    assert "the previous version and settings are kept" in kiosk.run(*wrong_port).stderr
    assert (kiosk.files(), kiosk.calls()) == (before, [])

    certificate = ("--tls-cert", "server.pem", "--tls-key", "server.key")
    later = ("--source", "/srv/100% later", "--set", "delete_after=true", "--set", "metrics_port=")
    assert "warning: broker" in kiosk.run(*wrong_port, "--force", *certificate, *later).stderr
    drop_ins = "".join(path.read_text() for path in root.glob(f"{UNIT}.d/*"))
    assert "LoadCredential=tls_key:/etc/irisedge/client.key" in drop_ins
    assert 'ReadWritePaths="-/srv"' in drop_ins
    assert (kiosk.settings()["watch"], "metrics_port" in kiosk.settings()) == (True, False)
    assert (kiosk.verify_unit(), kiosk.calls()) == ((0, ""), ["restart"])

    state = root / "var/lib/irisedge/kept"
    state.parent.mkdir(parents=True, exist_ok=True)
    state.touch()
    first, before, from_checkout = current.resolve(), kiosk.files(), {"installer": ROOT / "deploy/install.py"}
    (root / "refuse").touch()
    assert "the previous version and settings are kept" in kiosk.run("--group=new", **from_checkout).stderr
    assert (current.resolve(), kiosk.files(), kiosk.calls()) == (first, before, ["restart", "restart"])
    assert kiosk.run(**from_checkout).stdout == "irisedge is installed\n"  # though the broker is unreachable
    assert (first.exists(), kiosk.calls()) == (False, ["restart"])

    kiosk.documented("Remove a kiosk")
    assert (kiosk.run("--uninstall").returncode, kiosk.calls()) == (0, ["stop"])
    assert not [*root.glob("opt/*"), *root.glob("usr/local/bin/*"), *root.rglob("irisedge.service")]
    assert (state.exists(), kiosk.settings()["group"]) == (True, "exits")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"schema": 1, "settings": {"broker": "mqtt://localh', "not a whole kiosk file"),
        ("device_id,group", "not a whole kiosk file"),
        ('{"schema": 2}', "its format is version 2"),
        ('{"schema": 1, "settings": {"broker": "b", "source": "simulater"}, "files": {}}', "not found"),
        ('{"schema": 1, "settings": {"broker": "b", "source": "simulator"}, "files": {}}', "bundle is for"),
    ],
)
def test_a_wrong_file_or_bundle_is_named(tmp_path, content, cause):
    (file := tmp_path / "a.kiosk").write_text(content)
    bundle = write_bundle(tmp_path / "irisedge.pyz", "riscv64")
    done = subprocess.run([sys.executable, bundle, file, "--root", tmp_path], capture_output=True, text=True)
    assert cause in done.stderr
    assert set(tmp_path.iterdir()) == {file, bundle}


def test_first_install_names_what_is_missing(tmp_path):
    command = [sys.executable, ROOT / "deploy/install.py", "--root", tmp_path, "--source", "simulator"]
    assert (
        subprocess.run(command, capture_output=True, text=True).stderr
        == "install: a first install needs --broker\n"
    )
    assert not list(tmp_path.iterdir())


def test_an_older_python_can_read_as_far_as_the_version_check():
    source = (ROOT / "deploy/install.py").read_text()
    older = compile(ast.parse(source, feature_version=(3, 11)), "install.py", "exec")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match=r"run it with python3\.14"):
        patch.setattr(sys, "version_info", (3, 11, 2))
        exec(older, {})


def test_a_python_that_the_unit_hides_is_refused(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "deploy")
    from kiosk_installer.checks import check_python
    from kiosk_installer.host import Host, InstallError

    check_python(Host(Path("/")), Path("/opt/python/bin/python3.14"))
    with pytest.raises(InstallError, match="the unit hides /home"):
        check_python(Host(Path("/")), Path("/home/kiosk/.pyenv/bin/python3.14"))


def test_unit_is_sandboxed():
    command = ["systemd-analyze", "security", "--offline=true", ROOT / "systemd/irisedge.service"]
    [exposure] = re.findall(
        r"exposure level for irisedge.service: ([\d.]+)", subprocess.check_output(command, text=True)
    )
    assert float(exposure) <= 2.0
