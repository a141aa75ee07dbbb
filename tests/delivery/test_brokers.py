"""The client against brokers that differ: transports, announced limits, denials and sessions."""

import queue
import random
import socket
import ssl
import subprocess

import pytest

from irisedge.delivery import client as client_module
from irisedge.delivery.client import BrokerLimits, Message, MqttClient, Refused
from irisedge.delivery.credentials import load_credentials
from irisedge.delivery.reconnect import ReconnectPolicy
from irisedge.delivery.transport import PahoClient
from irisedge.settings import BrokerSettings
from support.broker import Broker, Subscriber, needs_mosquitto
from support.cloud import cloud_broker
from support.processes import free_port, wait_for
from support.relay import Relay, RuledRelay

pytestmark = needs_mosquitto
both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def client_for(broker, version="5", **options):
    return MqttClient(BrokerSettings(**broker.settings | {"mqtt_version": version}), "kiosk", **options)


@pytest.fixture(autouse=True)
def _quick_reconnects(monkeypatch):
    monkeypatch.setattr(ReconnectPolicy, "delay_s", lambda _: 0.02)


@pytest.fixture
def certificate(tmp_path):
    """One file, with a self-signed certificate for localhost and its key."""
    path = tmp_path / "localhost.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*request.split(), *names, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.mark.parametrize(("scheme", "version"), [("ws", "3.1.1"), ("wss", "5")])
def test_websockets_carry_a_models_parts(tmp_path, certificate, scheme, version):
    port, heard = free_port(), []
    tls = {"tls_ca": certificate} if scheme == "wss" else {}
    config = f"listener {port} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n"
    config += f"certfile {certificate}\nkeyfile {certificate}" if tls else ""
    settings = BrokerSettings(broker=f"{scheme}://localhost:{port}", mqtt_version=version, **tls)
    payloads = [random.Random(seed).randbytes(52_000) for seed in range(2)]
    with Broker(tmp_path / "broker", config), MqttClient(settings, "kiosk") as client:
        assert client.subscribe("chunk", heard.append).wait(30)
        outcomes = [client.publish("chunk", payload) for payload in payloads]
        assert [outcome.exception(30) for outcome in outcomes] == [None] * len(payloads)
        wait_for(lambda: len(heard) == len(payloads))
    assert [message.payload for message in heard] == payloads


def test_a_websocket_sends_at_once_and_loses_nothing_to_a_full_buffer(tmp_path):
    """The second needs a private method of paho's to be overridden."""
    port, payload = free_port(), random.Random(0).randbytes(500_000)
    settings = BrokerSettings(broker=f"ws://127.0.0.1:{port}")
    client = PahoClient(settings, load_credentials(settings), "kiosk")
    config = f"listener {port} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n"
    with Broker(tmp_path / "broker", config) as broker, Subscriber(broker) as subscriber:
        client.open()
        wait_for(lambda: not client.loop(0.01) and client.is_connected())
        with socket.socket(fileno=socket.dup(client.socket().fileno())) as channel:
            assert channel.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16_384)
        client.publish("chunk", payload, qos=1)
        wait_for(lambda: not client.loop(0.01) and subscriber.received, pause=0)
        client.disconnect()
    assert subscriber.received[0].payload == payload


def test_the_alpn_name_is_offered(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.set_alpn_protocols(["http/1.1", "x-amzn-mqtt-ca"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"mqtts://localhost:{server.getsockname()[1]}"
        with (
            MqttClient(BrokerSettings(broker=url, tls_ca=certificate, tls_alpn="x-amzn-mqtt-ca"), "kiosk"),
            context.wrap_socket(server.accept()[0], server_side=True) as channel,
        ):
            assert channel.selected_alpn_protocol() == "x-amzn-mqtt-ca"


@pytest.mark.parametrize(
    ("url", "port", "path"),
    [
        ("wss://shop.example", 443, "/mqtt"),
        ("wss://shop.example:8084/a b?token=x%2Fy", 8084, "/a%20b?token=x%2Fy"),
        ("ws://localhost/", 80, "/"),
    ],
)
def test_a_websocket_url_has_a_path_that_is_never_shown(url, port, path):
    address = BrokerSettings(broker=url).address
    assert (address.port, address.websocket_path) == (port, path)
    assert "token" not in f"{address} {address!r}"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"broker": "ws://shop.example"}, "not encrypted; use wss://"),
        ({"broker": "mqtt://localhost", "tls_alpn": "mqtt"}, "need mqtts://"),
        ({"broker": "wss://me:12/34@shop.example"}, "percent-encoded"),
    ],
)
def test_an_unsafe_address_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        BrokerSettings(**settings)


def test_announced_limits_are_kept_to_without_a_disconnect(tmp_path):
    config = "max_packet_size 1000\nretain_available false\nmax_qos 1\nmax_inflight_messages 2"
    with Broker(tmp_path, config) as broker, client_for(broker) as client:
        client.wait_connected(30)
        assert client.limits == BrokerLimits(1000, retain_available=False, max_qos=1, receive_maximum=2)
        room = client.limits.max_payload_bytes("topic")
        assert "oversize" in str(client.publish("topic", bytes(room + 1)).exception(30))
        assert "retained" in str(client.publish("topic", b"1", retain=True).exception(30))
        for outcome in [client.publish("topic", bytes(room)) for _ in range(50)]:
            outcome.result(30)
        assert client.fault is None


def test_a_kiosk_still_reports_where_nothing_is_retained(tmp_path, caplog):
    with Broker(tmp_path, "retain_available false") as broker, Subscriber(broker) as subscriber:
        client = client_for(broker, will=Message("kiosk/status", b"{}", retained=True))
        client.publish_retained("kiosk/status", b'{"state": "online"}')
        with client:
            subscriber.wait("status", state="online")
    assert "retained messages turned off" in caplog.text


@both_versions
@pytest.mark.parametrize("rule", ["denies_filter", "hangs_up_on"])
def test_a_denied_subscription_is_logged_and_blocks_nothing(broker, caplog, version, rule):
    with RuledRelay(broker, **{rule: "fleet/"}) as relay, client_for(relay, version) as client:
        assert client.subscribe("fleet/groups/a", print).wait(30)
        assert client.subscribe("kiosk/request", print).wait(30)
        assert list(client.denied_subscriptions) == ["fleet/groups/a"]
        assert "fleet/groups/a: subscription denied" in caplog.text


def test_a_denied_subscription_is_tried_again(broker, subscriber, monkeypatch):
    monkeypatch.setattr("irisedge.delivery.subscriptions.RESUBSCRIBE_S", 0.1)
    heard = []
    subscriber.publish("fleet/groups/a", b"1", retain=True)
    with RuledRelay(broker, denies_filter="fleet/") as relay, client_for(relay) as client:
        assert client.subscribe("fleet/groups/a", heard.append).wait(30)
        assert not heard
        relay.denies_filter = None
        wait_for(lambda: heard and not client.denied_subscriptions)


@both_versions
def test_on_aws_limits_only_an_exact_filter_gets_retained_messages(tmp_path, version):
    heard = []
    with cloud_broker(tmp_path, "aws") as aws, client_for(aws, version) as client:
        client.wait_connected(30)
        for topic in ("a/1", "b/1"):
            client.publish(topic, b"1", retain=True).result(30)
        assert client.subscribe("a/+", heard.append).wait(30)
        client.subscribe("b/1", heard.append)
        assert [message.topic for message in wait_for(lambda: heard)] == ["b/1"]


def test_on_azure_limits_a_large_retained_message_is_refused_in_the_end(tmp_path):
    with cloud_broker(tmp_path, "azure") as azure, client_for(azure) as client:
        wait_for(lambda: isinstance(client.publish("big", bytes(70_000), retain=True).exception(30), Refused))
        client.publish("big", bytes(60_000), retain=True).result(30)


@both_versions
def test_a_persistent_session_repeats_what_was_not_acknowledged(broker, subscriber, version):
    inbox = queue.Queue()

    def session(through):
        client = client_for(through, version, persistent=True)
        return client, client.subscribe("visits", inbox.put)

    def take(count):
        return [inbox.get(timeout=30) for _ in range(count)]

    client, subscribed = session(broker)
    with client:
        assert subscribed.wait(30)
    for number in range(5):
        subscriber.publish("visits", b"%d" % number)
    with Relay(broker) as relay, session(relay)[0] as client:
        first = take(5)
        client.acknowledge(first[:2])
        client.publish("sync", b"").result(30)
        relay.cut()
        again = take(3)
        assert [message.payload for message in again] == [b"2", b"3", b"4"]
        client.acknowledge([*first, again[0]])  # those of the old connection count for nothing
        client.publish("sync", b"").result(30)
    with session(broker)[0]:
        assert [message.payload for message in take(2)] == [b"3", b"4"]


def test_a_stalled_network_thread_is_not_alive(broker, subscriber, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_STALL_S", 1.2)
    blocked = queue.Queue()
    with client_for(broker) as client:
        assert client.subscribe("stall", lambda _: blocked.get()).wait(30)
        subscriber.publish("stall", b"1")
        wait_for(lambda: not client.alive)
        blocked.put(None)
        wait_for(lambda: client.alive)
