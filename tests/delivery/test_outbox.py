import contextlib
import math
import resource
import signal
import sqlite3
import time

import pytest

from irisedge.core.errors import SettingsError
from irisedge.delivery import outbox as outbox_module
from irisedge.delivery.outbox import Outbox
from support.data import ROOT


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "RETRY_S", 0)
    return tmp_path / "outbox.sqlite"


def opened(path, max_messages=10**6, max_age_s=math.inf):
    return Outbox(path, max_messages, max_age_s)


def fill(outbox, numbers):
    return [outbox.record(("prediction", b"%06d" % number + b"." * 400)) for number in numbers]


def contents(outbox):
    return [int(entry.payload[:6]) for entry in outbox.after(0, 10**6)]


@contextlib.contextmanager
def no_room():
    """The kernel refuses every write to a file, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_messages_stay_in_order_until_removed(path):
    with opened(path) as outbox:
        fill(outbox, range(5))
        outbox.remove(outbox.after(0, 2))
    with opened(path) as outbox:
        fill(outbox, [5])
        assert (contents(outbox), outbox.depth) == ([2, 3, 4, 5], 4)


def test_the_oldest_go_past_the_size_limit_and_are_counted(path):
    with opened(path, max_messages=3) as outbox:
        fill(outbox, range(5))
        stale = outbox.after(0, 1)
        outbox.tick()
        outbox.remove(stale)
        assert outbox.depth == 3
    with opened(path) as outbox:
        assert (contents(outbox), outbox.total("dropped")) == ([2, 3, 4], 2)


def test_age_is_running_time_whatever_the_clock_says(path, monkeypatch):
    running = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: running[0])
    with opened(path, max_age_s=100) as outbox:
        fill(outbox, [0])
        running[0] += 60
        fill(outbox, [1])
    running[0] = 5  # a reboot
    monkeypatch.setattr(time, "time", lambda: 4e9)
    with opened(path, max_age_s=100) as outbox:
        outbox.tick()
        assert contents(outbox) == [0, 1]
        running[0] += 60
        outbox.tick()
        assert (contents(outbox), outbox.total("dropped")) == ([1], 1)


def test_on_a_full_disk_messages_wait_in_memory_and_are_saved_later(path):
    with opened(path) as outbox:
        fill(outbox, range(3))
        with no_room():
            saved = fill(outbox, range(3, 6))
            outbox.remove(outbox.after(0, 1))
            meanwhile = outbox.storage, contents(outbox), outbox.depth
        assert saved == [False] * 3
        assert meanwhile[0] != "ok"
        assert meanwhile[1:] == ([1, 2, 3, 4, 5], 5)
        outbox.tick()
        assert outbox.storage == "ok"
    with opened(path) as outbox:
        assert contents(outbox) == [1, 2, 3, 4, 5]


def test_an_outbox_that_cannot_be_opened_at_first_keeps_its_order(path):
    with opened(path) as outbox:
        fill(outbox, range(2))
    hidden = path.rename(path.with_name("hidden"))
    path.mkdir()
    with opened(path) as outbox:
        fill(outbox, range(2, 4))
        assert outbox.storage == "failing"
        path.rmdir()
        hidden.rename(path)
        outbox.tick()
        assert (contents(outbox), outbox.storage) == ([0, 1, 2, 3], "ok")


def test_memory_is_bounded_while_the_disk_fails(path, monkeypatch):
    monkeypatch.setattr(outbox_module, "MAX_UNSAVED_MESSAGES", 2)
    path.mkdir()
    with opened(path) as outbox:
        fill(outbox, range(5))
        assert (contents(outbox), outbox.total("dropped")) == ([3, 4], 3)


def test_a_file_that_is_no_database_is_set_aside(path):
    path.write_bytes(b"rubbish" * 1000)
    with opened(path) as outbox:
        assert fill(outbox, [7]) == [True]
        assert (contents(outbox), outbox.total("corruptions")) == ([7], 1)
    assert path.with_suffix(".corrupt").read_bytes().startswith(b"rubbish")


@pytest.mark.parametrize("damage", ["a page zeroed", "cut short"])
def test_what_can_be_read_of_a_damaged_file_is_kept(path, damage):
    with opened(path) as outbox:
        fill(outbox, range(300))
    data = bytearray(path.read_bytes())
    page = data.index(b"000150...") // 4096 * 4096
    if damage == "cut short":
        del data[-4096:]
    else:
        data[page : page + 4096] = bytes(4096)
    path.write_bytes(data)
    with opened(path) as outbox:
        contents(outbox)
        outbox.tick()
        kept = contents(outbox)
        assert kept == sorted(kept)
        assert 285 <= len(kept) < 300
        assert (outbox.depth, outbox.total("corruptions")) == (len(kept), 1)
        assert outbox.total("dropped") == 300 - len(kept)


@pytest.mark.parametrize("damaged", [b"prediction", b"\xffrediction"], ids=["payload", "topic"])
def test_a_message_with_a_flipped_bit_is_never_sent(path, damaged):
    with opened(path) as outbox:
        fill(outbox, range(3))
    path.write_bytes(path.read_bytes().replace(b"prediction000001", damaged + b"000009"))
    with opened(path) as outbox:
        assert (contents(outbox), outbox.depth, outbox.total("dropped")) == ([0, 2], 2, 1)


def test_a_newer_format_is_refused_and_left_alone(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(SettingsError, match="format 2 is from a newer irisedge"):
        opened(path)
    assert path.read_bytes() == before


def test_format_1_still_opens(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((ROOT / "tests/formats/outbox-1.sql").read_text())
    with opened(path) as outbox:
        assert [(entry.leaf, entry.payload) for entry in outbox.after(0, 9)] == [
            ("prediction", b'{"id":"a"}')
        ]
        assert (outbox.receipts(""), outbox.total("female")) == ({"f:1"}, 3)
