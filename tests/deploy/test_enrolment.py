"""`fleet enrol`, `list` and `forget`, against the shipped Mosquitto configuration."""

import json
from types import SimpleNamespace

import pytest

from irisedge.delivery.client import MqttClient, Offline
from irisedge.settings import BrokerSettings
from irisedge_deploy.broker import accounts
from irisedge_deploy.connection import connect
from irisedge_deploy.signer import generate_key
from support.cloud import cloud_broker
from support.kiosk import Kiosk
from support.processes import json_lines, wait_for
from support.secured import SecuredBroker


class Desk:
    """An operator on the broker's host."""

    def __init__(self, broker, command, capsys):
        self.broker, self.folder, self._command, self._capsys = broker, broker.folder, command, capsys
        self.accounts = (
            "--broker-dir",
            broker.accounts,
            "--reload-command",
            f"kill -HUP {broker.process.pid}",
        )

    def run(self, *arguments):
        return self._command(*arguments, *self.broker.flags_of("operator"))

    def enrol(self, table, *flags):
        (self.folder / "kiosks.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        return self.run(
            "enrol", self.folder / "kiosks.csv", "--out", self.folder / "kiosks", *self.accounts, *flags
        )

    def listed(self, *flags):
        self._capsys.readouterr()
        assert self.run("list", "--json", *flags) is None
        return {row["device"]: row for row in json_lines(self._capsys.readouterr().out)}

    def file_of(self, device):
        return json.loads((self.folder / f"kiosks/{device}.kiosk").read_text())

    def login(self, device):
        (self.folder / f"{device}.password").write_text(self.file_of(device)["files"]["password_file"])
        return self.broker.login(device)

    def agent(self, device):
        login = SimpleNamespace(settings=self.login(device))
        return Kiosk(
            self.folder, login, device_id=device, source="/dev/v4l/by-id/absent", health_interval_s=0.2
        )

    def retained(self):
        """Each topic and payload that the broker holds, as text."""
        found = []
        with connect(BrokerSettings(**self.broker.login("operator"))) as client:
            client.subscribe("#", found.append)
            assert client.subscribe("end", print).wait(30)  # confirmed only after all that came before it
        return " ".join(f"{message.topic} {message.payload}" for message in found)

    def account_files(self):
        return [(self.broker.accounts / name).read_text() for name in ("acl", "passwords")]


@pytest.fixture
def desk(tmp_path, command, capsys):
    with SecuredBroker(tmp_path) as broker:
        yield Desk(broker, command, capsys)


def test_a_connected_kiosk_is_listed_and_then_forgotten_wholly(desk):
    assert desk.enrol("device_id,group\nlobby-1,\nlobby-2,exits\n") is None
    with connect(BrokerSettings(**desk.broker.login("operator"))) as client:
        client.publish("irisedge/fleet/devices/lobby-1", b"pinned", retain=True).result(30)
    with desk.agent("lobby-1") as agent:
        wait_for(lambda: desk.listed()["lobby-1"]["agent"])
        first, second = desk.listed().values()
        assert (first["state"], first["enrolled"]) == ("online", True)
        assert (second["state"], second["group"], second["agent"]) == ("never_connected", "exits", None)

        assert desk.run("forget", "lobby-1", *desk.accounts) is None
        agent.wait_logged("Not authorized")
        assert "lobby-1" not in " ".join([desk.retained(), *desk.account_files()])
    assert list(desk.listed()) == ["lobby-2"]


def test_a_kiosk_that_keeps_its_account_is_ignored_until_it_is_enrolled_again(desk):
    assert desk.enrol("device_id\nlobby-1\n") is None
    with desk.agent("lobby-1"):
        wait_for(lambda: desk.listed()["lobby-1"]["agent"])
        assert desk.run("forget", "lobby-1", "--broker-dir", desk.broker.accounts) is None  # with no reload
        wait_for(lambda: "lobby-1/health" in desk.retained())
        assert desk.listed() == {}
        assert desk.enrol("device_id\nlobby-1\n") is None
        assert list(desk.listed()) == ["lobby-1"]


def test_revoking_a_kiosk_forgets_it_and_needs_no_broker(desk, command):
    assert desk.enrol("device_id\nlobby-1\nlobby-2\n") is None
    revoke = ("revoke", *desk.accounts, "--config", desk.folder / "operator.toml")
    assert command(*revoke, "lobby-1") is None
    assert list(desk.listed()) == ["lobby-2"]
    (desk.folder / "ca.pem").unlink()
    assert command(*revoke, "lobby-2") is None
    assert "lobby" not in "".join(desk.account_files())


def test_only_a_known_kiosk_is_forgotten(desk):
    assert desk.enrol("device_id\nlobby-1\n") is None
    before = desk.account_files()
    assert "lobby-9: no such kiosk" in desk.run("forget", "lobby-1", "lobby-9", *desk.accounts)
    assert "has the role operator" in desk.run("forget", "operator", *desk.accounts)
    assert (desk.account_files(), list(desk.listed())) == (before, ["lobby-1"])


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_an_operator_of_the_first_release_is_told_to_renew_the_account(desk, command, released, version):
    assert desk.enrol("device_id\nlobby-1\n") is None
    with connect(BrokerSettings(**desk.login("lobby-1"))) as client:
        client.publish("irisedge/kiosks/lobby-1/status", b'{"state": "online"}', retain=True).result(30)
    old = (released.folder / "deploy/irisedge_deploy/broker/acl/operator.acl").read_text()
    old = old.replace("$name", "operator").replace("$prefix", "irisedge")
    (desk.broker.accounts / "acl").write_text(f"{old}topic read mine/#\n")
    forget = ("forget", "lobby-1", *desk.accounts, "--mqtt-version", version)
    assert "run `irisedge fleet credentials`" in desk.run(*forget)

    renew = ("credentials", "operator", "--role=operator", "--out", desk.folder / "operator.password")
    assert command(*renew, *desk.accounts) is None
    wait_for(lambda: desk.run(*forget) is None)
    assert ("lobby-1/status" in desk.retained(), "topic read mine/#" in desk.account_files()[0]) == (
        False,
        True,
    )


def test_enrolling_again_locks_no_kiosk_out_unasked(desk):
    assert desk.enrol("device_id\nlobby-1\n") is None
    password, before = desk.file_of("lobby-1")["files"]["password_file"], desk.account_files()
    assert desk.enrol("device_id,group\nlobby-1,exits\n") is None
    assert desk.file_of("lobby-1")["files"]["password_file"] == password
    login = desk.login("lobby-1")
    (desk.folder / "kiosks/lobby-1.kiosk").unlink()
    assert desk.enrol("device_id\nlobby-1\n") is None
    assert ("password_file" in desk.file_of("lobby-1")["files"], desk.account_files()) == (False, before)

    assert desk.enrol("device_id\nlobby-1\n", "--new-passwords") is None
    desk.listed()  # by when the broker has reloaded
    with MqttClient(BrokerSettings(**login), "old") as client, pytest.raises(Offline, match="Not authorized"):
        wait_for(lambda: client.connected or client.fault)
        client.wait_connected(0)
    with connect(BrokerSettings(**desk.login("lobby-1"))) as client:
        assert client.connected


def test_a_kiosks_file_has_its_own_secrets_and_none_of_the_operators(desk, monkeypatch):
    _, public = generate_key(desk.folder / "release")
    monkeypatch.setenv("IRISEDGE_GROUP", "the-operators")
    password = (desk.folder / "operator.password").read_text().strip()
    desk.broker.settings["broker"] = f"mqtts://operator:{password}@localhost:{desk.broker.port}"
    table = "device_id,rotate,delete_after,source,site\n007,180,TRUE,/srv/in,Oslo\n"
    assert desk.enrol(table, "--trusted-key", public, "--set", "rotate=90", "--set", "model=starter") is None
    file = desk.file_of("007")
    assert file["settings"] == {
        "broker": f"mqtts://localhost:{desk.broker.port}",
        "username": "007",
        "device_id": "007",
        "group": "default",
        "source": "/srv/in",
        "rotate": 180,
        "delete_after": True,
        "model": "starter",
    }
    assert (file["files"]["trusted_key"], set(file["files"])) == (
        [public.read_text()],
        {"trusted_key", "tls_ca", "password_file"},
    )
    assert password not in json.dumps(file)
    assert (desk.folder / "kiosks/007.kiosk").stat().st_mode & 0o777 == 0o600


def test_a_list_as_a_spreadsheet_saves_it(desk):
    table = "Kiosks in Zürich;\r\n\r\nDevice ID;Group;Site\r\n lobby-1 ;exits;Café\r\n;;\r\n"
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        assert desk.enrol(table.encode(encoding)) is None
        assert desk.file_of("lobby-1")["settings"]["group"] == "exits"
        (desk.folder / "kiosks/lobby-1.kiosk").unlink()


def test_a_bad_list_is_refused_by_its_line_and_changes_nothing(desk):
    private, _ = generate_key(desk.folder / "release")
    before = desk.account_files()
    for table, cause in {
        "device_id\na\nb\nA\n": "line 4: A is on line 2 too",
        "device_id\na\nb/#\n": "line 3: device_id: must be 1 to 64",
        "device_id,group\na,x\n,x\n": "line 3: device_id is empty",
        "device_id,rotate\na,45\n": "line 2: rotate",
        "device_id,rotat\na,180\n": "did you mean rotate?",
        "device_id,source\na,captures\n": "must be a full path",
        "device_id,password\na,secret\n": "use password_file",
        "device_id,tls_cert\na,\nb,absent.pem\n": "absent.pem: No such file",
        f"device_id,trusted_key\na,{private.name}\n": "this is a private key",
        "device_id\na\noperator\n": "operator has other rights already",
        "device_id\n": "must list 1 to",
    }.items():
        assert cause in desk.enrol(table)
    assert "rotat: " in desk.enrol("device_id\na\n", "--set", "rotat=180")
    assert (desk.account_files(), desk.retained(), (desk.folder / "kiosks").exists()) == (before, "", False)


def test_a_cloud_broker_with_accounts_of_its_own(tmp_path, command, capsys, monkeypatch):
    """It also sends no retained message to a wildcard filter."""
    monkeypatch.setattr("irisedge_deploy.commands.enrolment.BROKER_DIR", tmp_path / "absent")
    (tmp_path / "a.secret").write_text("theirs\n")
    (tmp_path / "kiosks.csv").write_text("device_id,password_file\na,a.secret\nb,\n")

    def states():
        capsys.readouterr()
        command("list", "--json", *broker.flags)
        return {row["device"]: row["state"] for row in json_lines(capsys.readouterr().out)}

    with cloud_broker(tmp_path, "aws") as broker:
        assert command("enrol", tmp_path / "kiosks.csv", "--out", tmp_path, *broker.flags) is None
        assert "no account was changed" in capsys.readouterr().err
        assert json.loads((tmp_path / "a.kiosk").read_text())["files"] == {"password_file": "theirs\n"}
        with connect(BrokerSettings(**broker.settings)) as client:
            client.publish("irisedge/kiosks/a/status", b'{"state": "online"}', retain=True).result(30)
        assert states() == {"a": "online", "b": "never_connected"}
        assert command("forget", "a", *broker.flags) is None
        assert states() == {"b": "never_connected"}


def test_lines_written_by_hand_are_kept(tmp_path):
    by_hand = "pattern read news/%u\nuser bridge\ntopic #\n\n# the end\n"
    (tmp_path / "acl").write_text(by_hand)
    accounts.issue(tmp_path, "a", accounts.rules("kiosk", "a", "irisedge", None), tmp_path / "a.password")
    with accounts.editing(tmp_path) as editor:
        editor.remove("a")
    assert (tmp_path / "acl").read_text() == by_hand
