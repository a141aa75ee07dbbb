"""Publishes the outbox, in order, on a thread of its own.

A cursor moves through the outbox. Whatever is left behind it was refused: it is parked there, blocks
nothing, and is offered again from time to time.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Self

from irisedge.delivery.client import MqttClient, Offline
from irisedge.delivery.database import Entry
from irisedge.delivery.outbox import Outbox

BATCH = 100
IDLE_S = 0.5
FIRST_RETRY_S, MAX_RETRY_S = 1.0, 30.0


class OutboxSender:
    """`parked` counts the messages that the broker refused and that wait for a retry."""

    def __init__(self, outbox: Outbox, client: MqttClient, topic_of: Callable[[str], str]) -> None:
        self.parked = 0
        self._outbox, self._client, self._topic_of = outbox, client, topic_of
        self._cursor = self._retry_cursor = 0
        self._retry_at, self._retry_s = 0.0, FIRST_RETRY_S
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="outbox-sender", daemon=True)
        client.on_connect(outbox.added.set)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._outbox.added.set()
        self._thread.join(IDLE_S)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def _run(self) -> None:
        while not self._closing:
            self._outbox.added.clear()
            self._outbox.tick()
            try:
                busy = self._client.connected and (self._send_new() | self._send_parked())
            except Offline:
                self._cursor = self.parked = 0
                busy = False
            if not busy:
                self._outbox.added.wait(IDLE_S)

    def _send_new(self) -> bool:
        depth = self._outbox.depth
        entries = self._outbox.after(self._cursor, BATCH)
        if not entries:
            if depth != self.parked:  # the limits or a rescue changed what lies behind the cursor
                self._cursor = self.parked = 0
            return False
        refused = len(entries) - self._send(entries)
        if refused and not self.parked:
            self._retry_at = time.monotonic() + self._retry_s
        self.parked += refused
        self._cursor = entries[-1].position
        return True

    def _send_parked(self) -> bool:
        if not self.parked or time.monotonic() < self._retry_at:
            return False
        entries = [
            entry for entry in self._outbox.after(self._retry_cursor, BATCH) if entry.position <= self._cursor
        ]
        self._retry_cursor = entries[-1].position if len(entries) == BATCH else 0
        delivered = self._send(entries)
        self.parked -= delivered
        if delivered:
            self._retry_s = FIRST_RETRY_S
        elif entries:
            self._retry_s = min(2 * self._retry_s, MAX_RETRY_S)
            self._retry_at = time.monotonic() + self._retry_s
        return bool(delivered)

    def _send(self, entries: list[Entry]) -> int:
        """How many the broker took. Raises `Offline` unless it answered for all."""
        outcomes: list[Future[None]] = []
        for entry in entries:
            if outcomes and _went_offline(outcomes[-1]):
                break  # the rest could overtake it on the next connection
            outcomes.append(self._client.publish(self._topic_of(entry.leaf), entry.payload))
        while wait(outcomes, timeout=0.1).not_done and not self._closing:
            pass
        delivered = [
            entry
            for entry, outcome in zip(entries, outcomes, strict=False)
            if outcome.done() and not outcome.exception()
        ]
        self._outbox.remove(delivered)
        if self._closing or any(map(_went_offline, outcomes)):
            raise Offline
        return len(delivered)


def _went_offline(outcome: Future[None]) -> bool:
    return outcome.done() and isinstance(outcome.exception(), Offline)
