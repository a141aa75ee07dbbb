"""The queue of undelivered messages, and the little state that must change together with it.

Every change is made in memory and then saved in one transaction. If saving fails, the change stays in memory,
is served from there, and is saved later. So no fault of the disk reaches a caller.
"""

import contextlib
import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery import database
from irisedge.delivery.database import Entry
from irisedge.delivery.messages import Storage

log = logging.getLogger(__name__)

MAX_UNSAVED_MESSAGES = 50_000  # about 25 MB
RETRY_S = 2
DROP_BATCH = 1000


@dataclass
class _UnsavedChanges:
    added: dict[int, Entry] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    receipts: dict[str, bool] = field(default_factory=dict)  # False: to be forgotten
    totals: Counter[str] = field(default_factory=Counter)  # differences


class Outbox:
    """A durable queue, safe to use from any thread. `added` is set whenever there is a new message."""

    def __init__(self, path: Path, max_messages: int, max_age_s: float) -> None:
        self.storage: Storage = "ok"
        self.added = threading.Event()
        self._path, self._max_messages, self._max_age_s = path, max_messages, max_age_s
        self._database: sqlite3.Connection | None = None
        self._unsaved = _UnsavedChanges()
        self._saved_depth = 0
        self._saved_totals: dict[str, int] = {}
        self._last_position = 0
        # Age is running time, so that a clock that jumps years ahead drops nothing.
        self._epoch = time.monotonic()
        self._retry_at = 0.0
        self._lock = threading.RLock()
        self._warn = ThrottledWarning(log)
        self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._retry_at = 0
            if not self._save() and self._unsaved.added:
                log.error(
                    "%s: %d messages could be neither saved nor sent", self._path, len(self._unsaved.added)
                )
            self._close()
            self._retry_at = float("inf")

    @property
    def depth(self) -> int:
        with self._lock:
            return self._saved_depth - len(self._unsaved.removed) + len(self._unsaved.added)

    @property
    def is_saved(self) -> bool:
        return self.storage == "ok"

    def total(self, name: str) -> int:
        with self._lock:
            return self._saved_totals.get(name, 0) + self._unsaved.totals[name]

    def record(
        self,
        message: tuple[str, bytes] | None = None,
        receipts: Iterable[str] = (),
        totals: Mapping[str, int] | None = None,
    ) -> bool:
        """Adds a message (leaf and payload), receipts, and differences to totals. True if now on the disk."""
        with self._lock:
            if message:
                self._last_position += 1
                stamp = time.monotonic() - self._epoch
                entry = Entry.of(self._last_position, *message, stamp)
                self._unsaved.added[entry.position] = entry
            self._unsaved.receipts |= dict.fromkeys(receipts, True)
            self._unsaved.totals.update(totals)
            if len(self._unsaved.added) > MAX_UNSAVED_MESSAGES:
                self._drop([next(iter(self._unsaved.added.values()))], "no room in memory")
            saved = self._save(truncate_wal=bool(totals))
        self.added.set()
        return saved

    def after(self, position: int, count: int) -> list[Entry]:
        """The next `count` messages after `position`, oldest first."""
        with self._lock:
            removed = self._unsaved.removed
            query = "SELECT * FROM messages WHERE position > ? ORDER BY position"
            entries: list[Entry] = []
            damaged: list[Entry] = []
            with contextlib.closing(self._rows(query, position)) as rows:
                for entry in (Entry(*row) for row in rows if row[0] not in removed):
                    (entries if entry.is_intact else damaged).append(entry)
                    if len(entries) == count:
                        break
            self._drop(damaged, "damaged")
            entries += [entry for entry in self._unsaved.added.values() if entry.position > position]
            return entries[:count]

    def remove(self, entries: Iterable[Entry]) -> None:
        with self._lock:
            self._forget(entries)
            self._save()

    def receipts(self, prefix: str) -> set[str]:
        with self._lock:
            self._save()  # opens the file, if a recovery has just replaced it
            query = "SELECT key FROM receipts WHERE key >= ? AND key < ?"
            return {key for (key,) in self._rows(query, prefix, prefix + chr(0x10FFFF))}

    def forget_receipts(self, keys: Iterable[str]) -> None:
        with self._lock:
            self._unsaved.receipts |= dict.fromkeys(keys, False)
            self._save()

    def tick(self) -> None:
        """Applies the limits, and tries a failed disk again."""
        with self._lock:
            excess = min(self.depth - self._max_messages, DROP_BATCH)
            if excess > 0:
                self._drop(self.after(0, excess), "over outbox_max_messages")
            cutoff = time.monotonic() - self._epoch - self._max_age_s
            if any(entry.stamp < cutoff for entry in self.after(0, 1)):
                old = [entry for entry in self.after(0, DROP_BATCH) if entry.stamp < cutoff]
                self._drop(old, "over outbox_max_age_days")
            self._save()

    def _drop(self, entries: list[Entry], why: str) -> None:
        if entries:
            self._forget(entries)
            self._unsaved.totals["dropped"] += len(entries)
            self._warn(f"{self._path}: dropping messages: {why}")

    def _forget(self, entries: Iterable[Entry]) -> None:
        """An entry may have been dropped or renumbered while it was sent, so compare before removing."""
        for entry in entries:
            if self._unsaved.added.get(entry.position) == entry:
                del self._unsaved.added[entry.position]
            elif entry in list(self._rows("SELECT * FROM messages WHERE position = ?", entry.position)):
                self._unsaved.removed.add(entry.position)

    def _rows(self, query: str, *parameters: object) -> Generator[Any, None, None]:
        if self._database:
            with self._handling_errors():
                yield from self._database.execute(query, parameters)

    def _save(self, truncate_wal: bool = False) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        with self._handling_errors():
            store = self._database or self._open()
            if self._unsaved != _UnsavedChanges():
                self._write(store, self._unsaved)
                self.storage = "ok"
            if truncate_wal:  # the log's earlier totals would give away each person's answer
                store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return True
        return False

    def _write(self, store: sqlite3.Connection, changes: _UnsavedChanges) -> None:
        totals = {name: self.total(name) for name in changes.totals}
        # A removal that a power cut undoes is only a repeat, and not worth a wait for the disk.
        only_removals = not (changes.added or changes.receipts or totals)
        totals["depth"] = self.depth  # shows, after a recovery, how many rows could not be read
        store.execute(f"PRAGMA synchronous = {'NORMAL' if only_removals else 'FULL'}")
        with store:
            store.executemany("DELETE FROM messages WHERE position = ?", zip(changes.removed))
            store.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", changes.added.values())
            for key, is_kept in changes.receipts.items():
                keep, forget = (
                    "INSERT OR IGNORE INTO receipts VALUES (?)",
                    "DELETE FROM receipts WHERE key = ?",
                )
                store.execute(keep if is_kept else forget, (key,))
            store.executemany("REPLACE INTO totals VALUES (?, ?)", totals.items())
        self._saved_depth, self._unsaved = self.depth, _UnsavedChanges()
        self._saved_totals |= totals

    def _open(self) -> sqlite3.Connection:
        store = self._database = database.connect(self._path)
        depth, last_position, last_stamp, self._saved_totals = database.summary(store)
        if (lost := self._saved_totals.get("depth", self._saved_depth) - depth) > 0:
            self._unsaved.totals["dropped"] += lost
        self._saved_depth, self._unsaved.removed = depth, set()
        if depth:
            # What waited in memory while the file was out of reach goes after what the file holds.
            waiting = enumerate(self._unsaved.added.values(), max(last_position, self._last_position) + 1)
            self._unsaved.added = {position: entry._replace(position=position) for position, entry in waiting}
            self._last_position = max(last_position, self._last_position, *self._unsaved.added)
            self._epoch = min(self._epoch, time.monotonic() - last_stamp)
        self.storage = "ok"
        return store

    def _close(self) -> None:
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
                self._close()
            if database.is_corruption(error):
                self._recover()

    def _recover(self) -> None:
        with contextlib.suppress(sqlite3.Error, OSError):  # no room for the copy: the next open tries again
            database.recover(self._path)
            log.warning("%s was corrupt; what could be read is kept, in a new file", self._path)
            self._unsaved.totals["corruptions"] += 1
            self._retry_at = 0
