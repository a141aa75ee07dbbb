"""A folder that a vendor's SDK keeps writing to. Each finished file is taken exactly once.

A file's receipt is stored in the same transaction as its prediction, so a crash can neither lose nor repeat
it. The receipt is a hash of the name, size and time, so a file that is written again is a new capture.
"""

import contextlib
import hashlib
import logging
import os
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from irisedge.core.errors import describe
from irisedge.core.logs import ThrottledWarning
from irisedge.settings import SourceSettings
from irisedge.sources.folder import Folder
from irisedge.sources.images import image_files
from irisedge.sources.pairing import Group, group_files
from irisedge.sources.receipts import ReceiptStore
from irisedge.sources.source import Capture

log = logging.getLogger(__name__)

SETTLE_S = 0.3  # unchanged for this long, a file is tried
PATIENCE_S = 30  # unchanged for this long, a file that does not decode is not just half-written
SCAN_S = 0.1
SCAN_SHARE = 0.02  # of the time, however large the folder
FORGET_EVERY_S = 600
UNREAD = "!"  # marks the receipt of a file that gave no prediction, and so is never deleted


@dataclass
class _Waiting:
    receipt: str
    seen_at: float
    ready_at: float


class WatchedFolder(Folder):
    def __init__(self, folder: Path, settings: SourceSettings, store: ReceiptStore) -> None:
        super().__init__([], settings)
        self.ended = False
        self._folder, self._store = folder.resolve(), store
        self._pattern, self._pair_wait_s = settings.pair_pattern, settings.pair_wait_s
        self._prefix = f"{_digest(os.fsencode(self._folder))[:8]}:"
        self._taken: set[str] | None = None
        self._waiting: dict[Path, _Waiting] = {}
        self._scan_at = 0.0
        self._forget_at = time.monotonic() + FORGET_EVERY_S
        self._warn = ThrottledWarning(log)

    def next(self, wait_s: float) -> Capture | None:
        if not self._groups:
            time.sleep(max(0, min(wait_s, self._scan_at - time.monotonic())))
            if time.monotonic() >= self._scan_at:
                self._scan()
                self._groups = deque(filter(self._is_ready, group_files(self._waiting, self._pattern)))
        return self._take(self._groups.popleft()) if self._groups else None

    def skip_to(self, moment: float) -> None:
        """What is there before a request was captured without it, and may be of someone else."""
        self._scan()
        cutoff = time.time() - (time.monotonic() - moment)
        early = []
        for path in list(self._waiting):
            with contextlib.suppress(OSError):
                if self._waiting[path].seen_at < moment or path.stat().st_ctime < cutoff - 0.02:
                    early.append(self._waiting.pop(path).receipt + UNREAD)
        self._groups.clear()
        self._receipts().update(early)
        self._store.record(receipts=early)

    def _receipts(self) -> set[str]:
        if self._taken is None:
            self._taken = self._store.receipts(self._prefix)
        return self._taken

    def _scan(self) -> None:
        started = time.monotonic()
        try:
            present = {
                path: receipt for path in image_files(self._folder) if (receipt := self._receipt(path))
            }
        except OSError as error:
            self.state, self._waiting, self._scan_at = "missing", {}, started + 1
            self._warn(describe(error))
            return
        self.state, now, taken = "ok", time.monotonic(), self._receipts()
        known, self._waiting = self._waiting, {}
        for path, receipt in present.items():
            if receipt not in taken and receipt + UNREAD not in taken:
                is_unchanged = path in known and known[path].receipt == receipt
                self._waiting[path] = known[path] if is_unchanged else _Waiting(receipt, now, now + SETTLE_S)
        if self._store.is_saved:  # finishes what a crash or a full disk left undone
            self.delete(path for path, receipt in present.items() if receipt in taken)
        if now >= self._forget_at and (present or self._deletes):  # an empty folder may be a lost mount
            self._forget_all_but(present.values())
        self._scan_at = now + max(SCAN_S, (now - started) / SCAN_SHARE)

    def _forget_all_but(self, receipts: Iterable[str]) -> None:
        gone = self._receipts() - {receipt + mark for receipt in receipts for mark in ("", UNREAD)}
        self._receipts().difference_update(gone)
        self._store.forget_receipts(gone)
        self._forget_at = time.monotonic() + FORGET_EVERY_S

    def _is_ready(self, group: Group) -> bool:
        wait_s = self._pair_wait_s if group.awaits_other_eye else 0
        return all(time.monotonic() >= self._waiting[path].ready_at + wait_s for path in group.files.values())

    def _take(self, group: Group) -> Capture | None:
        files = {path: self._waiting[path] for path in group.files.values()}
        readable, faults = self.read(files)
        if any(self._receipt(path) != waiting.receipt for path, waiting in files.items()):
            return None
        now = time.monotonic()
        if young := [files[path] for path in faults if now - files[path].seen_at < PATIENCE_S]:
            young[0].ready_at = now + max(SETTLE_S, (now - young[0].seen_at) / 2)
            return None
        for fault in faults.values():
            log.warning("%s", fault)
        receipts = [waiting.receipt + UNREAD * (path in faults) for path, waiting in files.items()]
        self._receipts().update(receipts)
        frames = [frame for frames in readable.values() for frame in frames]

        def recorded() -> None:
            self.delete(path for path in readable if self._receipt(path) == files[path].receipt)

        return Capture(frames, group.request, receipts, recorded)

    def _receipt(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return self._prefix + _digest(b"%b\0%d\0%d" % (os.fsencode(path), status.st_size, status.st_mtime_ns))


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()
