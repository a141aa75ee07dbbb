"""The reference subscriber: a persistent session, and each message stored once before it is acknowledged."""

import contextlib
import itertools
import logging
import queue
import sqlite3
import time
from typing import Self

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.client import Message, MqttClient
from irisedge.delivery.topics import ANY, Topics
from irisedge.settings import BrokerSettings
from irisedge_deploy.dashboard.database import client_id
from irisedge_deploy.dashboard.fleet import FleetFollower
from irisedge_deploy.dashboard.kiosk_summary import group_of
from irisedge_deploy.dashboard.records import parse_record
from irisedge_deploy.dashboard.writer import KioskFacts, TotalsWriter

MAX_BATCH = 5000  # messages; when the queue holds as many, the broker is made to wait
WAIT_S = 0.25
SUBSCRIBE_S = 2
SYNC_S = 1
FORGET_S = 60
MOVES_A_STEP = 5  # kiosks that change their group, each of which rewrites up to a year of totals
MISDATED_FOR_S = 3600


class FleetSubscriber:
    """One thread calls `step` over and over. Each step commits all that has arrived, as one transaction."""

    def __init__(self, settings: BrokerSettings, database: sqlite3.Connection) -> None:
        self.outcomes = dict.fromkeys(("stored", "repeated", "malformed", "misdated"), 0)
        self._topics, self._writer = Topics(settings.prefix), TotalsWriter(database)
        self._visits = MqttClient(settings, client_id(database), persistent=True)
        self._reports = MqttClient(settings, f"{client_id(database)}-r")
        self._inbox: queue.Queue[Message] = queue.Queue(MAX_BATCH)
        self._subscribed = [
            self._visits.subscribe(self._topics.kiosk(ANY, leaf), self._inbox.put)
            for leaf in ("prediction", "counts")
        ]
        self.fleet = FleetFollower(self._reports, self._topics)
        self._batch: list[Message] = []
        self._storage_fault: str | None = None
        self._misdated_at: dict[str, float] = {}
        self._sync_at = self._forget_at = 0.0
        self._turns = itertools.count(int(time.time() / FORGET_S))  # goes on after a restart
        self._warn = ThrottledWarning(logging.getLogger(__name__))
        self._clients = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._clients.enter_context(self._visits)
        self._clients.enter_context(self._reports)
        return self

    def __exit__(self, *_: object) -> None:
        self._clients.close()

    @property
    def outage(self) -> str | None:
        """Why the page and the totals are not up to date, if so."""
        if self._storage_fault:
            return f"Cannot store visits: {self._storage_fault}. They wait at the broker."
        for client in (self._visits, self._reports):
            if not client.connected:
                return f"No connection to {client.address}: {client.fault or 'connecting'}."
        if denied := self._visits.denied_subscriptions:
            return f"The broker denies this account {', '.join(denied)}."
        if not (self.fleet.is_loaded and all(answered.is_set() for answered in self._subscribed)):
            return "Reading the kiosks' reports."
        return None

    def wait_subscribed(self) -> None:
        """Briefly, so that on a first start no visit is missed once the page answers."""
        self._subscribed[-1].wait(SUBSCRIBE_S)

    def misdated_kiosks(self) -> list[str]:
        """Those that lately sent a visit with an impossible time."""
        since = time.monotonic() - MISDATED_FOR_S
        return sorted(device for device, moment in self._misdated_at.copy().items() if moment > since)

    def step(self) -> None:
        """A batch that cannot be stored stays unacknowledged, and is tried again."""
        self._batch = self._batch or self._arrivals()
        try:
            # Counts name no model, so they need the kiosk's latest report.
            if time.monotonic() >= self._sync_at or any(one.topic.endswith("/counts") for one in self._batch):
                self._sync_kiosks()
            if self._batch:
                self._store(self._batch)
                self._visits.acknowledge(self._batch)
            if time.monotonic() >= self._forget_at:
                self._writer.forget_old_ids(next(self._turns), time.time())
                self._forget_at = time.monotonic() + FORGET_S
            self._batch, self._storage_fault = [], None
        except sqlite3.Error as error:
            self._storage_fault = str(error)
            self._warn(f"cannot store visits: {error}")
            time.sleep(WAIT_S)

    def _arrivals(self) -> list[Message]:
        try:
            first = self._inbox.get(timeout=WAIT_S)
        except queue.Empty:
            return []
        return [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]

    def _store(self, batch: list[Message]) -> None:
        now = time.time()
        parsed = (parse_record(*self._topics.split_kiosk(one.topic), one.payload, now) for one in batch)
        records = [record for record in parsed if record]
        new = self._writer.add(records, now)
        misdated = [record.device for record in new if record.is_misdated]
        self._misdated_at |= dict.fromkeys(misdated, time.monotonic())
        self.outcomes["stored"] += len(new) - len(misdated)
        self.outcomes["misdated"] += len(misdated)
        self.outcomes["repeated"] += len(records) - len(new)
        self.outcomes["malformed"] += len(batch) - len(records)

    def _sync_kiosks(self) -> None:
        """Stores what has changed in the kiosks' groups, models and answer rates."""
        writer, changed, rates, moves = self._writer, {}, {}, 0
        for kiosk in self.fleet.kiosks():
            status, group, known = kiosk.model, group_of(kiosk), writer.kiosks.get(kiosk.device)
            if status and status.active and status.answer_rates:
                rates[status.active] = status.answer_rates
            if group and (facts := KioskFacts(group, status.active if status else None)) != known:
                moves += (is_move := bool(known and known.group != facts.group))
                if not is_move or moves <= MOVES_A_STEP:
                    changed[kiosk.device] = facts
        writer.update_kiosks(changed)
        writer.update_rates({model: new for model, new in rates.items() if new != writer.rates.get(model)})
        self._sync_at = time.monotonic() + SYNC_S
