"""Finds the image files that appear below a folder: at once by inotify, and by rescans where no event comes.

Network shares give no events, and the kernel drops some when its queue is full.
"""

import contextlib
import heapq
import logging
import os
import sys
import time
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from irisedge.core.errors import describe
from irisedge.core.logs import ThrottledWarning
from irisedge.sources.compact import HashSet, sorted_compactly
from irisedge.sources.images import is_image_name, is_searched_folder, is_searched_name

log = logging.getLogger(__name__)

ARRIVED = flags.CREATE | flags.MOVED_TO
LEFT = flags.DELETE | flags.MOVED_FROM
WRITTEN = flags.MODIFY | flags.CLOSE_WRITE
MAX_FOLDERS = 2000  # past this, only a full rescan looks into the subfolders that changed longest ago


@dataclass
class _Listing:
    signature: tuple[int, int, int]  # ctime, device, inode
    entries: HashSet  # of (name, inode)
    has_subfolders: bool
    watch: int | None
    has_local_writer: bool = False
    is_change_reported: bool = False  # by events, so that it need not be listed again


class FolderMonitor:
    """The rescans yield None now and then, so that the caller can spread them over time."""

    def __init__(self, root: str) -> None:
        self.fault: str | None = None  # why the root cannot be listed
        self.writing: set[str] = set()  # files that were written to and not yet closed
        self.new_folders: list[str] = []  # for `changed_files` to list
        self.lost_events = False  # only `all_files` can make up for them
        self.listings = self.listing_errors = 0
        self._root = root
        self._listings: dict[str, _Listing] = {}
        self._watched: dict[int, str] = {}
        self._warn = ThrottledWarning(log)
        self._unreadable: set[str] = set()
        self._inotify: INotify | None = None
        if sys.platform == "linux":
            with self._rescanning_on_failure():
                self._inotify = INotify()

    def events(self, wait_s: float) -> dict[str, bool]:
        """The files that came, changed or went, each with whether it was written to."""
        if self._inotify is None:
            time.sleep(wait_s)
            return {}
        files: dict[str, bool] = {}
        for event in self._inotify.read(timeout=round(wait_s * 1000)):
            if event.mask & flags.Q_OVERFLOW:
                self.lost_events = True
                self.writing.clear()
            folder = self._watched.get(event.wd)
            if folder is None or (listing := self._listings.get(folder)) is None:
                continue
            path = f"{folder}/{event.name}"
            # On a share, the agent's own deletions give events too, but the server's writes do not.
            listing.has_local_writer |= bool(event.mask & ARRIVED)
            listing.is_change_reported |= listing.has_local_writer and bool(event.mask & (ARRIVED | LEFT))
            if event.mask & flags.ISDIR:
                if event.mask & ARRIVED and is_searched_name(event.name):
                    self.new_folders.append(path)
                    listing.has_subfolders = True
            elif is_image_name(event.name):
                files[path] = files.get(path, False) or bool(event.mask & WRITTEN)
                (self.writing.add if event.mask & flags.MODIFY else self.writing.discard)(path)
        return files

    def all_files(self) -> Iterator[str | None]:
        """Every image, in order of name."""
        self.lost_events = False
        return self._list(self._root, only_new=False)

    def changed_files(self) -> Iterator[str | None]:
        """The images that are new since their folder was last listed. A quiet folder costs one `stat`."""
        for folder in dict.fromkeys([self._root, *self._listings]):
            while self.new_folders:
                yield from self._list(self.new_folders.pop(0), only_new=True)
            if folder == self._root or folder in self._listings:
                yield from self._list(folder, only_new=True) if self._needs_listing(folder) else [None]

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None

    def _needs_listing(self, folder: str) -> bool:
        try:
            listing, signature = self._listings[folder], _signature(folder)
        except OSError, KeyError:
            return True
        if listing.is_change_reported and signature[1:] == listing.signature[1:]:
            listing.signature, listing.is_change_reported = signature, False
        return signature != listing.signature

    def _list(self, folder: str, only_new: bool) -> Iterator[str | None]:
        self.listings += 1
        previous = self._listings.get(folder)
        known = previous.entries if previous and only_new else ()
        hashes, has_subfolders = array("q"), False

        def wanted_names(entries: Iterable[os.DirEntry[str]]) -> Iterator[str]:
            nonlocal has_subfolders
            for entry in entries:
                is_folder = is_searched_folder(entry)
                if is_folder or is_image_name(entry.name):
                    has_subfolders |= is_folder
                    hashes.append(hash((entry.name, entry.inode())))
                    if hashes[-1] not in known:
                        yield entry.name + "/" * is_folder

        try:
            signature = _signature(folder)
            with os.scandir(folder) as entries:
                watch = self._watch(folder)  # before reading, so that no file falls between the two
                names = sorted_compactly(wanted_names(entries))
        except OSError as error:
            self._fail(folder, error)
            return
        if previous and previous.watch != watch:
            self._forget(folder)
        self._listings[folder] = _Listing(signature, HashSet(hashes), has_subfolders, watch)
        self.fault = None if folder == self._root else self.fault
        self._forget_quiet_folders()
        yield None
        for name in names:
            path = f"{folder}/{name}"
            yield from self._list(path[:-1], only_new) if name.endswith("/") else [path]

    def _watch(self, folder: str) -> int | None:
        with self._rescanning_on_failure():
            if self._inotify:
                watch: int = self._inotify.add_watch(folder, ARRIVED | LEFT | WRITTEN)
                self._watched[watch] = folder
                return watch
        return None

    def _fail(self, folder: str, error: OSError) -> None:
        self._forget(folder)
        if folder == self._root:
            self.fault = describe(error)
            self.listing_errors += 1
            self._warn(self.fault)
        elif isinstance(error, PermissionError):
            if folder not in self._unreadable:
                log.warning("passing over %s", describe(error))
            self._unreadable.add(folder)
        elif not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.listing_errors += 1
            self._warn(describe(error))

    def _forget(self, folder: str) -> None:
        listing = self._listings.pop(folder, None)
        # A renamed folder keeps its watch, which by now may be filed under the new name.
        if self._inotify and listing and listing.watch and self._watched.get(listing.watch) == folder:
            del self._watched[listing.watch]
            with contextlib.suppress(OSError):  # the kernel removes a deleted folder's watch itself
                self._inotify.rm_watch(listing.watch)

    def _forget_quiet_folders(self) -> None:
        if len(self._listings) > MAX_FOLDERS:
            ranks = {path: (kept.has_subfolders, kept.signature) for path, kept in self._listings.items()}
            ranks.pop(self._root, None)
            for folder in heapq.nsmallest(MAX_FOLDERS // 4, ranks, key=ranks.__getitem__):
                self._forget(folder)

    @contextlib.contextmanager
    def _rescanning_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._warn(
                f"{self._root}: no inotify events ({error.strerror}), so new files are found by rescans"
            )


def _signature(folder: str) -> tuple[int, int, int]:
    status = os.stat(folder)  # noqa: PTH116
    return status.st_ctime_ns, status.st_dev, status.st_ino
