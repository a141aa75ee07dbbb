"""The outbox's SQLite file: its format, its statements, and the recovery of a damaged one."""

import contextlib
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

from irisedge.core.errors import SettingsError
from irisedge.core.terms import Sex

FORMAT = 1
SEXES: tuple[Sex, ...] = get_args(Sex)
SCHEMA = f"""
BEGIN;
CREATE TABLE messages (
    position INTEGER PRIMARY KEY,
    leaf TEXT NOT NULL,      -- the topic's last level
    payload BLOB NOT NULL,
    stamp REAL NOT NULL,     -- seconds that the agent had run, over all its starts
    checksum INTEGER NOT NULL
);
CREATE TABLE receipts (key TEXT NOT NULL UNIQUE);            -- a watched folder's files that were taken
CREATE TABLE totals (name TEXT NOT NULL UNIQUE, value INTEGER NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
KEEP_RECEIPT = "INSERT OR IGNORE INTO receipts VALUES (?)"
FORGET_RECEIPT = "DELETE FROM receipts WHERE key = ?"
SET_TOTAL = "INSERT INTO totals VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
ROWS_BEFORE = "SELECT position, payload FROM messages WHERE position < ? ORDER BY position DESC LIMIT ?"
ROWS_AFTER = "SELECT position, payload FROM messages WHERE position > ? ORDER BY position LIMIT ?"
BLANK_PAYLOAD = "UPDATE messages SET payload = zeroblob(length(payload)) WHERE position = ?"
PAGE_BYTES = 4096
MOVABLE_ROWS = 3 * PAGE_BYTES // 200  # SQLite balances three pages at once, and no message is under 200 bytes
PAGE_COUNT = slice(28, 32)  # in the file's header; where it is 0, SQLite goes by the file's size
TABLES = ("messages", "receipts", "totals")
CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Entry(NamedTuple):
    """A row of `messages`. SQLite does not notice a flipped bit in one, so each has a checksum."""

    position: int
    leaf: str
    payload: bytes
    stamp: float
    checksum: int

    @classmethod
    def of(cls, position: int, leaf: str, payload: bytes, stamp: float) -> Self:
        return cls(position, leaf, payload, stamp, zlib.crc32(f"{leaf} {stamp!r} ".encode() + payload))

    @property
    def is_intact(self) -> bool:
        return isinstance(self.payload, bytes) and self == self.of(*self[:-1])


@dataclass
class UnsavedChanges:
    """What is to be saved in one transaction."""

    added: dict[int, Entry] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    receipts: dict[str, bool] = field(default_factory=dict)  # False: to be forgotten
    totals: Counter[str] = field(default_factory=Counter)  # differences
    without_receipts: int = 0  # answers that could not be made again from their files

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.receipts or self.totals)

    @property
    def answers(self) -> int:
        return len(self.added) + sum(max(0, self.totals[sex]) for sex in SEXES)


class OutboxSummary(NamedTuple):
    """What the outbox reads from the file when it opens."""

    depth: int
    last_position: int
    last_stamp: float
    totals: dict[str, int]


def connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=0.1, check_same_thread=False)
    database.text_factory = _lenient_text
    try:
        # Exclusive locking needs no shared-memory file, so the outbox still opens on a full disk.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("PRAGMA cache_size = -256")  # KiB; a queue is read once, from its ends
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise SettingsError(f"{path}: format {found} is from a newer irisedge; this one reads {FORMAT}")
        database.executescript(
            "PRAGMA auto_vacuum = FULL;" * (not found)
            + "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304;"
        )
        if not found:
            database.executescript(SCHEMA)
    except BaseException:
        database.close()
        raise
    return database


def summary(database: sqlite3.Connection) -> OutboxSummary:
    depth, last_position = database.execute("SELECT count(*), max(position) FROM messages").fetchone()
    totals = dict(database.execute("SELECT name, CAST(value AS INTEGER) FROM totals").fetchall())
    with contextlib.closing(database.execute("SELECT * FROM messages ORDER BY position DESC")) as rows:
        last_stamp = next((entry.stamp for entry in map(Entry._make, rows) if entry.is_intact), 0)
    return OutboxSummary(depth, last_position or 0, last_stamp, totals)


def write(database: sqlite3.Connection, changes: UnsavedChanges, totals: Mapping[str, int]) -> None:
    """`totals` holds new values, where `changes` has differences."""
    # A removal that a power cut undoes is only a repeat, and not worth a wait for the disk.
    only_removals = not (changes.added or changes.receipts or changes.totals)
    database.execute(f"PRAGMA synchronous = {'NORMAL' if only_removals else 'FULL'}")
    with database:
        _erase_messages(database, changes.removed)
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", changes.added.values())
        for key, is_kept in changes.receipts.items():
            database.execute(KEEP_RECEIPT if is_kept else FORGET_RECEIPT, (key,))
        database.executemany(SET_TOTAL, totals.items())


def _erase_messages(database: sqlite3.Connection, positions: set[int]) -> None:
    """Deleting moves nearby rows between pages, and `secure_delete` misses the copies that they leave.

    So every row that can move is blank meanwhile. A payload of the same size is overwritten in place.
    """
    nearby: dict[int, bytes | None] = {}  # only damage makes a payload null
    for position in positions:
        for step, query in ((-1, ROWS_BEFORE), (1, ROWS_AFTER)):
            if position + step not in positions:
                nearby.update(database.execute(query, (position, MOVABLE_ROWS)))
    kept = [(payload, position) for position, payload in nearby.items() if position not in positions]
    if positions and not kept:  # none stays, and this also wipes any copies that an earlier release left
        database.execute("DELETE FROM messages")
        return
    database.executemany(BLANK_PAYLOAD, zip(positions.union(nearby)))
    database.executemany("DELETE FROM messages WHERE position = ?", zip(positions))
    database.executemany("UPDATE messages SET payload = coalesce(?, x'') WHERE position = ?", kept)


def holds(database: sqlite3.Connection, position: int) -> bool:
    return bool(database.execute("SELECT 1 FROM messages WHERE position = ?", (position,)).fetchone())


def is_empty_file(path: Path) -> bool:
    """SQLite would take a file that was cut to nothing for a new one."""
    try:
        return path.stat().st_size == 0
    except OSError:
        return False


def is_corruption(error: Exception) -> bool:
    return (
        isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorcode", 0) & 0xFF in CORRUPTION_CODES
    )


def recover(path: Path) -> None:
    """Replace the file by one that holds every row still readable. No copy is kept: it would hold answers."""
    fresh = path.with_suffix(".new")
    for leftover in path.parent.glob(f"{fresh.name}*"):
        leftover.unlink()
    connect(fresh).close()
    if not _has_tables(path):
        _copy_first_page(fresh, path)
    with contextlib.closing(connect(fresh)) as new, contextlib.closing(_open_damaged(path)) as old, new:
        for table in TABLES:
            for row in _readable_rows(old, table):
                new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row)
    path.with_name(f"{path.name}-wal").unlink(missing_ok=True)
    fresh.replace(path)


def _open_damaged(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.text_factory = _lenient_text
    with contextlib.suppress(sqlite3.DatabaseError):
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
    return database


def _has_tables(path: Path) -> bool:
    with contextlib.closing(_open_damaged(path)) as database, contextlib.suppress(sqlite3.DatabaseError):
        return {name for (name,) in database.execute("SELECT name FROM sqlite_master")} >= set(TABLES)
    return False


def _copy_first_page(source: Path, target: Path) -> None:
    """The first page holds only the header and the schema, which are the same in every outbox."""
    page = bytearray(source.read_bytes()[:PAGE_BYTES])
    page[PAGE_COUNT] = bytes(4)
    with target.open("r+b") as file:
        file.write(page)


def _readable_rows(database: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    query = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    after, stride = 0, 1.0
    while stride < 2**40:
        try:
            row = database.execute(query, (after,)).fetchone()
        except sqlite3.DatabaseError:
            # Skip the damaged pages, with a growing stride.
            after, stride = after + int(stride), stride * 1.02
            continue
        if row is None or row[0] <= after:
            return
        after, stride = row[0], 1.0
        yield row[1:]


def _lenient_text(data: bytes) -> str:
    return data.decode(errors="replace")
