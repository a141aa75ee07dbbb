"""The bundle, the installer and the unit under a running systemd. Too slow for CI; run it as root:

    apt install debootstrap systemd-container
    .venv/bin/pytest -x tests/system/under_systemd.py

One container is both the broker and the kiosk. The tests are the steps of its life, and so run in order.
Downloads are kept in build/. This Python is copied in, so it must have a folder of its own, as pyenv's has.
"""

import platform
import re
import shutil
import subprocess
import sys

import pytest

from support.data import ROOT
from support.films import eye, png
from support.processes import json_lines, wait_for
from support.secured import commands
from system.container import Container, add_python, bootstrap

pytestmark = pytest.mark.timeout(1200)

FIRST_RELEASE = "927c4cd"
CACHE = ROOT / "build"
INSTALL = "python3.14 irisedge.pyz"
OLD_INSTALL = "PIP_NO_INDEX=1 PIP_FIND_LINKS=/root/wheels python3 deploy/install.py"
AS_OPERATOR = "export IRISEDGE_CONFIG=operator.toml\n"
OPERATOR_SETTINGS = """broker = "mqtts://broker.example.com"
tls_ca = "ca.pem"
username = "operator"
password_file = "operator.password"
"""
# A persistent session, so that the broker keeps predictions between two looks.
SUBSCRIBE = (
    "mosquitto_sub -h broker.example.com -p 8883 --cafile ca.pem -u analyst -P $(cat analyst.password) "
    "-c -i analyst -q 1 -t 'irisedge/kiosks/+/prediction'"
)


class Site(Container):
    def __init__(self, root):
        super().__init__(root)
        self.heard = {}

    def fleet(self, arguments):
        return self.run(f"{AS_OPERATOR}irisedge fleet {arguments}")

    def status(self, device="lobby-1"):
        return next((row for row in json_lines(self.fleet("status --json")) if row["device"] == device), {})

    def unit(self, name):
        return self.run(f"systemctl show --value --property={name} irisedge").strip()

    def snapshot(self):
        """The agent's process, and all that the installer writes."""
        files = "find /etc/irisedge /etc/systemd/system/irisedge.* -type f | sort | xargs sha256sum"
        return self.unit("MainPID"), self.run(f"{files}; readlink /opt/irisedge/current")

    def capture(self, path):
        """As a vendor's program would: under its own user, who owns the folder."""
        self.run(f"runuser -u vendor -- sh -c 'mkdir -p {path.rpartition('/')[0]}; cat > {path}' < eye.png")

    def predictions(self, count):
        """Exactly `count` new ones. The broker may repeat one that was read before."""
        before = len(self.heard)

        def has_enough():
            self.heard |= {one["id"]: one for one in json_lines(self.attempt(f"{SUBSCRIBE} -W 2").stdout)}
            return len(self.heard) >= before + count

        wait_for(has_enough, 90)
        new = list(self.heard.values())[before:]
        assert len(new) == count, new
        return new

    def fetch(self, port, path):
        program = (
            f"from urllib.request import urlopen; print(urlopen('http://127.0.0.1:{port}{path}').read())"
        )
        return self.run(f'python3 -c "{program}"')

    def wait_deleted(self, path):
        wait_for(lambda: self.attempt(f"test -e {path}").returncode, 60, pause=0.5)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    CACHE.mkdir(exist_ok=True)
    root = tmp_path_factory.mktemp("site") / "root"
    subprocess.run(["cp", "--archive", bootstrap(CACHE / "debian").resolve(), root], check=True)
    add_python(root)
    site = Site(root)
    subprocess.run(f"git archive {FIRST_RELEASE} | tar -x -C {site.home}", shell=True, cwd=ROOT, check=True)
    pip_of_debian = [sys.executable, "-m", "pip", "--python", root / "usr/bin/python3"]
    download = ["download", "--quiet", "--dest", CACHE / "wheels", "--constraint", "constraints.txt"]
    subprocess.run([*pip_of_debian, *download, ".", "hatchling"], cwd=site.home, check=True)
    shutil.copytree(CACHE / "wheels", site.home / "wheels")
    only_this = ["--machine", platform.machine(), "--out", site.home / "irisedge.pyz"]
    subprocess.run([sys.executable, ROOT / "deploy/bundle.py", *only_this], check=True)
    (site.home / "eye.png").write_bytes(png(eye()))
    (site.home / "operator.toml").write_text(OPERATOR_SETTINGS)
    (root / "etc/hosts").write_text("127.0.0.1 localhost broker.example.com\n")
    with site:
        site.run("useradd vendor; install -d -o vendor -g vendor /srv/captures")
        yield site
    shutil.rmtree(root)


def test_the_first_release_runs_as_its_manual_says(site):
    site.run(f"{OLD_INSTALL} --broker mqtts://broker.example.com --source /srv/captures --model starter")
    set_up = re.search(
        r"```sh\napt install mosquitto\n(.*?)```", (site.home / "docs/fleet.md").read_text(), re.S
    )
    site.run(set_up[1])
    site.run("irisedge fleet credentials lobby-1; irisedge fleet credentials analyst --role subscriber")
    site.run(f"irisedge fleet keygen --out release; systemctl restart mosquitto; {SUBSCRIBE} -E")
    files = "--tls-ca ca.pem --password-file lobby-1.password --trusted-key release.pub"
    site.run(f"{OLD_INSTALL} --device-id lobby-1 {files}")
    site.fleet("push starter --key release.key --group default --soak 0")
    site.capture("/srv/captures/1.png")
    assert site.predictions(1)[0]["device"] == "lobby-1"


def test_an_upgrade_during_an_outage_keeps_the_outbox_and_the_pushed_model(site):
    before = site.status()
    site.run("systemctl stop mosquitto")
    outbox = "cat /var/lib/irisedge/outbox.sqlite* | grep -ac probability_female || true"
    site.run("systemctl restart irisedge")  # which empties the log of what was delivered
    recorded = site.run(outbox)
    site.capture("/srv/captures/2.png")
    wait_for(lambda: site.run(outbox) != recorded, 60, pause=0.5)

    assert "run it with python3.14" in site.attempt("python3 irisedge.pyz").stderr
    upgrade = site.attempt(INSTALL)
    assert (upgrade.stdout, upgrade.stderr[:15]) == ("irisedge is installed\n", "warning: broker")
    assert len(site.run("ls /opt/irisedge/releases").split()) == 1
    site.run("systemctl start mosquitto")
    site.capture("/srv/captures/3.png")
    old, new = site.predictions(2)
    assert (old["boot"] != new["boot"], new["sequence"]) == (True, 1)
    assert site.status()["model"] == before["model"] == new["model"]["id"]
    assert site.run(INSTALL) == "irisedge is up to date\n"


def test_the_dashboard_counts_under_its_own_unit(site):
    wheels = ["--wheel-dir", site.home / "dashboard", "--constraint", "constraints.txt", ".[dashboard]"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", *wheels], cwd=ROOT, check=True)
    shutil.copy(ROOT / "systemd/irisedge-dashboard.service", site.root / "etc/systemd/system")
    site.run("/opt/python/bin/python3.14 -m venv /opt/irisedge-dashboard")
    site.run("/opt/irisedge-dashboard/bin/pip install dashboard/*")
    site.run("install -D ca.pem /etc/irisedge-dashboard/ca.pem")
    site.run("sed '/^password/d; s/operator/board/' operator.toml > /etc/irisedge-dashboard/config.toml")
    site.fleet("credentials board --role subscriber --out /etc/irisedge-dashboard/password")
    site.run("systemctl start irisedge-dashboard")
    wait_for(lambda: "lobby-1" in site.fetch(8780, "/"), 60, pause=0.5)
    site.capture("/srv/captures/counted.png")
    assert site.predictions(1)
    wait_for(lambda: "lobby-1" in site.fetch(8780, "/counts.csv"), 60, pause=0.5)
    site.run("systemctl stop irisedge-dashboard")


def test_a_connected_kiosk_is_forgotten(site):
    site.fleet("credentials operator --role operator")  # the upgrade step for an earlier release's account
    assert site.status()["state"] == "online"
    site.fleet("forget lobby-1")
    wait_for(lambda: "Not authorized" in site.run("journalctl -u irisedge"), 60, pause=0.5)
    login = "-h broker.example.com -p 8883 --cafile ca.pem -u operator -P $(cat operator.password)"
    retained = site.attempt(f"mosquitto_sub {login} -t '#' -F %t -W 2").stdout
    assert ("fleet/groups/default" in retained, "lobby-1" in retained) == (True, False)
    assert "lobby-1" not in site.run("cat /etc/mosquitto/irisedge/{acl,passwords}")


def test_the_bundle_and_one_file_are_the_whole_install(site):
    (site.home / "kiosks.csv").write_text("device_id,source\nlobby-1,/srv/captures\nlobby-2,/dev/video0\n")
    site.fleet("enrol kiosks.csv --trusted-key release.pub --set model=starter")
    site.run(f"{INSTALL} --uninstall; rm -r /etc/irisedge /var/lib/irisedge /srv/captures/*")
    site.run("dpkg --purge python3-venv python3.11-venv python3-pip-whl; cp kiosks/lobby-1.kiosk .")

    assert site.attempt(f"{INSTALL} lobby-1.kiosk --broker mqtts://broker.example.com:8884").returncode == 1
    assert site.run("find /etc/irisedge /etc/systemd/system -name 'irisedge.service' -o -name '*.toml'") == ""

    assert site.run(commands("install.md", "Install a kiosk")[0]) == "irisedge is installed\n"
    site.capture("/srv/captures/4.png")
    assert site.predictions(1)[0]["device"] == "lobby-1"
    first, second = json_lines(site.fleet("list --json"))
    assert (first["state"], first["agent"]) == ("online", site.run("irisedge --version").strip())
    assert (second["device"], second["agent"]) == ("lobby-2", None)
    assert site.run("systemd-analyze verify irisedge.service 2>&1") == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--broker mqtts://broker.example.com:8884", "refused"),
        ("--password-file analyst.password", "Not authorized"),
        ("--source /home/captures", "the unit hides /home"),
        ("--source /tmp/later", "the unit hides /tmp"),
        ("--source /srv/private", "camera"),
        ("--set rotate=45", "rotate"),
    ],
)
def test_a_bad_change_is_refused_and_disturbs_nothing(site, change, cause):
    site.run("mkdir -p /home/captures; install -d -m 700 /srv/private")
    before = site.snapshot()
    refused = site.attempt(f"{INSTALL} {change}")
    assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr
    assert site.snapshot() == before


def test_doctor_as_root_sees_what_the_service_sees(site):
    doctor = "irisedge doctor --json --config /etc/irisedge/config.toml"
    assert all(finding["ok"] for finding in json_lines(site.run(doctor)))
    hidden = site.attempt(f"{doctor} --source /home/captures")
    assert [finding["check"] for finding in json_lines(hidden.stdout) if not finding["ok"]] == ["camera"]
    assert (hidden.returncode, site.run("find /run/systemd/system -name 'irisedge*'")) == (1, "")


def test_metrics_are_served_and_a_port_in_use_is_undone(site):
    site.run(f"{INSTALL} --set metrics_port=9464")
    _, files = site.snapshot()
    assert site.attempt(f"{INSTALL} --set metrics_port=8883").returncode == 1
    assert site.snapshot()[1] == files
    assert "irisedge_visits_total" in site.fetch(9464, "/metrics")


def test_images_are_deleted_from_another_users_folder(site):
    site.run(f"{INSTALL} --set delete_after=true")
    for path in ("/srv/captures/5.png", "/srv/captures/today/6.png"):
        site.capture(path)
        assert site.predictions(1)
        site.wait_deleted(path)


@pytest.mark.parametrize("mount_point", ["/mnt/share", "/mnt/share 2%/captures"])
def test_a_folder_that_is_mounted_after_boot_is_waited_for(site, mount_point):
    folder = f"{mount_point.removesuffix('/captures')}/captures"
    site.run(f"mkdir -p '{mount_point}'; {INSTALL} --source '{folder}'")
    site.reboot()
    assert site.unit("ActiveState") == "active"
    site.run(f"mount -t tmpfs -o mode=777 none '{mount_point}'; install -d -m 777 '{folder}'")
    site.run(f"cp eye.png '{folder}/7.png'")
    assert site.predictions(1)
    site.wait_deleted(f"'{folder}/7.png'")
    assert site.unit("NRestarts") == "0"


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_an_agent_that_dies_or_hangs_is_restarted(site, signal):
    pid = site.unit("MainPID")
    site.run(f"kill -{signal} {pid}")
    wait_for(lambda: site.unit("MainPID") != pid and site.unit("ActiveState") == "active", 120, pause=1)


def test_a_remote_setting_takes_effect_and_survives_a_reboot(site):
    site.run(f"{INSTALL} --source /srv/captures")
    site.fleet("set rotate=180 --key release.key --device lobby-1")
    site.reboot()
    wait_for(lambda: site.status()["state"] == "online", 60)
    assert site.status()["settings"] == {"rotate": 180}
    site.capture("/srv/captures/8.png")
    [message] = site.predictions(1)
    assert message["reason"] == "rotated"  # an upright eye, now turned over
    site.fleet("restart --device lobby-1")
    assert site.unit("ActiveState") == "active"
