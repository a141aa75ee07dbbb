"""The outbox's file, and the changes that have not reached it yet.

Every change is made in memory and then saved in one transaction. If saving fails, the change stays in memory,
is served from there, and is saved later. So no fault of the disk reaches a caller.
"""

import contextlib
import logging
import math
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery import database
from irisedge.delivery.database import Entry, UnsavedChanges
from irisedge.delivery.ledger import Ledger, SavedCounts, find_losses, read_ledger, write_ledger
from irisedge.delivery.messages import Storage

log = logging.getLogger(__name__)

RETRY_S = 2


class OutboxStore:
    """Change `unsaved`, and then call `save`. The outbox's lock guards it."""

    def __init__(self, path: Path) -> None:
        self.storage: Storage = "ok"
        self.unsaved = UnsavedChanges()
        self.needs_erasing = True  # a killed agent leaves its log behind
        self.erased_at = self.synced_at = 0.0
        self._path, self._ledger_path = path, path.with_suffix(".ledger")
        self._database: sqlite3.Connection | None = None
        ledger = read_ledger(self._ledger_path)
        self._saved = SavedCounts.in_ledger(ledger)  # until the file is open
        self._was_damaged = database.is_empty_file(path)
        self._last_position = 0
        self._epoch, self._retry_at = time.monotonic(), 0.0
        self._warn = ThrottledWarning(log)
        self._count_lost(ledger.in_memory, "they were only in memory when the agent last stopped")
        with contextlib.suppress(OSError):  # earlier releases kept a damaged file, with its answers
            path.with_suffix(".corrupt").unlink()
        self.save()

    @property
    def depth(self) -> int:
        return self._saved.depth - len(self.unsaved.removed) + len(self.unsaved.added)

    @property
    def is_open(self) -> bool:
        return self._database is not None

    @property
    def running_s(self) -> float:
        """Over all starts. Ages are measured by it, so that a clock that jumps years ahead drops nothing."""
        return time.monotonic() - self._epoch

    def total(self, name: str) -> int:
        return self._saved.totals[name] + self.unsaved.totals[name]

    def append(self, leaf: str, payload: bytes) -> None:
        self._last_position += 1
        self.unsaved.added[self._last_position] = Entry.of(self._last_position, leaf, payload, self.running_s)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """From the file alone. There are none while it cannot be read."""
        if self._database:
            with self._handling_errors():
                return self._database.execute(query, parameters).fetchall()
        return []

    def save(self, erase: bool = False) -> bool:
        """With `erase`, leaves nothing of removed messages or of earlier totals in the file or its log."""
        if time.monotonic() >= self._retry_at:
            with self._handling_errors():
                connection = self._database or self._open()
                if self.unsaved:
                    self._write(connection)
                if erase:
                    self._erase(connection)
                return True
        self.needs_erasing |= erase
        self._write_ledger()
        return False

    def close(self) -> None:
        self._retry_at = 0
        if not self.save(erase=True) and self.unsaved.added:
            log.error("%s: %d messages could be neither saved nor sent", self._path, len(self.unsaved.added))
        self._write_ledger(sync=True)
        self._disconnect()
        self._retry_at = math.inf

    def _write(self, connection: sqlite3.Connection) -> None:
        changes = self.unsaved
        totals = {name: self.total(name) for name in changes.totals}
        totals["depth"] = self.depth  # shows, after a recovery, how many rows could not be read
        totals["recorded"] = self.total("recorded") + changes.answers
        database.write(connection, changes, totals)
        self.needs_erasing |= bool(changes.removed)
        if changes.answers:
            self.synced_at = time.monotonic()
        self.storage, self.unsaved = "ok", UnsavedChanges()
        self._saved = SavedCounts.of(totals["depth"], {**self._saved.totals, **totals})
        self._write_ledger()

    def _erase(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._write_ledger(sync=True)
        self.storage, self.needs_erasing, self.erased_at = "ok", False, time.monotonic()

    def _write_ledger(self, sync: bool = False) -> None:
        ledger = Ledger.model_construct(
            recorded=self._saved.totals["recorded"],
            waiting=max(0, self._saved.answers - len(self.unsaved.removed)),
            in_memory=min(self.unsaved.without_receipts, self.unsaved.answers),
            dropped=self.total("dropped"),
            corruptions=self.total("corruptions"),
        )
        write_ledger(self._ledger_path, ledger, sync)

    def _open(self) -> sqlite3.Connection:
        connection = self._database = database.connect(self._path)
        summary = database.summary(connection)
        removed = {position for position in self.unsaved.removed if database.holds(connection, position)}
        self._account_for_losses(summary, len(self.unsaved.removed) - len(removed))
        self.unsaved.removed = removed
        if last_position := max(summary.last_position, self.total("unconfirmed_through")):
            # What waited in memory while the file was out of reach goes after what the file holds.
            waiting = enumerate(self.unsaved.added.values(), max(last_position, self._last_position) + 1)
            self.unsaved.added = {position: entry._replace(position=position) for position, entry in waiting}
            self._last_position = max(last_position, self._last_position, *self.unsaved.added)
            self._epoch = min(self._epoch, time.monotonic() - summary.last_stamp)
        self.storage = "ok"
        return connection

    def _account_for_losses(self, found: database.OutboxSummary, delivered: int) -> None:
        """`delivered` missing rows are no loss."""
        known, self._saved = self._saved, SavedCounts.of(found.depth, found.totals)
        losses = find_losses(known, self._saved)
        self.unsaved.totals.update(losses.totals)
        if losses.is_log_cut_short or self._was_damaged:
            self.unsaved.totals["corruptions"] += 1
            self._was_damaged = False
        self._count_lost(losses.answers - delivered, "the file was damaged, cut short or removed")

    def _count_lost(self, count: int, why: str) -> None:
        if count > 0:
            self.unsaved.totals["dropped"] += count
            log.warning("%s: %d answers are lost: %s", self._path, count, why)

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextlib.contextmanager
    def _handling_errors(self) -> Iterator[None]:
        was_open = self._database is not None
        try:
            yield
        except sqlite3.Error as error:
            self._warn(f"{self._path}: {error}; messages wait in memory")
            is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            self.storage = "full" if is_full else "failing"
            self._retry_at = time.monotonic() + RETRY_S
            if database.is_corruption(error) or not was_open:
                self._disconnect()
            if database.is_corruption(error):
                self._recover()

    def _recover(self) -> None:
        with contextlib.suppress(sqlite3.Error, OSError):  # no room for the copy: the next open tries again
            database.recover(self._path)
            log.warning("%s was corrupt; what could be read is kept, in a new file", self._path)
            self._was_damaged, self._retry_at = True, 0
