"""One connection to the broker, driven by one thread.

paho's client is never reused. It would resend, from memory, what its caller has been told failed.
"""

import itertools
import select
import socket
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.subscribeoptions import SubscribeOptions

from irisedge.delivery.operations import (
    BrokerLimits,
    Message,
    Offline,
    Operation,
    Publish,
    Refused,
    Subscribe,
    Unconfirmed,
)
from irisedge.delivery.reconnect import ReconnectPolicy
from irisedge.delivery.transport import PahoClient

WINDOW = 20  # unanswered operations; Mosquitto's own limit
READ_BATCH = 200  # messages that are read before anything is sent again
ECHO_TIMEOUT_S = 3
HINTS = {
    "Not authorized": "check the user name and the password",
    "Bad user name or password": "check the user name and the password",
    "Unsupported protocol version": 'set mqtt_version = "3.1.1"',
    "Session taken over": "another client has the same client id; give each kiosk its own device_id",
}

_serials = itertools.count()  # never reused, so an acknowledgement cannot reach a later connection's message


class Connection:
    """Sends operations in order, a bounded number at a time, and completes each one's outcome."""

    def __init__(
        self,
        client: PahoClient,
        policy: ReconnectPolicy,
        receive: Callable[[Message], None],
        manual_ack: bool,
    ) -> None:
        self.accepted = False
        self.limits: BrokerLimits | None = None  # once the broker has said
        self._client, self._policy, self._receive, self._manual_ack = client, policy, receive, manual_ack
        self._waiting: deque[Operation] = deque()
        self._in_flight: dict[int, Operation] = {}
        self._answered = self._received = 0
        self._unechoed: dict[tuple[str, bytes], list[Publish]] = {}
        self._echo_deadlines: deque[tuple[float, Publish]] = deque()
        self._unacknowledged: OrderedDict[int, int] = OrderedDict()  # packet ids, by serial
        self._handled: set[int] = set()
        self._ended: str | None = None
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = lambda _client, _data, mid, reason, _: self._on_answer(mid, reason)
        client.on_subscribe = lambda _client, _data, mid, reasons, _: self._on_answer(mid, reasons[0])
        client.on_unsubscribe = lambda _client, _data, mid, *_: self._on_answer(mid, None)

    @property
    def oldest_unanswered(self) -> Operation | None:
        return next(iter(self._in_flight.values()), None)

    def open(self) -> None:
        self._client.open()

    def submit(self, operation: Operation) -> None:
        self._waiting.append(operation)

    def acknowledge(self, serials: Iterable[int]) -> None:
        """MQTT wants acknowledgements in the order of arrival, so one may wait for an earlier one."""
        self._handled.update(serial for serial in serials if serial in self._unacknowledged)
        while (oldest := next(iter(self._unacknowledged), -1)) in self._handled:
            self._handled.remove(oldest)
            self._client.ack(self._unacknowledged.pop(oldest), 1)

    def poll(self, wake: socket.socket) -> None:
        """Wait up to a second for traffic or for `wake`. Raises `Offline` once the connection has ended."""
        while self._waiting and self._may_send(self._waiting[0]):
            self._send(self._waiting.popleft())
        if channel := self._client.socket():
            is_decrypted = hasattr(channel, "pending") and channel.pending()
            events = select.poll()
            events.register(wake, select.POLLIN)
            events.register(channel, select.POLLIN | (select.POLLOUT if self._client.want_write() else 0))
            if events.poll(0 if is_decrypted else 1000) or is_decrypted:
                self._read()
            self._client.loop_write()
            self._client.loop_misc()
        if self._ended or self._client.socket() is None:
            raise Offline(self._ended or "the connection was lost")
        self._expire_echoes()

    def close(self, graceful: bool) -> None:
        """Unless `graceful`, no DISCONNECT is sent, so the broker publishes the will."""
        if graceful:
            self._client.disconnect()
        if channel := self._client.socket():
            channel.close()
        awaiting_echo = (publish for _, publish in self._echo_deadlines)
        for operation in [*awaiting_echo, *self._in_flight.values(), *self._waiting]:
            if not operation.outcome.done():
                operation.outcome.set_exception(Offline("the connection to the broker was lost"))

    def _read(self) -> None:
        for _ in range(READ_BATCH):
            before = self._received
            self._client.loop_read()
            if self._received == before:
                return

    def _may_send(self, operation: Operation) -> bool:
        if not self.limits:
            return False
        # After a hang-up, one at a time shows which operation causes it.
        is_cautious = self._policy.has_suspect and self._answered < WINDOW
        if len(self._in_flight) >= (1 if is_cautious else min(WINDOW, self.limits.receive_maximum)):
            return False
        needs_echo = isinstance(operation, Publish) and operation.needs_echo
        return not (needs_echo and Subscribe(operation.topic, qos=0) in self._in_flight.values())

    def _send(self, operation: Operation) -> None:
        if cause := (self.limits and self.limits.objection(operation)) or self._policy.objection(operation):
            operation.outcome.set_exception(Refused(f"{operation.topic}: {cause}"))
            return
        mid: int | None
        if isinstance(operation, Publish):
            mid = self._client.publish(operation.topic, operation.payload, 1, operation.retain).mid
            if operation.needs_echo:
                self._unechoed.setdefault((operation.topic, operation.payload), []).append(operation)
        elif not isinstance(operation, Subscribe):
            _, mid = self._client.unsubscribe(operation.topic)
        elif self._client.is_v5:
            # Otherwise a retained message that is published while we listen would not show as retained.
            options = SubscribeOptions(operation.qos, retainAsPublished=True)
            _, mid = self._client.subscribe(operation.topic, options=options)
        else:
            _, mid = self._client.subscribe(operation.topic, operation.qos)
        if mid is None:  # the socket has just closed
            operation.outcome.set_exception(Offline("the connection to the broker was lost"))
        else:
            self._in_flight[mid] = operation

    def _on_answer(self, mid: int, reason: Any) -> None:
        operation = self._in_flight.pop(mid)
        self._answered += 1
        if reason is not None and reason.is_failure:  # "no matching subscribers" is not zero, and no failure
            verb = "publish" if isinstance(operation, Publish) else "subscription"
            detail = f": {reason}" if self._client.is_v5 else ""
            operation.outcome.set_exception(Refused(f"{operation.topic}: {verb} denied{detail}"))
        elif isinstance(operation, Publish) and (operation.topic, operation.payload) in self._unechoed:
            self._echo_deadlines.append((time.monotonic() + ECHO_TIMEOUT_S, operation))
        else:
            operation.outcome.set_result(None)

    def _on_message(self, _client: Any, _data: Any, got: MQTTMessage) -> None:
        self._received += 1
        topic, payload, serial = got.topic, bytes(got.payload), None
        if self._unechoed:
            for publish in self._unechoed.pop((topic, payload), ()):
                is_acknowledged = all(publish is not other for other in self._in_flight.values())
                if is_acknowledged and not publish.outcome.done():
                    publish.outcome.set_result(None)
        if self._manual_ack and got.qos:
            serial = next(_serials)
            self._unacknowledged[serial] = got.mid
        expires_in_s = getattr(got.properties, "MessageExpiryInterval", None)
        self._receive(Message(topic, payload, got.retain, expires_in_s, serial))

    def _expire_echoes(self) -> None:
        deadlines, now = self._echo_deadlines, time.monotonic()
        while deadlines and (deadlines[0][0] <= now or deadlines[0][1].outcome.done()):
            _, publish = deadlines.popleft()
            if not publish.outcome.done():
                key = publish.topic, publish.payload
                if others := [other for other in self._unechoed.pop(key, ()) if other is not publish]:
                    self._unechoed[key] = others
                cause = (
                    "acknowledged but never delivered, which is all that MQTT 3.1.1 shows of a denial; "
                    'let this user both write and read the topic, or set mqtt_version = "5"'
                )
                publish.outcome.set_exception(Unconfirmed(f"{publish.topic}: {cause}"))

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
        if not reason.is_failure:
            self.accepted, self.limits = True, BrokerLimits.announced_in(properties)
            return
        self._ended = f"the broker refused the connection: {_explain(reason)}"
        if str(reason) == "Retain not supported":  # of the will
            self.limits = BrokerLimits(retain_available=False)

    def _on_disconnect(self, _client: Any, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._ended = f"the broker ended the connection: {_explain(reason)}"
        elif str(reason) == "Keep alive timeout":
            self._ended = "the broker stopped answering"
        elif not self.accepted and not self._ended:
            self._ended = (
                "the broker hung up before accepting; check the port, TLS and the client certificate"
            )


def _explain(reason: object) -> str:
    return f"{reason} ({HINTS[str(reason)]})" if str(reason) in HINTS else str(reason)
