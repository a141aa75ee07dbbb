"""An MQTT client that reconnects, and then restores its subscriptions and retained messages.

Any thread may call a `MqttClient`. Only the network thread touches the connection, and no exception ends it.
Nothing is queued while offline: what must survive an outage belongs in the outbox.
"""

import contextlib
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Self

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.connection import Connection
from irisedge.delivery.credentials import load_credentials
from irisedge.delivery.operations import (
    BrokerLimits,
    Message,
    Offline,
    Operation,
    Publish,
    Refused,
    Unconfirmed,
    Unsubscribe,
)
from irisedge.delivery.reconnect import ReconnectPolicy
from irisedge.delivery.subscriptions import Handler, Subscriptions
from irisedge.delivery.transport import PahoClient
from irisedge.settings import BrokerSettings

__all__ = ["BrokerLimits", "Message", "MqttClient", "Offline", "Refused", "Unconfirmed"]

log = logging.getLogger(__name__)

MAX_STALL_S = 2  # the network thread wakes every second
MAX_CONNECT_S = 120  # a name lookup that times out blocks the thread for a while
CLOSE_WAIT_S = 0.3


class MqttClient:
    """Connects in the background from `__enter__` to `__exit__`. All messages are QoS 1.

    With `persistent`, the broker keeps messages while this client is away, and delivers each again until
    it is passed to `acknowledge`. Subscribe before entering, so that those messages find their handler.
    """

    def __init__(
        self, settings: BrokerSettings, client_id: str, will: Message | None = None, persistent: bool = False
    ) -> None:
        self.address = settings.address
        self.fault: str | None = None  # why the last connection failed or ended
        self.limits = BrokerLimits()  # as announced on the latest connection
        self._new_client = partial(PahoClient, settings, load_credentials(settings), client_id, persistent)
        self._will, self._persistent, self._is_v5 = will, persistent, settings.mqtt_version == "5"
        self._retained: dict[str, bytes] = {}
        self._on_connect: list[Callable[[], None]] = []
        self._jobs: deque[Operation | list[int]] = deque()  # a list holds serials to acknowledge
        self._lock = threading.RLock()
        self._subscriptions = Subscriptions(self._submit, self._lock)
        self._connected = threading.Event()
        self._closing = threading.Event()
        self._clean_exit = True
        self._woken, self._waker = socket.socketpair()
        self._woken.setblocking(False)
        self._waker.setblocking(False)
        self._stalled_at = time.monotonic() + MAX_CONNECT_S
        self._warn = ThrottledWarning(log)
        self._thread = threading.Thread(target=self._run, name="network", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._clean_exit = failure is None
        self._closing.set()
        self._wake()
        self._thread.join(CLOSE_WAIT_S)

    @property
    def connected(self) -> bool:
        return self._connected.is_set()

    @property
    def alive(self) -> bool:
        """False if the network thread has died or is stalled."""
        return self._thread.is_alive() and time.monotonic() < self._stalled_at

    @property
    def denied_subscriptions(self) -> dict[str, str]:
        """The cause, by filter. Each is tried again every minute.

        Mosquitto's `acl_file` denies none: it grants the subscription, and then delivers nothing.
        """
        return self._subscriptions.denied

    def wait_connected(self, timeout: float) -> None:
        if not self._connected.wait(timeout):
            raise Offline(f"{self.address}: {self.fault or f'no answer in {timeout:g} s'}")

    def on_connect(self, callback: Callable[[], None]) -> None:
        """Called on the network thread, after subscriptions and retained state have been sent."""
        self._on_connect.append(callback)

    def subscribe(self, topic_filter: str, handler: Handler, qos: int = 1) -> threading.Event:
        """`handler` runs on the network thread. The event is set when the broker has granted or denied it."""
        return self._subscriptions.add(topic_filter, handler, qos)

    def unsubscribe(self, topic_filter: str) -> None:
        self._subscriptions.remove(topic_filter)

    def acknowledge(self, messages: Iterable[Message]) -> None:
        """Tells the broker that these messages of a persistent session are stored."""
        if serials := [message.serial for message in messages if message.serial is not None]:
            self._submit(serials)

    def publish(
        self, topic: str, payload: bytes, retain: bool = False, confirm: bool = False
    ) -> Future[None]:
        """Done when the broker has acknowledged. Fails with `Offline` or `Refused`.

        MQTT 3.1.1 also acknowledges what it denies. There, `confirm` subscribes to the topic and waits for
        the message itself, and fails with `Unconfirmed` without it.
        """
        publish = Publish(topic, payload, retain, needs_echo=confirm and not self._is_v5)
        publish.outcome.set_running_or_notify_cancel()
        publish.outcome.add_done_callback(self._report_refusal)
        with self._lock:
            if publish.needs_echo and topic not in self._subscriptions:
                self.subscribe(topic, lambda _: None, qos=0)
            is_submitted = self._submit(publish)
        if not is_submitted:
            publish.outcome.set_exception(self._offline())
        return publish.outcome

    def publish_retained(self, topic: str, payload: bytes) -> Future[None]:
        """Retained where the broker allows it, and sent again at each connect, in case it was forgotten."""
        with self._lock:
            self._retained[topic] = payload
            return self.publish(topic, payload, retain=self.limits.retain_available)

    def round_trip(self) -> Future[None]:
        """Done once all that the broker had sent by now has been handled. It needs no right to any topic."""
        nothing = Unsubscribe("irisedge-round-trip")
        if not self._submit(nothing):
            nothing.outcome.set_exception(self._offline())
        return nothing.outcome

    def _offline(self) -> Offline:
        return Offline(f"{self.address}: {self.fault or 'not connected'}")

    def _submit(self, job: Operation | list[int]) -> bool:
        with self._lock:
            if not self.connected:
                return False
            if not self._jobs:
                self._wake()
            self._jobs.append(job)
        return True

    def _wake(self) -> None:
        with contextlib.suppress(OSError):  # full, and so awake already, or closed
            self._waker.send(b".")

    def _run(self) -> None:
        policy = ReconnectPolicy()
        with self._woken, self._waker:
            while not self._closing.is_set():
                self._serve_one_connection(policy)
                delay_s = policy.delay_s()
                self._expect_progress_in(delay_s + MAX_STALL_S)
                self._closing.wait(delay_s)

    def _expect_progress_in(self, seconds: float) -> None:
        self._stalled_at = time.monotonic() + seconds

    def _serve_one_connection(self, policy: ReconnectPolicy) -> None:
        client = self._new_client()
        if will := self._will:
            client.will_set(will.topic, will.payload, 1, will.retained and self.limits.retain_available)
        connection = Connection(client, policy, self._receive, self._persistent)
        accepted_at = None
        try:
            self._expect_progress_in(MAX_CONNECT_S)
            connection.open()
            while not self._closing.is_set():
                self._expect_progress_in(MAX_STALL_S)
                connection.poll(self._woken)
                if connection.accepted and connection.limits and accepted_at is None:
                    accepted_at = time.monotonic()
                    self._restore(connection.limits)
                self._subscriptions.retry_denied()
                self._run_jobs(connection)
        except Exception as error:  # whatever the broker sent, reconnect
            lasted_s = None if accepted_at is None else time.monotonic() - accepted_at
            cause = policy.record_disconnect(lasted_s, connection.oldest_unanswered)
            self.fault = f"{error}; {cause}" if cause else str(error) or type(error).__name__
            self._warn(f"broker {self.address}: {self.fault}")
        with self._lock:
            self._connected.clear()
            self.limits = connection.limits or self.limits
        self._run_jobs(connection)
        connection.close(graceful=self._closing.is_set() and self._clean_exit)

    def _run_jobs(self, connection: Connection) -> None:
        with self._lock:
            if not self._jobs:
                return
            jobs, self._jobs = self._jobs, deque()
            with contextlib.suppress(BlockingIOError):
                self._woken.recv(4096)
        for job in jobs:
            if isinstance(job, Operation):
                connection.submit(job)
            else:
                connection.acknowledge(job)

    def _restore(self, limits: BrokerLimits) -> None:
        log.info("connected to %s", self.address)
        with self._lock:
            self.limits = limits
            self._connected.set()
            self._subscriptions.restore()
            for topic, payload in self._retained.items():
                self.publish(topic, payload, retain=limits.retain_available)
            if self._retained and not limits.retain_available:
                self._warn("the broker has retained messages turned off; status and updates need them")
        for callback in self._on_connect:
            callback()

    def _receive(self, message: Message) -> None:
        is_handled = self._subscriptions.dispatch(message)
        if not is_handled and message.serial is not None:  # or it would hold back every later acknowledgement
            with self._lock:
                self._jobs.append([message.serial])

    def _report_refusal(self, outcome: Future[None]) -> None:
        if isinstance(error := outcome.exception(), Refused):
            self._warn(str(error))
