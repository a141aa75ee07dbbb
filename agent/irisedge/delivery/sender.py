"""Publishes the outbox to the broker, in order, on a thread of its own.

A cursor moves through the outbox. Whatever is left behind it was refused: it is parked there, blocks
nothing, and is offered again from time to time. A message that MQTT 3.1.1 left unconfirmed may have arrived
all the same, so only one of its topic is repeated, ever more rarely, until that one is confirmed.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, Self

from irisedge.delivery.client import MqttClient, Offline, Unconfirmed
from irisedge.delivery.database import Entry
from irisedge.delivery.outbox import Outbox

BATCH = 100
MAX_PENDING = 300
TICK_S = 0.2
CLOSE_WAIT_S = 0.5
FIRST_RETRY_S, MAX_RETRY_S, MAX_UNCONFIRMED_RETRY_S = 1.0, 30.0, 600.0


class _Pending(NamedTuple):
    entry: Entry
    outcome: Future[None]
    is_retry: bool


class OutboxSender:
    """`parked` counts the messages that wait for a retry, and `refusal` says why the last one does."""

    def __init__(self, outbox: Outbox, client: MqttClient, topic_of: Callable[[str], str]) -> None:
        self._outbox, self._client, self._topic_of = outbox, client, topic_of
        self._cursor, self._retry_cursor = outbox.unconfirmed_through, 0
        self._unconfirmed = {entry.leaf for entry in outbox.after(0, BATCH) if entry.position <= self._cursor}
        self.parked = outbox.depth if self._unconfirmed else 0
        self.refusal: str | None = None
        self._pending: deque[_Pending] = deque()
        self._pending_retries = 0
        self._retry_at, self._retry_s = 0.0, FIRST_RETRY_S
        self._is_interrupted = self._closing = False
        self._woken = outbox.added
        self._thread = threading.Thread(target=self._run, name="outbox-sender", daemon=True)
        client.on_connect(self._on_connect)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._woken.set()
        self._thread.join(CLOSE_WAIT_S)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def _on_connect(self) -> None:
        self._retry_at = min(self._retry_at, time.monotonic() + MAX_RETRY_S)
        self._woken.set()

    def _run(self) -> None:
        tick_at = 0.0
        while not self._closing:
            self._woken.clear()
            self._collect()
            if time.monotonic() >= tick_at:
                self._outbox.tick()
                tick_at = time.monotonic() + TICK_S
            if self._client.connected and not self._is_interrupted:
                self._send_parked()
                self._send_new()
            self._woken.wait(TICK_S)
        self._collect()

    def _send_new(self) -> None:
        while len(self._pending) + BATCH <= MAX_PENDING and not self._is_interrupted:
            depth = self._outbox.depth
            entries = self._outbox.after(self._cursor, BATCH)
            if not entries and not self._pending:
                self.parked = depth  # the limits or a recovery may have changed what lies behind the cursor
            self._send(entries, is_retry=False)
            if len(entries) < BATCH:
                return

    def _send_parked(self) -> None:
        if not self.parked or self._pending_retries or time.monotonic() < self._retry_at:
            return
        last = self._pending[0].entry.position - 1 if self._pending else self._cursor
        entries = [entry for entry in self._outbox.after(self._retry_cursor, BATCH) if entry.position <= last]
        self._retry_cursor = entries[-1].position if len(entries) == BATCH else 0
        oldest = {entry.leaf: entry for entry in reversed(entries) if entry.leaf in self._unconfirmed}
        self._send([entry for entry in entries if oldest.get(entry.leaf, entry) is entry], is_retry=True)
        if entries:  # a delivery cancels the wait
            limit_s = MAX_UNCONFIRMED_RETRY_S if oldest else MAX_RETRY_S
            self._retry_s = min(2 * self._retry_s, limit_s)
            self._retry_at = time.monotonic() + self._retry_s

    def _send(self, entries: list[Entry], is_retry: bool) -> None:
        for entry in entries:
            if self._is_interrupted:
                break  # the rest could overtake a lost one on the next connection
            outcome = self._client.publish(self._topic_of(entry.leaf), entry.payload, confirm=True)
            outcome.add_done_callback(self._note_interruption)
            self._pending.append(_Pending(entry, outcome, is_retry))
            self._pending_retries += is_retry
            self._cursor = max(self._cursor, entry.position)
        if entries and self._pending:
            self._pending[-1].outcome.add_done_callback(lambda _: self._woken.set())

    def _note_interruption(self, outcome: Future[None]) -> None:
        if isinstance(outcome.exception(), Offline):
            self._is_interrupted = True

    def _collect(self) -> None:
        """Acts on the broker's answers, in the order of sending."""
        delivered = []
        while self._pending and self._pending[0].outcome.done():
            entry, outcome, is_retry = self._pending.popleft()
            self._pending_retries -= is_retry
            error = outcome.exception()
            if error is None:
                delivered.append(entry)
                self._note_delivery(entry, is_retry)
            elif not isinstance(error, Offline):
                self._note_refusal(entry, error, is_retry)
            elif not is_retry:
                self._cursor = min(self._cursor, entry.position - 1)
        self._outbox.remove(delivered)
        if not self._pending:
            self._is_interrupted = False

    def _note_delivery(self, entry: Entry, is_retry: bool) -> None:
        self.parked = max(0, self.parked - is_retry)
        if is_retry or entry.leaf in self._unconfirmed:
            self._retry_at, self._retry_s = 0, FIRST_RETRY_S
        if entry.leaf in self._unconfirmed:
            self._unconfirmed.remove(entry.leaf)
            self._retry_cursor = 0

    def _note_refusal(self, entry: Entry, error: BaseException, is_retry: bool) -> None:
        self.refusal = str(error)
        if isinstance(error, Unconfirmed):
            self._unconfirmed.add(entry.leaf)
        if is_retry or entry.position > self._cursor:  # past the cursor, it is sent again anyway
            return
        if isinstance(error, Unconfirmed):
            self._outbox.mark_unconfirmed(entry.position)
        if not self.parked:
            self._retry_at, self._retry_s = time.monotonic() + FIRST_RETRY_S, FIRST_RETRY_S
        self.parked += 1
