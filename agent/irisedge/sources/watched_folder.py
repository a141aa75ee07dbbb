"""A folder that a vendor's SDK keeps writing to. Each finished capture is taken exactly once.

Two things keep a pause private. Files that are there at `resume` get a receipt, and no file whose own times
lie before `resume` is read. The second needs nothing but that moment, so it holds when receipts are lost.
"""

import math
import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from irisedge.core.memory import return_freed_memory
from irisedge.settings import SourceSettings
from irisedge.sources.file_stamp import FileStamp, stamp_of
from irisedge.sources.folder import FileSource
from irisedge.sources.folder_monitor import FolderMonitor
from irisedge.sources.open_requests import EARLY_S, OpenRequests
from irisedge.sources.pairing import FileGroup, group_files
from irisedge.sources.receipts import Mark, Receipts, ReceiptStore, digest
from irisedge.sources.rescans import Rescan
from irisedge.sources.source import StillVisit

SETTLE_S = 0.3  # unchanged for this long, a file is tried
OPEN_SETTLE_S = 3  # the same, while its writer has not closed it
UNREADABLE_AFTER_S = 30  # unchanged for this long, a file that does not decode is not just half-written
CLOCK_TICK_S = 0.01  # file times lag the clock by up to this much
REGROUP_S = 0.05
MAX_WAITING = 1000  # the rest of a backlog stays on the disk until there is room

POLL_S, FULL_RESCAN_S, CENSUS_S = 0.25, 1, 600
IDLE_CPU_SHARE, BUSY_CPU_SHARE = 0.002, 0.1


@dataclass
class _WaitingFile:
    stamp: FileStamp
    seen_at: float  # by time.monotonic, like the next two
    written_at: float
    ready_at: float
    is_backlog: bool  # found by a full rescan, so nobody stands waiting for it


class WatchedFolder(FileSource):
    """The folder need not exist yet."""

    def __init__(self, folder: Path, settings: SourceSettings, store: ReceiptStore) -> None:
        root = folder.resolve()
        super().__init__(settings, Receipts(store, os.fsencode(root)))
        self._store, self._monitor = store, FolderMonitor(str(root))
        self._waiting: dict[str, _WaitingFile] = {}
        self._ready: deque[FileGroup] = deque()
        self._requests: OpenRequests | None = None
        self._read_at = self._paused_at = time.time()
        self._discarded_at = -math.inf
        self._grouped_at, self._census_at = 0.0, time.monotonic() + CENSUS_S
        self._unfinished: dict[str, float] = {}  # half-written when a pause ended; skipped until this time
        self._failed_deletions = 0
        self._is_only_lone_eyes = self._is_behind = self._has_new_files = False
        self._poll = Rescan(self._poll_folders, POLL_S, IDLE_CPU_SHARE)
        self._rescan = Rescan(self._rescan_files, FULL_RESCAN_S, IDLE_CPU_SHARE)

    def next(self, wait_s: float) -> StillVisit | None:
        is_busy = self._ready or self._poll.is_running or (self._rescan.is_running and self._has_room())
        self._update(0 if is_busy else min(wait_s, REGROUP_S) if self._waiting else wait_s)
        self.state, self._read_at = "missing" if self.fault else "ok", time.time()
        may_overtake = self._is_behind and self._has_new_files
        if not self._ready or (may_overtake and time.monotonic() > self._grouped_at + REGROUP_S):
            self._regroup()
        if not self._ready:
            self._reader.discard()  # a file that was read ahead has gone
        return self._take(self._ready.popleft()) if self._ready else None

    def rest(self) -> None:
        super().rest()
        self._update(0)
        self.state = "missing" if self.fault else "closed"

    def discard_backlog(self) -> float:
        self._paused_at, self._discarded_at = self._read_at, time.time()
        self._update(0)
        for file in list(self._waiting.values()):
            self._skip(file)
        self._unfinished = dict.fromkeys(self._monitor.writing, time.monotonic() + UNREADABLE_AFTER_S)
        self._ready.clear()
        self._poll.hasten()
        self._receipts.flush()
        time.sleep(CLOCK_TICK_S)
        return self._discarded_at

    def restore(self, discarded_at: float) -> None:
        self._discarded_at = discarded_at

    def expect(self, requests: Mapping[str, float]) -> None:
        self._requests = self._requests or OpenRequests(self.settings.pair_pattern)
        if self._requests.update(requests):
            self._ready.clear()

    def reconfigure(self, settings: SourceSettings) -> None:
        super().reconfigure(settings)
        self._requests = None

    def close(self) -> None:
        super().close()
        self._monitor.close()

    def _update(self, wait_s: float) -> None:
        """Notes what has changed in the folder. It decodes nothing."""
        self._receipts.flush()
        for path, was_written in self._monitor.events(wait_s if self._monitor.listings else 0).items():
            self._examine(path, was_written)
        for file in list(filter(self._is_unrequested, self._waiting.values())) if self._requests else ():
            self._skip(file)
        if self._monitor.lost_events:
            self._rescan.hasten()
        if self._monitor.new_folders:
            self._poll.hasten()
        if self._has_room():
            self._rescan.step()
        self._poll.step()
        self.fault = self._monitor.fault
        self._receipts.flush()

    def _has_room(self) -> bool:
        """A lone eye does not count, since its partner may be further on in the backlog."""
        return len(self._waiting) < MAX_WAITING / 2 or self._is_only_lone_eyes

    def _poll_folders(self) -> Iterator[None]:
        listings = self._monitor.listings
        for path in self._monitor.changed_files():
            if path:
                self._examine(path)
            yield
        self._poll.cpu_share = IDLE_CPU_SHARE if self._monitor.listings == listings else BUSY_CPU_SHARE

    def _rescan_files(self) -> Iterator[None]:
        """Finds files rewritten on a share, retries deletions, and forgets files that are gone."""
        is_census = time.monotonic() >= self._census_at
        if is_census:
            self._receipts.begin_census()
        errors, files, self._failed_deletions = self._monitor.listing_errors, 0, 0
        for path in self._monitor.all_files():
            if path:
                files += 1
                self._examine(path, is_backlog=True)
            yield
        self.undeletable = self._failed_deletions
        if files > MAX_WAITING:
            return_freed_memory()
        may_be_unmounted = not files and not self.settings.delete_after
        if is_census and errors == self._monitor.listing_errors and not may_be_unmounted:
            self._census_at = time.monotonic() + CENSUS_S
            yield from self._receipts.end_census()

    def _examine(self, path: str, was_written: bool = False, is_backlog: bool = False) -> None:
        """Brings a file's entry up to date."""
        stamp, known = stamp_of(path), self._waiting.get(path)
        mark = stamp and self._receipts.find(stamp, was_written)
        if stamp and time.monotonic() < self._unfinished.get(path, 0):
            self._receipts.add(stamp, mark := Mark.SKIPPED)
        if path not in self._monitor.writing:
            self._unfinished.pop(path, None)
        if stamp is None or mark:
            self._waiting.pop(path, None)
            if stamp and mark == Mark.ANSWERED and is_backlog and self._store.is_saved:
                self._failed_deletions += not self._delete(stamp)  # a crash, a full disk or an error left it
            return
        if known and not was_written and known.stamp == stamp:
            return
        now = time.monotonic()
        written_at = now - max(0, time.time() - stamp.ctime_ns / 1e9 - CLOCK_TICK_S)
        settle_s = OPEN_SETTLE_S if path in self._monitor.writing else SETTLE_S
        file = _WaitingFile(stamp, now, written_at, now + settle_s, is_backlog)
        if self._is_from_a_pause(file) or self._is_unrequested(file):
            self._skip(file)
        elif known or is_backlog or len(self._waiting) < 2 * MAX_WAITING:
            self._waiting[path] = file
            self._has_new_files |= not is_backlog
        else:
            self._monitor.lost_events = True

    def _is_from_a_pause(self, file: _WaitingFile) -> bool:
        if time.time() < self._discarded_at:  # the clock was set back, so times say nothing
            return False
        modified, changed = file.stamp.mtime_ns / 1e9, file.stamp.ctime_ns / 1e9
        # One that was written elsewhere during the pause, and moved here later, shows it only by its mtime.
        return changed < self._discarded_at or self._paused_at <= modified < self._discarded_at

    def _is_unrequested(self, file: _WaitingFile) -> bool:
        if self._requests is None or time.monotonic() - file.written_at <= EARLY_S:
            return False
        return not self._requests.accepts(file.stamp.path, file.written_at)

    def _skip(self, file: _WaitingFile) -> None:
        self._waiting.pop(file.stamp.path, None)
        self._receipts.add(file.stamp, Mark.SKIPPED)

    def _regroup(self) -> None:
        now = time.monotonic()
        backlog = sum(file.is_backlog for file in self._waiting.values())
        self._has_new_files = backlog < len(self._waiting)
        self._is_behind = backlog >= MAX_WAITING / (20 if self._is_behind else 2)
        paths = [
            path
            for path, file in sorted(self._waiting.items(), key=lambda item: self._rank(item[1]))
            if not self._requests or self._requests.accepts(path, file.written_at)
        ]
        groups = list(group_files(paths, self.settings.pair_pattern))
        self._is_only_lone_eyes = bool(groups) and all(group.awaits_other_eye for group in groups)
        self._ready = deque(group for group in groups if self._ready_at(group) <= now)
        self._grouped_at = time.monotonic()

    def _rank(self, file: _WaitingFile) -> tuple[bool, int, str]:
        """In the order of arrival, but a new capture does not wait for a long backlog."""
        return self._is_behind and file.is_backlog, file.stamp.ctime_ns, file.stamp.path

    def _ready_at(self, group: FileGroup) -> float:
        files = [self._waiting[path] for path in group.files.values()]
        if group.awaits_other_eye and files[0].is_backlog and self._rescan.is_running:
            return math.inf
        return max(file.ready_at for file in files) + self.settings.pair_wait_s * group.awaits_other_eye

    def _take(self, group: FileGroup) -> StillVisit | None:
        waiting = [self._waiting.get(path) for path in group.files.values()]
        if (
            not all(file and self._is_unchanged(file) for file in waiting)
            or self._ready_at(group) > time.monotonic()
        ):
            return None
        files = self._reader.read(group, self._ready)
        if any(file.stamp is None or stamp_of(file.path) != file.stamp for file in files):
            return None
        now = time.monotonic()
        for file in (self._waiting[loaded.path] for loaded in files if loaded.fault):
            if now - file.seen_at < UNREADABLE_AFTER_S:
                file.ready_at = now + max(SETTLE_S, (now - file.seen_at) / 2)
                return None
        for loaded in files:
            del self._waiting[loaded.path]
        key = digest(ascii(sorted((file.stamp[:3], file.checksum) for file in files if file.stamp)).encode())
        return self._visit(files, group.request, key)

    def _is_unchanged(self, file: _WaitingFile) -> bool:
        """Its ctime is left out, since deleting another link to the file changes that."""
        stamp = stamp_of(file.stamp.path)
        if stamp and stamp._replace(ctime_ns=0) == file.stamp._replace(ctime_ns=0):
            return True
        self._examine(file.stamp.path)
        return False
