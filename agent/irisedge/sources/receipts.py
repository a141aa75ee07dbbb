"""How a folder remembers which files it has dealt with.

A receipt is stored in the same transaction as its prediction, so a crash can neither lose nor repeat a
capture. It holds hashes only, and reads `FOLDER:HEAD:MARK:INODE:CTIME:CHECKSUM`. A file has two, which differ
in HEAD: a hash of its size and modification time with its path, and the same with its inode, which finds it
again after a move. Version 1 stored `FOLDER:HEAD` by path alone, with `!` after it if the file was not read.

Receipts are looked up one at a time, so memory does not grow with the folder.
"""

import hashlib
import os
import zlib
from array import array
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.sources.compact import HashSet
from irisedge.sources.file_stamp import FileStamp

HEAD_LENGTH = 8 + 1 + 24  # FOLDER:HEAD
MAX_DELETED = 4000


class ReceiptStore(Protocol):
    """The agent keeps receipts in the same transaction as predictions. A tool keeps none."""

    @property
    def is_saved(self) -> bool:
        """Whether all that was recorded is on the disk."""

    def receipts(self, prefix: str) -> set[str]:
        """The saved receipts that start so. This is asked for every file, so it must use an index."""

    def record(self, *, receipts: Iterable[str]) -> bool: ...

    def forget_receipts(self, keys: Iterable[str]) -> None: ...


class NoReceipts:
    """The store of a tool, whose receipts last only while it runs."""

    is_saved = False

    def receipts(self, prefix: str) -> set[str]:
        return set()

    def record(self, *, receipts: Iterable[str]) -> bool:
        return False

    def forget_receipts(self, keys: Iterable[str]) -> None:
        pass


class Mark(StrEnum):
    """What became of a file."""

    ANSWERED = "a"
    SKIPPED = "s"  # discarded or unreadable, and so never deleted


def checksum_of(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


class Receipts:
    """One folder's receipts. Changes count at once, and reach the store at `flush`."""

    def __init__(self, store: ReceiptStore, folder: bytes) -> None:
        self._store, self._prefix = store, f"{digest(folder)[:8]}:"
        self._unsaved: dict[str, set[str]] = {}  # by head
        self._added: set[str] = set()
        self._removed: set[str] = set()
        self._deleted: set[str] = set()
        self._present: array[int] | None = None  # hashes of heads, while a census is on
        self._absent = array("q")

    def find(self, stamp: FileStamp, was_written: bool = False) -> Mark | None:
        """None for a new capture. `was_written` says that it was seen being written since its last look."""
        heads = self._heads(stamp)
        if self._present is not None:
            self._present.extend(map(hash, heads))
        keys = self._keys(heads[0]) - self._deleted
        if exact := [key for key in keys if f":{_change(stamp)}:" in key]:
            return Mark(exact[0][HEAD_LENGTH + 1])
        keys = keys.union(*map(self._keys, heads[1:])) - self._deleted
        if not keys:
            return None
        same = next(filter(None, (_recognise(key, stamp, was_written) for key in sorted(keys))), None)
        if same:
            self.add(stamp, *same)
            return same[0]
        self._replace(heads, [])
        return None

    def issue(self, stamp: FileStamp, mark: Mark, checksum: str = "") -> list[str]:
        """Returns the file's receipts, which the caller stores with its prediction."""
        heads = self._heads(stamp)
        keys = [f"{head}:{mark}:{_change(stamp)}:{checksum}" for head in heads]
        self._replace(heads, keys)
        return keys

    def add(self, stamp: FileStamp, mark: Mark, checksum: str = "") -> None:
        """Like `issue`, for receipts that go with no prediction."""
        self._added.update(self.issue(stamp, mark, checksum))

    def note_deleted(self, stamp: FileStamp) -> None:
        """Its receipts no longer count. They stay stored a while, since a power cut can undo the deletion."""
        if len(self._deleted) > MAX_DELETED:
            self._replace([key[:HEAD_LENGTH] for key in self._deleted], [])
        self._deleted.update(*map(self._keys, self._heads(stamp)))

    def flush(self) -> None:
        if self._added:
            self._store.record(receipts=self._added)
        if self._removed:
            self._store.forget_receipts(self._removed)
        self._added, self._removed = set(), set()
        if self._store.is_saved:
            self._unsaved.clear()

    def begin_census(self) -> None:
        """Call `find` for every file that exists, and then `end_census`."""
        self._present = array("q")

    def end_census(self) -> Iterator[None]:
        """Forgets, step by step, the files that two censuses in a row missed. One can miss a moving file."""
        present, self._present = HashSet(self._present or array("q")), None
        missed_before, self._absent = HashSet(self._absent), array("q")
        for bucket in range(256):
            for key in self._store.receipts(f"{self._prefix}{bucket:02x}"):
                if hash(key[:HEAD_LENGTH]) in present:
                    continue
                if hash(key) in missed_before:
                    self._removed.add(key)
                else:
                    self._absent.append(hash(key))
            yield

    def forget_all(self) -> None:
        self.flush()
        for prefix in (f"{self._prefix}{digit:x}" for digit in range(16)):  # in parts, to bound the memory
            self._store.forget_receipts(self._store.receipts(prefix))
        self._store.forget_receipts(key for keys in self._unsaved.values() for key in keys)

    def _heads(self, stamp: FileStamp) -> list[str]:
        names = [os.fsencode(stamp.path), *[b"%d" % stamp.inode] * stamp.has_one_name]
        return [self._prefix + digest(b"%b\0%d\0%d" % (name, stamp.size, stamp.mtime_ns)) for name in names]

    def _keys(self, head: str) -> set[str]:
        return self._unsaved[head] if head in self._unsaved else self._store.receipts(head)

    def _replace(self, heads: list[str], keys: list[str]) -> None:
        for head in heads:
            old, new = self._keys(head), {key for key in keys if key.startswith(head)}
            self._added -= old - new
            self._deleted -= old
            self._removed |= old
            self._removed -= new
            self._unsaved[head] = new


def _hashed(number: int) -> str:
    return checksum_of(b"%d" % number)


def _change(stamp: FileStamp) -> str:
    """Writing to a file or moving it changes its ctime, and no program can set that back."""
    return f"{_hashed(stamp.inode)}:{_hashed(stamp.ctime_ns)}"


def _recognise(key: str, stamp: FileStamp, was_written: bool) -> tuple[Mark, str] | None:
    """Given a receipt with its size and time: the mark and checksum that it inherits, if it is that file."""
    if len(key) <= HEAD_LENGTH + 1:  # version 1
        return None if was_written else (Mark.SKIPPED if key.endswith("!") else Mark.ANSWERED, "")
    _, mark, inode, _, checksum = key[HEAD_LENGTH:].split(":")
    if not checksum:  # it was never read, so only its inode can tell
        return (Mark.SKIPPED, "") if inode == _hashed(stamp.inode) and not was_written else None
    try:
        is_same = checksum_of(read_limited(Path(stamp.path), IMAGE_FILE_BYTES)) == checksum
    except IrisEdgeError:
        return None
    return (Mark(mark), checksum) if is_same else None
