"""The list of enrolled kiosks, kept on the broker as retained messages.

It is read by exact topics, since some brokers send no retained message to a wildcard filter. An index names
the pages by their hashes and is published after them, so a change takes effect whole or not at all.
"""

import contextlib
import hashlib
import json
import queue
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import batched
from typing import Annotated

from pydantic import Field, ValidationError

from irisedge.core.errors import IrisEdgeError
from irisedge.core.names import NAME
from irisedge.delivery.client import Message, MqttClient, Offline
from irisedge.delivery.messages import Versioned
from irisedge.delivery.topics import Topics
from irisedge_deploy.connection import BROKER_TIMEOUT_S, publish, round_trip

MAX_KIOSKS = 100_000
PAGE_KIOSKS = 400  # under 64 KB, even with the longest names
QUIET_S = 0.5  # MQTT does not say that a topic holds no retained message

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
PageId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class InventoryIndex(Versioned):
    """The pages that make up the inventory."""

    pages: list[PageId] = Field(max_length=2 * MAX_KIOSKS // PAGE_KIOSKS)


class InventoryPage(Versioned):
    """Part of the inventory."""

    kiosks: dict[Name, Name | None] = Field(description="Each device id's group; null once it is forgotten.")


@dataclass(frozen=True)
class Inventory:
    """Each enrolled kiosk's group, by its device id.

    A `forgotten` kiosk may still be connected, so whatever it publishes is to be ignored.
    """

    kiosks: Mapping[str, str] = field(default_factory=dict)
    forgotten: frozenset[str] = frozenset()
    is_whole: bool = field(default=True, compare=False)  # false if a part is damaged or missing
    pages: tuple[str, ...] = field(default=(), compare=False)  # those that it was read from


def index_topic(topics: Topics) -> str:
    return topics.fleet("inventory/index")


def read_inventory(
    client: MqttClient, topics: Topics, catch_up: Callable[[], None] | None = None
) -> Inventory:
    """Empty if nothing is enrolled. Publishes nothing.

    `catch_up` returns once the broker has sent all that it owes. Without it, a short silence stands for that.
    """
    payload = read_retained(client, index_topic(topics), 0 if catch_up else QUIET_S, catch_up)
    if not payload:
        return Inventory()
    try:
        pages = InventoryIndex.model_validate_json(payload).pages
    except ValidationError:
        _refuse_newer_format(payload)
        return Inventory(is_whole=False)
    groups: dict[str, str | None] = {}
    is_whole = True
    for page in pages:
        payload = read_retained(client, _page_topic(topics, page), BROKER_TIMEOUT_S if is_whole else QUIET_S)
        try:
            groups |= InventoryPage.model_validate_json(payload).kiosks
        except ValidationError:
            is_whole = False
    enrolled = {device: group for device, group in groups.items() if group}
    return Inventory(enrolled, frozenset(groups.keys() - enrolled.keys()), is_whole, tuple(pages))


def write_inventory(client: MqttClient, topics: Topics, inventory: Inventory, replaces: Inventory) -> None:
    if len(inventory.kiosks) + len(inventory.forgotten) > MAX_KIOSKS:
        raise IrisEdgeError(f"the inventory would be over the limit of {MAX_KIOSKS:,} kiosks")
    entries = sorted({**dict.fromkeys(inventory.forgotten), **inventory.kiosks}.items())
    payloads = [
        InventoryPage(kiosks=dict(page)).encode() for page in batched(entries, PAGE_KIOSKS, strict=False)
    ]
    pages = {hashlib.sha256(payload).hexdigest()[:16]: payload for payload in payloads}
    for page, payload in pages.items():
        publish(client, _page_topic(topics, page), payload)
    publish(client, index_topic(topics), InventoryIndex(pages=list(pages)).encode() if pages else b"")
    for page in set(replaces.pages) - pages.keys():
        publish(client, _page_topic(topics, page), b"")


def read_retained(
    client: MqttClient, topic: str, timeout_s: float, catch_up: Callable[[], None] | None = None
) -> bytes:
    """The retained message of one topic, or nothing if none comes in `timeout_s`."""
    arrived: queue.SimpleQueue[Message] = queue.SimpleQueue()
    try:
        if not client.subscribe(topic, arrived.put).wait(BROKER_TIMEOUT_S):
            raise Offline(f"{client.address}: no answer in {BROKER_TIMEOUT_S} s")
        if catch_up:
            catch_up()
        with contextlib.suppress(queue.Empty):
            return arrived.get(timeout=timeout_s).payload
        round_trip(client)
        return b"" if arrived.empty() else arrived.get().payload
    finally:
        client.unsubscribe(topic)


def _page_topic(topics: Topics, page: str) -> str:
    return topics.fleet(f"inventory/{page}")


def _refuse_newer_format(index: bytes) -> None:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        if (version := json.loads(index)["schema"]) > 1:
            raise IrisEdgeError(f"the inventory's format is version {version}; upgrade irisedge")
