"""The shipped Mosquitto configuration, set up and used by the commands in docs/fleet.md."""

import contextlib
import os
import queue
import shutil
from types import SimpleNamespace

import pytest

from irisedge.delivery.client import MqttClient, Offline, Refused
from irisedge.settings import BrokerSettings
from irisedge_deploy.broker import accounts
from support.fleet import LightKiosk, TrialInProcess
from support.processes import wait_for
from support.rigged import rigged
from support.secured import SecuredBroker, commands, run_commands

ACCOUNTS = {
    "a": ("kiosk", None),
    "b": ("kiosk", None),
    "viewer": ("subscriber", None),
    "screen": ("controller", "a"),
}
# Each topic, with all who may write it and all who may read it.
RIGHTS = {
    "kiosks/a/prediction": ("a", "a viewer screen operator"),
    "kiosks/a/model": ("a operator", "a viewer screen operator"),
    "kiosks/a/doctor": ("a", "a viewer screen operator"),
    "kiosks/a/request/capture": ("a screen", "a viewer screen operator"),
    "kiosks/a/response/capture": ("a", "a viewer screen operator"),
    "kiosks/b/prediction": ("b", "b viewer operator"),
    "kiosks/b/request/capture": ("b", "b viewer operator"),
    "kiosks/viewer/prediction": ("", ""),
    "kiosks/screen/prediction": ("", ""),
    "kiosks/operator/prediction": ("", ""),
    "fleet/groups/default": ("operator", "a b operator"),
    "fleet/devices/a": ("operator", "a operator"),
    "fleet/models/abc/0": ("operator", "a b operator"),
}


@pytest.fixture
def secured(tmp_path):
    broker = SecuredBroker(tmp_path)
    for name, (role, kiosk) in ACCOUNTS.items():
        rules = accounts.rules(role, name, "irisedge", kiosk)
        accounts.issue(broker.accounts, name, rules, tmp_path / f"{name}.password")
    with broker:
        yield broker


@contextlib.contextmanager
def connected(settings, name="client"):
    with MqttClient(BrokerSettings(**settings), name) as link:
        wait_for(lambda: link.connected or link.fault)
        link.wait_connected(0)
        yield link


def test_each_acl_rule(secured):
    names = [*ACCOUNTS, "operator"]
    writers, readers = ({topic: set() for topic in RIGHTS} for _ in range(2))
    with contextlib.ExitStack() as stack:
        links = {name: stack.enter_context(connected(secured.login(name), name)) for name in names}
        for name, link in links.items():
            heard = link.subscribe(
                "#", lambda got, name=name: readers[got.topic.removeprefix("irisedge/")].add(name)
            )
            assert heard.wait(30)
        for topic in RIGHTS:
            for name, link in links.items():
                with contextlib.suppress(Refused):
                    link.publish(f"irisedge/{topic}", b"x").result(30)
                    writers[topic].add(name)
        for link in links.values():  # confirmed only after all that came before it
            assert link.subscribe("end", print).wait(30)
    assert {topic: (writers[topic], readers[topic]) for topic in RIGHTS} == {
        topic: (set(write.split()), set(read.split())) for topic, (write, read) in RIGHTS.items()
    }


def test_who_is_not_let_in(secured, tmp_path):
    impostor = {**secured.login("a"), "password_file": tmp_path / "b.password"}
    for settings in (secured.settings, impostor):
        with pytest.raises(Offline, match="Not authorized"), connected(settings):
            pass
    with pytest.raises(Offline), connected({"broker": secured.url}):  # no TLS
        pass


@pytest.mark.parametrize("fault", ["another authority", "another host name"])
def test_bad_server_certificate_is_refused(secured, tmp_path, fault):
    if fault == "another authority":
        change = {"tls_ca": SecuredBroker(tmp_path / "other").settings["tls_ca"]}
    else:
        change = {"broker": f"mqtts://127.0.0.1:{secured.port}"}
    with pytest.raises(Offline, match="certificate verify failed"), connected(secured.login("a") | change):
        pass


def test_retained_state_survives_a_restart(secured):
    with connected(secured.login("operator")) as link:
        link.publish("irisedge/fleet/groups/default", b"state", retain=True).result(30)
    secured.stop()
    secured.start()
    arrived = queue.Queue()
    with connected(secured.login("a")) as link:
        link.subscribe("irisedge/fleet/groups/default", arrived.put)
        assert arrived.get(timeout=30).payload == b"state"


def test_account_that_may_not_write_is_told_so_by_push(secured, command, tmp_path):
    command("keygen", "--out", tmp_path / "key")
    login = secured.flags_of("viewer")
    assert "publish denied" in command(
        "push", "starter", "--key", tmp_path / "key.key", "--group", "a", *login
    )


def test_issuing_again_changes_the_password_but_never_the_role(secured, command, tmp_path):
    files = ("--broker-dir", secured.accounts, "--out", tmp_path / "a.password")
    old, acl = shutil.copy(tmp_path / "a.password", tmp_path / "old"), (secured.accounts / "acl").read_text()
    assert "has other rights already" in command("credentials", "a", "--role", "operator", *files)
    assert "must be 1 to 64 letters" in command("credentials", "a\ntopic #", *files)
    assert command("credentials", "a", *files) is None
    assert sorted((secured.accounts / "acl").read_text().split("\n")) == sorted(acl.split("\n"))
    secured.stop()
    secured.start()
    with (
        connected(secured.login("a")),
        pytest.raises(Offline),
        connected(secured.login("a") | {"password_file": old}),
    ):
        pass


def test_the_documented_commands(secured, tmp_path, monkeypatch):
    def run(heading):
        return run_commands("".join(commands("fleet.md", heading)), tmp_path, secured.port, environment)

    monkeypatch.setattr("irisedge.updates.candidate.Trial", TrialInProcess)
    environment = {**os.environ, "IRISEDGE_CONFIG": "operator.toml"}
    for name in ("lobby", "trial", "candidate"):
        (tmp_path / f"{name}.onnx").write_bytes(rigged(name))
    run_commands(*commands("install.md", "Accounts"), tmp_path, secured.port)
    run_commands("irisedge fleet credentials lobby-1", tmp_path, secured.port)
    assert (
        "dashboard"
        not in (secured.accounts / "passwords").read_text() + (secured.accounts / "acl").read_text()
    )
    secured.reload()
    run("Make a key")
    login = SimpleNamespace(settings=secured.login("lobby-1"))
    with LightKiosk(tmp_path, login, "lobby-1", trusted_key=tmp_path / "release.pub") as kiosk:
        assert run("Push a model").splitlines()[-1].startswith("lobby-1  default  online")
        assert kiosk.serving == "lobby"
        run("Roll back")
        kiosk.wait(state="waiting_for_model")
        run("Pin one kiosk")
        kiosk.wait(name="trial", pinned=False)
        assert "(all)" in run("Try a shadow model")
        assert kiosk.serving == "candidate"
        keygen, push = commands("fleet.md", "Rotate a key")[0].splitlines()
        run_commands(keygen, tmp_path, secured.port)
        kiosk.restart(trusted_key=[tmp_path / "release.pub", tmp_path / "release-2.pub"])
        run_commands(push, tmp_path, secured.port, environment)
        assert kiosk.serving == "lobby"


def test_chunks_that_are_silently_denied_end_the_push(secured, command, tmp_path):
    """MQTT 3.1.1 does not report a denial."""
    acl = secured.accounts / "acl"
    acl.write_text(
        acl.read_text().replace("user operator\n", "user operator\ntopic deny irisedge/fleet/models/#\n")
    )
    secured.stop()
    secured.start()
    command("keygen", "--out", tmp_path / "key")
    with LightKiosk(
        tmp_path, SimpleNamespace(settings=secured.login("a")), "a", trusted_key=tmp_path / "key.pub"
    ):
        push = ("push", "starter", "--key", tmp_path / "key.key", "--device", "a", "--mqtt-version", "3.1.1")
        assert "chunks do not come back" in command(*push, *secured.flags_of("operator"))
