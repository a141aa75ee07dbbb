"""The queue of undelivered messages, and the little state that must change together with it.

Every change is made in memory and then saved in one transaction. If saving fails, the change stays in memory,
is served from there, and is saved later. So no fault of the disk reaches a caller.
"""

import contextlib
import json
import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery import database
from irisedge.delivery.database import SEXES, Entry, UnsavedChanges
from irisedge.delivery.ledger import Ledger, read_ledger, write_ledger
from irisedge.delivery.messages import Storage

log = logging.getLogger(__name__)

MAX_UNSAVED_MESSAGES = 50_000  # about 25 MB
RETRY_S = 2
GROUP_S = 0.05  # a deferred change waits if the last sync is this recent
ERASE_S = 0.5  # between checkpoints, each of which takes removed messages out of the write-ahead log
BATCH = 1000
READ_AHEAD = 20  # rows; the first may be removed ones that are still in the file


class Outbox:
    """A durable queue, safe to use from any thread. `added` is set whenever there is a new message.

    Call `tick` several times a second.
    """

    def __init__(self, path: Path, max_messages: int, max_age_s: float) -> None:
        self.storage: Storage = "ok"
        self.added = threading.Event()
        self.counts_only = False  # once set, no prediction is served: each joins the totals
        self._path, self._max_messages, self._max_age_s = path, max_messages, max_age_s
        self._database: sqlite3.Connection | None = None
        self._unsaved = UnsavedChanges()
        self._saved_depth = self._last_position = 0
        # Until the file is open, the ledger stands in for its counters.
        self._ledger_path = path.with_suffix(".ledger")
        ledger = read_ledger(self._ledger_path)
        self._saved_answers = ledger.waiting
        self._saved_totals = Counter(ledger.model_dump(include={"recorded", "dropped", "corruptions"}))
        self._was_damaged = database.is_empty_file(path)
        # Age is running time, so that a clock that jumps years ahead drops nothing.
        self._epoch = time.monotonic()
        self._retry_at = self._erased_at = self._synced_at = 0.0
        self._needs_erasing = True  # a killed agent leaves its log behind
        self._lock = threading.RLock()
        self._warn = ThrottledWarning(log)
        self._count_lost(ledger.in_memory, "they were only in memory when the agent last stopped")
        with contextlib.suppress(OSError):  # earlier releases kept a damaged file, with its answers
            path.with_suffix(".corrupt").unlink()
        self._save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._retry_at = 0
            if not self._save(erase=True) and self._unsaved.added:
                log.error(
                    "%s: %d messages could be neither saved nor sent", self._path, len(self._unsaved.added)
                )
            self._write_ledger(sync=True)
            self._close()
            self._retry_at = float("inf")

    @property
    def depth(self) -> int:
        with self._lock:
            return self._saved_depth - len(self._unsaved.removed) + len(self._unsaved.added)

    @property
    def is_saved(self) -> bool:
        """Whether all that was recorded is on the disk."""
        with self._lock:
            return self.storage == "ok" and not (self._unsaved.answers or self._unsaved.receipts)

    @property
    def unconfirmed_through(self) -> int:
        """Messages up to this position may have been delivered, so a restart must not send them all again."""
        return self.total("unconfirmed_through")

    def mark_unconfirmed(self, position: int) -> None:
        with self._lock:
            self._unsaved.totals["unconfirmed_through"] += max(0, position - self.unconfirmed_through)

    def total(self, name: str) -> int:
        """A sex's visits that are not yet sent in counts-only mode, or `dropped` or `corruptions`."""
        with self._lock:
            return self._saved_totals[name] + self._unsaved.totals[name]

    def record(
        self,
        message: tuple[str, bytes] | None = None,
        receipts: Iterable[str] = (),
        totals: Mapping[str, int] | None = None,
        defer: bool = False,
    ) -> bool:
        """Adds a message (leaf and payload), receipts, and differences to totals. True if now on the disk.

        `defer` is for a capture that a crash would leave to be read again. In a burst of them, several share
        one sync. None is sent before it is saved, which is by the next `tick` at the latest.
        """
        kept = dict.fromkeys(receipts, True)
        with self._lock:
            if message:
                self._last_position += 1
                stamp = time.monotonic() - self._epoch
                entry = Entry.of(self._last_position, *message, stamp)
                self._unsaved.added[entry.position] = entry
            self._unsaved.receipts |= kept
            self._unsaved.totals.update(totals)
            self._unsaved.without_receipts += not kept
            if len(self._unsaved.added) > MAX_UNSAVED_MESSAGES:
                self._drop([next(iter(self._unsaved.added.values()))], "no room in memory")
            self._needs_erasing |= bool(totals)  # the log's earlier totals would give away each answer
            if defer and self.storage == "ok" and time.monotonic() - self._synced_at < GROUP_S:
                return False
            saved = self._save(erase=bool(totals))
        if message:
            self.added.set()
        return saved

    def after(self, position: int, count: int) -> list[Entry]:
        """The next `count` messages after `position`, oldest first."""
        with self._lock:
            entries = self._read(position, count)
            if self.counts_only and any(entry.leaf == "prediction" for entry in entries):
                self._count_predictions()
                return [entry for entry in self._read(position, count) if entry.leaf != "prediction"]
            return entries

    def remove(self, entries: Iterable[Entry]) -> None:
        """Saved with the next change or `tick`. A removal that a crash undoes is only a repeat."""
        with self._lock:
            # An entry may have been dropped or renumbered while it was sent, so compare before removing.
            for entry in entries:
                if self._unsaved.added.get(entry.position) == entry:
                    del self._unsaved.added[entry.position]
                elif entry in self._rows("SELECT * FROM messages WHERE position = ?", entry.position):
                    self._unsaved.removed.add(entry.position)

    def receipts(self, prefix: str) -> set[str]:
        with self._lock:
            if not self._database:  # a recovery has just replaced the file
                self._save()
            query = "SELECT key FROM receipts WHERE key >= ? AND key < ?"
            return {key for (key,) in self._rows(query, prefix, prefix + chr(0x10FFFF))}

    def forget_receipts(self, keys: Iterable[str]) -> None:
        with self._lock:
            self._unsaved.receipts |= dict.fromkeys(keys, False)
            self._save()

    def tick(self) -> None:
        """Applies the limits, saves and erases removals, and tries a failed disk again."""
        with self._lock:
            oldest = self.after(0, 1)
            excess = min(self.depth - self._max_messages, BATCH)
            if excess > 0:
                self._drop(self.after(0, excess), "over outbox_max_messages")
            cutoff = time.monotonic() - self._epoch - self._max_age_s
            if oldest and oldest[0].stamp < cutoff:
                old = [entry for entry in self.after(0, BATCH) if entry.stamp < cutoff]
                self._drop(old, "over outbox_max_age_days")
            is_due = time.monotonic() - self._erased_at >= ERASE_S
            self._save(erase=is_due and bool(self._needs_erasing or self._unsaved.removed))

    def _read(self, position: int, count: int) -> list[Entry]:
        entries: list[Entry] = []
        query = "SELECT * FROM messages WHERE position > ? ORDER BY position LIMIT ?"
        cursor = position
        while len(entries) < count and (rows := self._rows(query, cursor, max(count, READ_AHEAD))):
            cursor = rows[-1][0]
            found = [Entry(*row) for row in rows if row[0] not in self._unsaved.removed]
            intact = [entry for entry in found if entry.is_intact]
            if len(intact) < len(found):
                self._drop([entry for entry in found if not entry.is_intact], "damaged")
            entries += intact
        if self.storage != "ok":
            entries += [entry for entry in self._unsaved.added.values() if entry.position > position]
        return entries[:count]

    def _count_predictions(self) -> None:
        """Each prediction leaves in the transaction that adds it to its total."""
        position = 0
        while entries := self._read(position, BATCH):
            position = entries[-1].position
            predictions = [entry for entry in entries if entry.leaf == "prediction"]
            for entry in predictions:
                depth = self.depth
                self.remove([entry])
                self._unsaved.totals[json.loads(entry.payload)["sex"]] += depth - self.depth
            self._save(erase=bool(predictions))

    def _drop(self, entries: list[Entry], why: str) -> None:
        depth = self.depth
        self.remove(entries)
        if self.depth < depth:
            self._unsaved.totals["dropped"] += depth - self.depth
            self._warn(f"{self._path}: dropped messages: {why}")

    def _count_lost(self, count: int, why: str) -> None:
        if count > 0:
            self._unsaved.totals["dropped"] += count
            log.warning("%s: %d answers are lost: %s", self._path, count, why)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        if self._database:
            with self._handling_errors():
                return self._database.execute(query, parameters).fetchall()
        return []

    def _save(self, erase: bool = False) -> bool:
        if time.monotonic() >= self._retry_at:
            with self._handling_errors():
                store = self._database or self._open()
                if self._unsaved:
                    self._write(store, self._unsaved)
                    self.storage = "ok"
                if erase:
                    self._erase(store)
                return True
        self._needs_erasing |= erase
        self._write_ledger()
        return False

    def _erase(self, store: sqlite3.Connection) -> None:
        """Leaves nothing of removed messages or of earlier totals in the file or its log."""
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._write_ledger(sync=True)
        self.storage, self._needs_erasing, self._erased_at = "ok", False, time.monotonic()

    def _write(self, store: sqlite3.Connection, changes: UnsavedChanges) -> None:
        totals = {name: self.total(name) for name in changes.totals}
        totals["depth"] = self.depth  # shows, after a recovery, how many rows could not be read
        totals["recorded"] = self.total("recorded") + changes.answers
        database.write(store, changes, totals)
        self._needs_erasing |= bool(changes.removed)
        if changes.answers:
            self._synced_at = time.monotonic()
        self._unsaved = UnsavedChanges()
        self._set_saved(totals["depth"], {**self._saved_totals, **totals})
        self._write_ledger()

    def _set_saved(self, depth: int, totals: Mapping[str, int]) -> None:
        self._saved_depth, self._saved_totals = depth, Counter(totals)
        self._saved_answers = depth + sum(self._saved_totals[sex] for sex in SEXES)

    def _write_ledger(self, sync: bool = False) -> None:
        ledger = Ledger.model_construct(
            recorded=self._saved_totals["recorded"],
            waiting=max(0, self._saved_answers - len(self._unsaved.removed)),
            in_memory=min(self._unsaved.without_receipts, self._unsaved.answers),
            dropped=self.total("dropped"),
            corruptions=self.total("corruptions"),
        )
        write_ledger(self._ledger_path, ledger, sync)

    def _open(self) -> sqlite3.Connection:
        store = self._database = database.connect(self._path)
        summary = database.summary(store)
        removed = {position for position in self._unsaved.removed if database.holds(store, position)}
        self._account_for_losses(summary, len(self._unsaved.removed) - len(removed))
        self._unsaved.removed = removed
        if last_position := max(summary.last_position, self.unconfirmed_through):
            # What waited in memory while the file was out of reach goes after what the file holds.
            waiting = enumerate(self._unsaved.added.values(), max(last_position, self._last_position) + 1)
            self._unsaved.added = {position: entry._replace(position=position) for position, entry in waiting}
            self._last_position = max(last_position, self._last_position, *self._unsaved.added)
            self._epoch = min(self._epoch, time.monotonic() - summary.last_stamp)
        self.storage = "ok"
        return store

    def _account_for_losses(self, found: database.OutboxSummary, delivered: int) -> None:
        """Compares the file with what was last known of it. `delivered` missing rows are no loss."""
        known, known_answers = self._saved_totals, self._saved_answers
        self._set_saved(found.depth, found.totals)
        # A file whose log was cut short is sound, but lacks its newest answers.
        undone = max(0, known["recorded"] - self._saved_totals["recorded"])
        if "depth" in found.totals:
            lost = max(0, found.totals["depth"] - found.depth) + min(undone, known_answers)
        else:
            lost = known_answers - self._saved_answers
        for name in ("dropped", "corruptions"):
            if known[name] > self._saved_totals[name]:
                self._unsaved.totals[name] += known[name] - self._saved_totals[name]
        if undone or self._was_damaged:
            self._unsaved.totals["corruptions"] += 1
            self._was_damaged = False
        self._count_lost(lost - delivered, "the file was damaged, cut short or removed")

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
            self._was_damaged, self._retry_at = True, 0
