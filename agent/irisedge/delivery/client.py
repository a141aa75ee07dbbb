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
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Self

from paho.mqtt.client import topic_matches_sub

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.connection import Connection, Message, Offline, Outgoing, Refused
from irisedge.delivery.credentials import load_credentials
from irisedge.delivery.reconnect import ReconnectPolicy
from irisedge.settings import BrokerSettings

__all__ = ["Message", "MqttClient", "Offline", "Refused"]

log = logging.getLogger(__name__)

Handler = Callable[[Message], None]
MAX_STALL_S = 120  # a name lookup that times out blocks the thread for a while
CLOSE_WAIT_S = 0.3


class MqttClient:
    """Connects in the background from `__enter__` to `__exit__`. All messages are QoS 1."""

    def __init__(self, settings: BrokerSettings, client_id: str, will: Message | None = None) -> None:
        self.address = settings.address
        self.fault: str | None = None  # why the last connection failed or ended
        self._connect = partial(
            Connection, settings, load_credentials(settings), client_id, will, self._receive
        )
        self._handlers: dict[str, tuple[Handler, threading.Event]] = {}
        self._retained: dict[str, bytes] = {}
        self._on_connect: list[Callable[[], None]] = []
        self._jobs: deque[Outgoing | Callable[[Connection], None]] = deque()
        self._lock = threading.RLock()
        self._connected = threading.Event()
        self._closing = threading.Event()
        self._clean_exit = True
        self._woken, self._waker = socket.socketpair()
        self._woken.setblocking(False)
        self._waker.setblocking(False)
        self._heartbeat = time.monotonic()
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
        return self._thread.is_alive() and time.monotonic() - self._heartbeat < MAX_STALL_S

    def wait_connected(self, timeout: float) -> None:
        if not self._connected.wait(timeout):
            raise Offline(f"{self.address}: {self.fault or f'no answer in {timeout:g} s'}")

    def on_connect(self, callback: Callable[[], None]) -> None:
        """Called on the network thread, after subscriptions and retained state have been sent."""
        self._on_connect.append(callback)

    def subscribe(self, topic_filter: str, handler: Handler) -> threading.Event:
        """`handler` runs on the network thread. The event is set when the broker has confirmed."""
        confirmed = threading.Event()
        with self._lock:
            self._handlers[topic_filter] = (handler, confirmed)
            self._submit(lambda connection: connection.subscribe(topic_filter, confirmed.set))
        return confirmed

    def unsubscribe(self, topic_filter: str) -> None:
        with self._lock:
            if self._handlers.pop(topic_filter, None):
                self._submit(lambda connection: connection.unsubscribe(topic_filter))

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> Future[None]:
        """Done when the broker has acknowledged. Fails with `Offline` or `Refused`."""
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()
        outcome.add_done_callback(self._report_refusal)
        if not self._submit(Outgoing(Message(topic, payload, retain), outcome)):
            outcome.set_exception(Offline(f"{self.address}: {self.fault or 'not connected'}"))
        return outcome

    def publish_retained(self, topic: str, payload: bytes) -> Future[None]:
        """Retained, and sent again at each connect, since a restarted broker may have forgotten it."""
        with self._lock:
            self._retained[topic] = payload
            return self.publish(topic, payload, retain=True)

    def _submit(self, job: Outgoing | Callable[[Connection], None]) -> bool:
        with self._lock:
            if not self.connected:
                return False
            self._jobs.append(job)
        self._wake()
        return True

    def _wake(self) -> None:
        with contextlib.suppress(OSError):  # full, and so awake already, or closed
            self._waker.send(b".")

    def _run(self) -> None:
        policy = ReconnectPolicy()
        with self._woken, self._waker:
            while not self._closing.is_set():
                self._serve_one_connection(policy)
                self._closing.wait(policy.delay_s())

    def _serve_one_connection(self, policy: ReconnectPolicy) -> None:
        connection = self._connect()
        connection.size_limit = policy.size_limit
        accepted_at = None
        try:
            self._heartbeat = time.monotonic()
            connection.open()
            while not self._closing.is_set():
                connection.poll(self._woken)
                self._heartbeat = time.monotonic()
                if connection.accepted and accepted_at is None:
                    accepted_at = self._heartbeat
                    self._restore()
                self._run_jobs(connection)
        except Exception as error:  # whatever the broker sent, reconnect
            lasted_s = None if accepted_at is None else time.monotonic() - accepted_at
            cause = policy.record_disconnect(
                lasted_s, connection.acknowledged, connection.largest_in_flight()
            )
            self.fault = f"{error}; {cause}" if cause else str(error) or type(error).__name__
            self._warn(f"broker {self.address}: {self.fault}")
        with self._lock:
            self._connected.clear()
        self._run_jobs(connection)
        connection.close(graceful=self._closing.is_set() and self._clean_exit)

    def _run_jobs(self, connection: Connection) -> None:
        with contextlib.suppress(BlockingIOError):
            self._woken.recv(4096)
        while self._jobs:
            job = self._jobs.popleft()
            if isinstance(job, Outgoing):
                connection.publish(job)
            else:
                job(connection)

    def _restore(self) -> None:
        log.info("connected to %s", self.address)
        with self._lock:
            self._connected.set()
            for topic_filter, (_, confirmed) in self._handlers.items():
                self._submit(partial(Connection.subscribe, topic_filter=topic_filter, confirm=confirmed.set))
            for topic, payload in self._retained.items():
                self.publish(topic, payload, retain=True)
        for callback in self._on_connect:
            callback()

    def _receive(self, message: Message) -> None:
        with self._lock:
            handlers = list(self._handlers.items())
        for topic_filter, (handler, _) in handlers:
            try:
                if topic_matches_sub(topic_filter, message.topic):
                    handler(message)
            except Exception as error:
                self._warn(f"ignored a message on {topic_filter}: {type(error).__name__}")

    def _report_refusal(self, outcome: Future[None]) -> None:
        if isinstance(error := outcome.exception(), Refused):
            self._warn(str(error))
