"""One connection to the broker, driven by one thread.

paho's client is never reused. It would resend, from memory, what its caller has been told failed.
"""

import select
import socket
import ssl
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from irisedge.core.errors import IrisEdgeError
from irisedge.core.limits import PACKET_BYTES
from irisedge.delivery.credentials import Credentials
from irisedge.settings import BrokerSettings

WINDOW = 20  # unacknowledged messages; Mosquitto's own limit
PACKET_OVERHEAD = 10  # the most that a publish adds to its topic and payload
HINTS = {
    "Not authorized": "check the user name and the password",
    "Bad user name or password": "check the user name and the password",
    "Unsupported protocol version": 'set mqtt_version = "3.1.1"',
    "Session taken over": "another client has the same client id; give each kiosk its own device_id",
}


class Offline(IrisEdgeError):  # noqa: N818
    """The message may or may not have reached the broker."""


class Refused(IrisEdgeError):  # noqa: N818
    """The broker will not take this message."""


class Message(NamedTuple):
    """An MQTT message, sent or received."""

    topic: str
    payload: bytes
    retained: bool = False
    expires_in_s: int | None = None


@dataclass(frozen=True)
class Outgoing:
    """A message to publish, and the future that its acknowledgement completes."""

    message: Message
    outcome: Future[None]

    @property
    def size(self) -> int:
        return len(self.message.topic.encode()) + len(self.message.payload) + PACKET_OVERHEAD


class Connection:
    """A paho client for the lifetime of one socket, with a bounded window of messages in flight."""

    def __init__(
        self,
        settings: BrokerSettings,
        credentials: Credentials,
        client_id: str,
        will: Message | None,
        receive: Callable[[Message], None],
    ) -> None:
        self.accepted = False
        self.acknowledged = 0
        self.size_limit: int | None = None
        self._settings = settings
        self._is_v5 = settings.mqtt_version == "5"
        self._window = WINDOW
        self._waiting: deque[Outgoing] = deque()
        self._in_flight: dict[int, Outgoing] = {}
        self._subscribing: dict[int, Callable[[], None]] = {}
        self._ended: str | None = None

        protocol = paho.MQTTv5 if self._is_v5 else paho.MQTTv311
        client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        if credentials.username:
            client.username_pw_set(credentials.username, credentials.password)  # type: ignore[arg-type]
        if credentials.tls:
            client.tls_set_context(credentials.tls)
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=will.retained)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = self._on_publish
        client.on_subscribe = lambda _client, _data, mid, *_: self._subscribing.pop(mid, lambda: None)()
        client.on_message = lambda _client, _data, got: receive(
            Message(
                got.topic,
                bytes(got.payload),
                got.retain,
                getattr(got.properties, "MessageExpiryInterval", None),
            )
        )
        self._client = client

    def open(self) -> None:
        address = self._settings.address
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = PACKET_BYTES  # paho would hold a packet of 256 MB whole
        self._client.connect(
            address.host,
            address.port,
            self._settings.keepalive_s,
            properties=properties if self._is_v5 else None,
        )
        if isinstance(channel := self._client.socket(), socket.socket):
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def poll(self, wake: socket.socket) -> None:
        """Wait up to a second for traffic or for `wake`. Raises `Offline` once the connection has ended."""
        while self._waiting and len(self._in_flight) < self._window:
            self._send(self._waiting.popleft())
        channel = self._client.socket()
        if isinstance(channel, socket.socket):
            decrypted = isinstance(channel, ssl.SSLSocket) and channel.pending()
            events = select.poll()
            events.register(wake, select.POLLIN)
            events.register(channel, select.POLLIN | (select.POLLOUT if self._client.want_write() else 0))
            events.poll(0 if decrypted else 1000)
            self._client.loop_read()
            self._client.loop_write()
            self._client.loop_misc()
        if self._ended or self._client.socket() is None:
            raise Offline(self._ended or "the connection was lost")

    def publish(self, outgoing: Outgoing) -> None:
        self._waiting.append(outgoing)

    def subscribe(self, topic_filter: str, confirm: Callable[[], None]) -> None:
        if self._is_v5:
            # Otherwise a retained message that is published while we listen would not show as retained.
            _, mid = self._client.subscribe(topic_filter, options=SubscribeOptions(1, retainAsPublished=True))
        else:
            _, mid = self._client.subscribe(topic_filter, 1)
        self._subscribing[mid or 0] = confirm

    def unsubscribe(self, topic_filter: str) -> None:
        self._client.unsubscribe(topic_filter)

    def largest_in_flight(self) -> int | None:
        return max((outgoing.size for outgoing in self._in_flight.values()), default=None)

    def close(self, graceful: bool) -> None:
        """Unless `graceful`, no DISCONNECT is sent, so the broker publishes the will."""
        if graceful:
            self._client.disconnect()
        if channel := self._client.socket():
            channel.close()
        for outgoing in [*self._in_flight.values(), *self._waiting]:
            outgoing.outcome.set_exception(Offline("the connection to the broker was lost"))

    def _send(self, outgoing: Outgoing) -> None:
        topic, payload, retain, _ = outgoing.message
        if self.size_limit and outgoing.size > self.size_limit:
            cause = (
                f"oversize message of {outgoing.size} bytes; the broker's limit is {self.size_limit} or less"
            )
            outgoing.outcome.set_exception(Refused(f"{topic}: {cause}"))
        else:
            self._in_flight[self._client.publish(topic, payload, qos=1, retain=retain).mid] = outgoing

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._ended = f"the broker refused the connection: {_explain(reason)}"
            return
        self.accepted = True
        self.size_limit = getattr(properties, "MaximumPacketSize", self.size_limit)
        self._window = min(WINDOW, getattr(properties, "ReceiveMaximum", WINDOW))

    def _on_disconnect(self, _client: Any, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._ended = f"the broker ended the connection: {_explain(reason)}"
        elif str(reason) == "Keep alive timeout":
            self._ended = "the broker stopped answering"
        elif not self.accepted and not self._ended:
            self._ended = (
                "the broker hung up before accepting; check the port, TLS and the client certificate"
            )

    def _on_publish(self, _client: Any, _data: Any, mid: int, reason: Any, _properties: Any) -> None:
        outgoing = self._in_flight.pop(mid)
        self.acknowledged += 1
        if reason.is_failure:  # "no matching subscribers" is not zero, and not a failure
            outgoing.outcome.set_exception(Refused(f"{outgoing.message.topic}: publish denied: {reason}"))
        else:
            outgoing.outcome.set_result(None)


def _explain(reason: object) -> str:
    return f"{reason} ({HINTS[str(reason)]})" if str(reason) in HINTS else str(reason)
