"""Brokers with small packets or no retained messages for wildcards, and kiosks on the first release."""

import pytest

from irisedge.settings import BrokerSettings
from irisedge.updates.messages import digest
from irisedge_deploy.connection import connect
from irisedge_deploy.inventory import Inventory, write_inventory
from support.broker import Broker, Subscriber
from support.cloud import cloud_broker
from support.films import write_captures
from support.fleet import TOPICS
from support.kiosk import Kiosk
from support.processes import irisedge, json_lines
from support.rigged import rigged

NEW = rigged("new", size=300_000)
SMALL = "max_packet_size 65536"


@pytest.fixture
def broker(request, tmp_path):
    """The test's parameter is a cloud's name, or lines of Mosquitto's configuration."""
    kind, folder = getattr(request, "param", ""), tmp_path / "broker"
    with cloud_broker(folder, kind) if kind in ("aws", "azure") else Broker(folder, kind) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(getattr(broker, "behind", broker)) as listening:
        yield listening


@pytest.fixture
def released_kiosk(fleet, broker, subscriber, released, tmp_path):
    flags = {"source": write_captures(tmp_path / "in", 0), "watch": True, "trusted_key": fleet.sender.public}
    with Kiosk(tmp_path, broker, env=released.env, **flags) as kiosk:
        subscriber.wait("lobby/model", state="active")
        yield kiosk
        write_captures(tmp_path / "in", 1)
        subscriber.wait("lobby/prediction")


@pytest.fixture
def format_1(released):
    """The released starter, with a padding field that gives it another hash."""
    return released.starter.read_bytes() + b"\x32\x01."


@pytest.mark.parametrize("broker", [SMALL, "azure"], indirect=True)
def test_model_travels_in_small_messages(fleet, subscriber):
    fleet.add(2)
    assert fleet.push(NEW) is None
    assert fleet.serving == ["new"] * 2
    assert max(len(got.payload) for got in subscriber.received) < 60_000


@pytest.mark.parametrize(
    ("broker", "cause"),
    [
        ("max_packet_size 20000", "it takes 20,000 bytes"),
        ("retain_available false", "need retained messages"),
    ],
    indirect=["broker"],
)
def test_announced_limit_is_named_before_anything_is_published(fleet, subscriber, cause):
    assert cause in fleet.push(NEW, "--allow-offline", "--timeout", 0)
    assert all("/sync/" in got.topic for got in subscriber.received)


@pytest.mark.parametrize("broker", ["aws"], indirect=True)
def test_without_retained_messages_for_wildcards_the_inventory_finds_the_kiosks(
    fleet, broker, subscriber, capsys
):
    kiosks = fleet.add(3)
    assert "list them with `fleet enrol`" in fleet.push(NEW)
    assert not [got for got in subscriber.received if "/fleet/" in got.topic and "/sync/" not in got.topic]
    assert fleet.push(rigged("pinned"), "--device", "k2") is None

    with connect(BrokerSettings(**broker.settings)) as client:
        enrolled = Inventory(dict.fromkeys(("k0", "k1", "k2", "boxed"), "default"))
        write_inventory(client, TOPICS, enrolled, Inventory())
    assert fleet.push(NEW) is None
    assert fleet.push(rigged("bad", known_answers=(-2.0,)), "--canary", "k1").startswith("halted in wave 1")
    assert fleet.serving == ["new", "new", "pinned"]
    assert {report.wanted for report in kiosks[0].reports} == {None, digest(NEW)}
    capsys.readouterr()
    fleet.command("status", "--json", *broker.flags)
    assert [row["state"] for row in json_lines(capsys.readouterr().out)] == [
        "never_connected",
        *["online"] * 3,
    ]


def test_forgotten_kiosk_is_left_out_whatever_it_publishes(fleet, broker):
    fleet.add()
    fleet.add(trusted_key=[])
    with connect(BrokerSettings(**broker.settings)) as client:
        write_inventory(client, TOPICS, Inventory({}, frozenset({"k1"})), Inventory())
    assert fleet.push(NEW) is None


def test_released_kiosk_takes_what_it_can_and_is_named_where_it_cannot(
    fleet, released_kiosk, subscriber, format_1
):
    [current] = fleet.add()
    assert fleet.push(format_1) is None
    subscriber.wait("lobby/model", active=digest(format_1))
    deployments = len(subscriber.wait("groups/default", 3))  # two waves, and the whole group

    newer = rigged("newer", format=2)
    assert "lobby cannot take the model until upgraded: its agent reads model format 1" in fleet.push(newer)
    assert "lobby cannot take the shadow model" in fleet.push(format_1, "--shadow")
    assert "lobby cannot take the settings" in fleet.signed("set", "rotate=180")
    assert len(subscriber.messages("groups/default")) == deployments
    assert fleet.signed("set", "mirror=true", "--skip-outdated", "--soak", 0) is None
    assert fleet.push(newer, "--skip-outdated") is None
    assert current.serving == "newer"
    assert subscriber.messages("lobby/model")[-1]["active"] == digest(format_1)


@pytest.mark.parametrize("broker", [SMALL], indirect=True)
def test_released_kiosk_on_a_small_broker_is_named(fleet, broker, released_kiosk, subscriber, format_1):
    for version in ("5", "3.1.1"):
        broker.flags[-1] = version
        assert "needs messages of 256,000 bytes" in fleet.push(format_1)
        assert not subscriber.messages("groups/default")


def test_deployment_of_the_released_tool_is_taken_and_built_on(fleet, broker, released, format_1):
    [kiosk] = fleet.add()
    push = ("fleet", "push", fleet.file(format_1), "--key", fleet.sender.private, "--group", "default")
    assert irisedge(*push, *broker.flags, env=released.env).returncode == 0
    assert fleet.push(NEW) is None
    assert fleet.signed("rollback") is None
    kiosk.wait(state="active", active=digest(format_1))
