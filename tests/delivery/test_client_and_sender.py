import contextlib
import json
import math
import random
import subprocess

import pytest

from irisedge.delivery.client import MqttClient, Offline
from irisedge.delivery.outbox import Outbox
from irisedge.delivery.reconnect import ReconnectPolicy
from irisedge.delivery.sender import OutboxSender
from irisedge.settings import BrokerSettings
from support.broker import Broker, Subscriber, needs_mosquitto
from support.processes import wait_for
from support.relay import Relay


def client_for(broker, client_id="kiosk", **settings):
    return MqttClient(BrokerSettings(**broker.settings | settings), client_id)


@contextlib.contextmanager
def delivering(folder, client, messages):
    with Outbox(folder / "outbox.sqlite", 10**6, math.inf) as outbox:
        for number, (leaf, padding) in enumerate(messages):
            outbox.record((leaf, json.dumps({"id": number, "padding": "." * padding}).encode()))
        sender = OutboxSender(outbox, client, lambda leaf: f"kiosk/{leaf}")
        with client, sender:
            yield outbox, sender


def ids(subscriber, leaf="prediction"):
    return [message["id"] for message in subscriber.messages(leaf)]


def test_what_is_published_offline_fails_and_is_never_sent(broker, subscriber):
    client = client_for(broker)
    assert isinstance(client.publish("kiosk/early", b"{}").exception(), Offline)
    with client:
        client.wait_connected(30)
        client.publish("kiosk/late", b"{}").result(30)
    subscriber.wait("late")
    assert not subscriber.messages("early")


def test_subscriptions_and_retained_state_return_after_a_wipe(broker):
    heard = []
    with client_for(broker) as client:
        client.publish_retained("kiosk/status", b'{"state": "online"}')
        assert client.subscribe("kiosk/request", heard.append).wait(30)
        broker.wipe()
        with Subscriber(broker) as subscriber:
            subscriber.wait("status", state="online")
            subscriber.publish("kiosk/request", b"1")
            wait_for(lambda: heard)


def test_a_handler_that_raises_leaves_the_client_working(broker, subscriber):
    heard = []
    with client_for(broker) as client:
        client.subscribe("kiosk/bad", lambda _: 1 / 0)
        assert client.subscribe("kiosk/good", heard.append).wait(30)
        subscriber.publish("kiosk/bad", b"1")
        subscriber.publish("kiosk/good", b"2")
        wait_for(lambda: heard)
        assert client.fault is None


def test_no_bytes_from_the_broker_kill_the_network_thread(broker, subscriber, monkeypatch):
    monkeypatch.setattr(ReconnectPolicy, "delay_s", lambda _: 0.01)
    rng = random.Random(0)
    crafted = [
        b"\x30\x06\x00\x02\xff\xfe\x00x",
        b"\x30\x02\xff\xff",
        b"\x40\x02\x00\x09",
        b"\xf0\x00",
        b"\x20\x02\0\0",
    ]
    noise = [bytes([rng.randrange(256), size]) + rng.randbytes(size) for size in range(25)]
    with Relay(broker) as relay, client_for(relay) as client:

        def round_trip():
            return client.connected and client.publish("kiosk/ping", b"{}").exception(30) is None

        for packet in crafted + noise:
            wait_for(round_trip)
            with contextlib.suppress(OSError):
                relay.inject(packet)
        wait_for(round_trip)
        assert client.alive


@needs_mosquitto
def test_a_huge_message_never_reaches_a_kiosk(broker, subscriber):
    heard = []
    with client_for(broker) as client:
        assert client.subscribe("kiosk/request", heard.append).wait(30)
        subscriber.publish("kiosk/request", bytes(2_000_000))
        subscriber.publish("kiosk/request", b"small")
        assert wait_for(lambda: heard)[0].payload == b"small"


def test_reconnects_are_jittered_and_capped():
    policy = ReconnectPolicy()
    for _ in range(5000):
        policy.record_disconnect(None, None)
    delays = [policy.delay_s() for _ in range(200)]
    assert max(delays) <= 10
    assert max(delays) - min(delays) > 5


@pytest.mark.parametrize("version", ["5", "3.1.1"])
@needs_mosquitto
def test_a_backlog_arrives_in_order_across_cut_connections(tmp_path, broker, subscriber, version):
    with (
        Relay(broker) as relay,
        delivering(tmp_path, client_for(relay, mqtt_version=version), [("prediction", 0)] * 600) as parts,
    ):
        outbox, _ = parts
        for depth in (500, 300):
            wait_for(lambda depth=depth: outbox.depth <= depth, pause=0.001)
            relay.cut()
        wait_for(lambda: outbox.depth == 0)
    subscriber.wait("prediction", id=599)
    assert list(dict.fromkeys(ids(subscriber))) == list(range(600))


@needs_mosquitto
def test_a_denied_message_is_named_parked_and_retried(tmp_path, caplog):
    acl = tmp_path / "acl"
    acl.write_text("topic readwrite kiosk/prediction\ntopic read kiosk/counts\n")
    messages = [("counts", 0), ("prediction", 0), ("prediction", 0)]
    with (
        Broker(tmp_path / "broker", f"acl_file {acl}") as broker,
        Subscriber(broker) as subscriber,
        delivering(tmp_path, client_for(broker), messages) as (outbox, sender),
    ):
        subscriber.wait("prediction", 2)
        wait_for(lambda: (outbox.depth, sender.parked) == (1, 1))
        assert "kiosk/counts: publish denied: Not authorized" in caplog.text
        acl.write_text("topic readwrite kiosk/#\n")
        broker.reload()
        subscriber.wait("counts", id=0)
        wait_for(lambda: (outbox.depth, sender.parked) == (0, 0))
    assert ids(subscriber) == [1, 2]


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_an_oversize_message_is_named_and_blocks_nothing(tmp_path, caplog, version):
    messages = [("prediction", 0), ("prediction", 2000), ("prediction", 0)]
    with (
        Broker(tmp_path / "broker", "max_packet_size 1000") as broker,
        Subscriber(broker) as subscriber,
        delivering(tmp_path, client_for(broker, mqtt_version=version), messages) as (outbox, sender),
    ):
        subscriber.wait("prediction", id=2)
        wait_for(lambda: (outbox.depth, sender.parked) == (1, 1))
    assert "oversize" in caplog.text
    assert set(ids(subscriber)) == {0, 2}


@needs_mosquitto
@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_bad_password_is_named_and_a_good_one_connects(tmp_path, caplog, version):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "me", "right one"], check=True)
    (tmp_path / "secret").write_bytes(b"right one\r\n")
    with Broker(tmp_path / "broker", f"password_file {tmp_path}/users") as broker:
        with client_for(broker, mqtt_version=version, username="me", password="hunter2"):
            wait_for(lambda: "check the user name and the password" in caplog.text)
        with client_for(
            broker, mqtt_version=version, username="me", password_file=tmp_path / "secret"
        ) as client:
            client.wait_connected(30)
    assert "hunter2" not in caplog.text


@needs_mosquitto
@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_clash_of_client_ids_is_named(broker, caplog, version):
    with client_for(broker, mqtt_version=version), client_for(broker, mqtt_version=version):
        wait_for(lambda: "same client id" in caplog.text)


def test_a_frozen_broker_is_noticed(broker):
    with client_for(broker, keepalive_s=1) as client:
        client.wait_connected(30)
        broker.freeze()
        assert isinstance(client.publish("kiosk/lost", b"{}").exception(30), Offline)
        assert "stopped answering" in client.fault
        broker.thaw()
        client.wait_connected(30)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("irisedge.delivery.connection.ECHO_TIMEOUT_S", 0.5)
    monkeypatch.setattr("irisedge.delivery.sender.FIRST_RETRY_S", 0.1)


@needs_mosquitto
def test_under_311_a_denied_message_is_kept_until_it_is_accepted(tmp_path, caplog, quick_retries):
    acl = tmp_path / "acl"
    acl.write_text("topic read kiosk/#\n")
    with (
        Broker(tmp_path / "broker", f"acl_file {acl}") as broker,
        Subscriber(broker) as subscriber,
        delivering(tmp_path, client_for(broker, mqtt_version="3.1.1"), [("prediction", 0)] * 150) as parts,
    ):
        outbox, sender = parts
        wait_for(lambda: (outbox.depth, sender.parked) == (150, 150))
        assert "both write and read the topic" in caplog.text
        acl.write_text("topic readwrite kiosk/#\n")
        broker.reload()
        wait_for(lambda: (outbox.depth, sender.parked) == (0, 0))
        wait_for(lambda: set(ids(subscriber)) == set(range(150)))


@needs_mosquitto
def test_under_311_a_kiosk_that_may_not_read_neither_loses_nor_floods(tmp_path, quick_retries):
    acl = tmp_path / "acl"
    acl.write_text("topic read kiosk/#\nuser kiosk\ntopic write kiosk/#\n")
    with Broker(tmp_path / "broker", f"acl_file {acl}") as broker, Subscriber(broker) as subscriber:
        for messages in ([("prediction", 0)] * 40, []):  # the second time, after a restart
            client, heard = client_for(broker, mqtt_version="3.1.1", username="kiosk"), len(ids(subscriber))
            with delivering(tmp_path, client, messages) as (outbox, sender):
                wait_for(lambda heard=heard: ids(subscriber)[heard:].count(0) >= 3)
                assert (outbox.depth, sender.parked) == (40, 40)
        assert [number for number in ids(subscriber) if number] == list(range(1, 40))
