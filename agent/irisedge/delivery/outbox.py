"""The queue of undelivered messages, and the little state that must change together with it."""

import json
import logging
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.database import Entry
from irisedge.delivery.messages import Storage
from irisedge.delivery.store import OutboxStore

log = logging.getLogger(__name__)

MAX_UNSAVED_MESSAGES = 50_000  # about 25 MB
GROUP_S = 0.05  # a deferred change waits if the last sync is this recent
ERASE_S = 0.5  # between checkpoints, each of which takes removed messages out of the write-ahead log
BATCH = 1000
READ_AHEAD = 20  # rows; the first may be removed ones that are still in the file


class Outbox:
    """A durable queue, safe to use from any thread. `added` is set whenever there is a new message.

    Call `tick` several times a second.
    """

    def __init__(self, path: Path, max_messages: int, max_age_s: float) -> None:
        self.added = threading.Event()
        self.counts_only = False  # once set, no prediction is served: each joins the totals
        self._path, self._max_messages, self._max_age_s = path, max_messages, max_age_s
        self._store, self._lock = OutboxStore(path), threading.RLock()
        self._warn = ThrottledWarning(log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._store.close()

    @property
    def storage(self) -> Storage:
        return self._store.storage

    @property
    def depth(self) -> int:
        with self._lock:
            return self._store.depth

    @property
    def is_saved(self) -> bool:
        """Whether all that was recorded is on the disk."""
        with self._lock:
            return self.storage == "ok" and not (self._store.unsaved.answers or self._store.unsaved.receipts)

    @property
    def unconfirmed_through(self) -> int:
        """Messages up to this position may have been delivered, so a restart must not send them all again."""
        return self.total("unconfirmed_through")

    def mark_unconfirmed(self, position: int) -> None:
        with self._lock:
            self._store.unsaved.totals["unconfirmed_through"] += max(0, position - self.unconfirmed_through)

    def total(self, name: str) -> int:
        """A sex's visits that are not yet sent in counts-only mode, or `dropped` or `corruptions`."""
        with self._lock:
            return self._store.total(name)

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
                self._store.append(*message)
            self._store.unsaved.receipts |= kept
            self._store.unsaved.totals.update(totals)
            self._store.unsaved.without_receipts += not kept
            if len(self._store.unsaved.added) > MAX_UNSAVED_MESSAGES:
                self._drop([next(iter(self._store.unsaved.added.values()))], "no room in memory")
            self._store.needs_erasing |= bool(totals)  # earlier totals in the log give away each answer
            if defer and self.storage == "ok" and time.monotonic() - self._store.synced_at < GROUP_S:
                return False
            saved = self._store.save(erase=bool(totals))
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
                if self._store.unsaved.added.get(entry.position) == entry:
                    del self._store.unsaved.added[entry.position]
                elif entry in self._store.rows("SELECT * FROM messages WHERE position = ?", entry.position):
                    self._store.unsaved.removed.add(entry.position)

    def receipts(self, prefix: str) -> set[str]:
        with self._lock:
            if not self._store.is_open:  # a recovery has just replaced the file
                self._store.save()
            query = "SELECT key FROM receipts WHERE key >= ? AND key < ?"
            return {key for (key,) in self._store.rows(query, prefix, prefix + chr(0x10FFFF))}

    def forget_receipts(self, keys: Iterable[str]) -> None:
        with self._lock:
            self._store.unsaved.receipts |= dict.fromkeys(keys, False)
            self._store.save()

    def tick(self) -> None:
        """Applies the limits, saves and erases removals, and tries a failed disk again."""
        with self._lock:
            oldest = self.after(0, 1)
            excess = min(self.depth - self._max_messages, BATCH)
            if excess > 0:
                self._drop(self.after(0, excess), "over outbox_max_messages")
            cutoff = self._store.running_s - self._max_age_s
            if oldest and oldest[0].stamp < cutoff:
                old = [entry for entry in self.after(0, BATCH) if entry.stamp < cutoff]
                self._drop(old, "over outbox_max_age_days")
            is_due = time.monotonic() - self._store.erased_at >= ERASE_S
            self._store.save(erase=is_due and bool(self._store.needs_erasing or self._store.unsaved.removed))

    def _read(self, position: int, count: int) -> list[Entry]:
        entries: list[Entry] = []
        query = "SELECT * FROM messages WHERE position > ? ORDER BY position LIMIT ?"
        cursor = position
        while len(entries) < count and (rows := self._store.rows(query, cursor, max(count, READ_AHEAD))):
            cursor = rows[-1][0]
            found = [Entry(*row) for row in rows if row[0] not in self._store.unsaved.removed]
            intact = [entry for entry in found if entry.is_intact]
            if len(intact) < len(found):
                self._drop([entry for entry in found if not entry.is_intact], "damaged")
            entries += intact
        if self.storage != "ok":
            entries += [entry for entry in self._store.unsaved.added.values() if entry.position > position]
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
                self._store.unsaved.totals[json.loads(entry.payload)["sex"]] += depth - self.depth
            self._store.save(erase=bool(predictions))

    def _drop(self, entries: list[Entry], why: str) -> None:
        depth = self.depth
        self.remove(entries)
        if self.depth < depth:
            self._store.unsaved.totals["dropped"] += depth - self.depth
            self._warn(f"{self._path}: dropped messages: {why}")
