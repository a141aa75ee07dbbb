"""The dashboard's SQLite file, which is a stored format.

Each visit is added to the totals of its kiosk, of the kiosk's group and of the fleet, by interval, by UTC
day and for all time. So a page reads about as many rows however large the fleet is. Rows are in order of
time, which keeps a commit's writes together.
"""

import contextlib
import secrets
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from irisedge.core.errors import SettingsError, describe
from irisedge.core.files import lock_folder

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"irsd")
SCHEMA = f"""
CREATE TABLE totals (
    span INTEGER NOT NULL,   -- seconds: 900, 86400, or 2**40 for all time
    level INTEGER NOT NULL,  -- 0 the fleet, 1 a group, 2 a kiosk
    start INTEGER NOT NULL,  -- Unix time, a multiple of the span
    name TEXT NOT NULL,      -- of the group or the kiosk
    model INTEGER NOT NULL,  -- models.number, or 0 if it is not known
    female INTEGER NOT NULL,
    male INTEGER NOT NULL,
    undetermined INTEGER NOT NULL,
    PRIMARY KEY (span, level, start, name, model)
) WITHOUT ROWID;
CREATE TABLE models (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, rates TEXT);  -- the card's, as JSON
CREATE TABLE kiosks (device TEXT PRIMARY KEY, group_name TEXT NOT NULL, model TEXT) WITHOUT ROWID;
CREATE TABLE seen (key INTEGER PRIMARY KEY, day INTEGER NOT NULL);  -- a hash of each stored message's id
CREATE TABLE session (client_id TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
"""


@contextlib.contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Creates the file if need be. A second dashboard is kept out, since the two would share one session."""
    with contextlib.ExitStack() as parts:
        try:
            lock = path.with_name(f"{path.name}.lock")
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.touch()
            parts.enter_context(lock_folder(lock, wait=False))
            database = parts.enter_context(contextlib.closing(sqlite3.connect(path, check_same_thread=False)))
            _check_or_create(database, path)
        except BlockingIOError:
            raise SettingsError(f"{path}: another dashboard is using this database") from None
        except OSError as error:
            raise SettingsError(f"--database: {describe(error)}") from None
        except sqlite3.Error as error:
            raise SettingsError(f"{path}: {error}") from None
        yield database


@contextlib.contextmanager
def open_for_reading(path: Path) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        yield database


def client_id(database: sqlite3.Connection) -> str:
    """The broker's session belongs to the file, so it survives a move to another host."""
    return str(database.execute("SELECT client_id FROM session").fetchone()[0])


def _check_or_create(database: sqlite3.Connection, path: Path) -> None:
    is_new = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
    if not is_new and database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise SettingsError(f"{path}: not a dashboard's database")
    if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise SettingsError(f"{path}: format {found} is from a newer irisedge; this one reads {FORMAT}")
    # A message is acknowledged once it is committed, so a commit must survive a power cut.
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
    )
    if is_new:
        with database:
            database.executescript(f"BEGIN; {SCHEMA}")
            database.execute("INSERT INTO session VALUES (?)", (f"dashboard-{secrets.token_hex(6)}",))
