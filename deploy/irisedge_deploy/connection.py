"""The operator's connection to the broker."""

import logging
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from irisedge.delivery.client import MqttClient, Offline, Refused
from irisedge.delivery.topics import ANY
from irisedge.settings import BrokerSettings
from irisedge.updates.topics import FleetTopics

BROKER_TIMEOUT_S = 10
PUBLISH_TIMEOUT_S = 120  # for one message, on the slowest line


@contextmanager
def connect(settings: BrokerSettings) -> Iterator[MqttClient]:
    # A fault that matters is raised; without a handler, logging would print each retry as well.
    logging.getLogger("irisedge").addHandler(logging.NullHandler())
    with MqttClient(settings, f"irisedge-fleet-{secrets.token_hex(4)}") as client:
        client.wait_connected(BROKER_TIMEOUT_S)
        yield client


def publish(client: MqttClient, topic: str, payload: bytes, retain: bool = True) -> None:
    """Publish, and wait for the broker's acknowledgement."""
    _wait(client, client.publish(topic, payload, retain))


def publish_all(client: MqttClient, messages: Iterable[tuple[str, bytes]], retain: bool = True) -> None:
    """Publish in order, without a round trip for each, and wait for them all."""
    for outcome in [client.publish(topic, payload, retain) for topic, payload in messages]:
        _wait(client, outcome)


def round_trip(client: MqttClient) -> None:
    """Wait for what is already on its way. A silence alone may be a busy broker, or a lost packet."""
    _wait(client, client.round_trip())


def _wait(client: MqttClient, outcome: Future[None]) -> None:
    try:
        outcome.result(PUBLISH_TIMEOUT_S)
    except TimeoutError:
        raise Offline(f"{client.address}: no answer in {PUBLISH_TIMEOUT_S} s") from None


def catch_up(client: MqttClient, topics: FleetTopics) -> None:
    """Wait for all retained messages. A broker delivers in order, so our own echo arrives after them."""
    topic, echoed = topics.sync(secrets.token_hex(8)), threading.Event()
    client.subscribe(topic, lambda _: echoed.set())
    deadline = time.monotonic() + 3 * BROKER_TIMEOUT_S
    try:
        while time.monotonic() < deadline:
            publish(client, topic, b"{}", retain=False)  # repeated, since a full queue drops it
            if echoed.wait(1):
                return
    finally:
        client.unsubscribe(topic)
    raise Refused(f"{topic}: nothing came back; this account must read and write {topics.fleet('#')}")


def wildcards_get_retained(client: MqttClient, topics: FleetTopics) -> bool:
    """Whether the broker sends retained messages to a wildcard filter. AWS IoT Core does not."""
    base, arrived = topics.sync(secrets.token_hex(8)), threading.Event()
    publish(client, f"{base}/probe", b"{}")
    catch_up(client, topics)
    client.subscribe(f"{base}/{ANY}", lambda _: arrived.set())
    try:
        catch_up(client, topics)
        return arrived.is_set()
    finally:
        client.unsubscribe(f"{base}/{ANY}")
        publish(client, f"{base}/probe", b"")
