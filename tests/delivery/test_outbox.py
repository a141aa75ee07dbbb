import contextlib
import json
import math
import random
import re
import resource
import shutil
import signal
import sqlite3
import time

import pytest

from irisedge.core.errors import SettingsError
from irisedge.delivery import outbox as outbox_module
from irisedge.delivery import store
from irisedge.delivery.outbox import Outbox
from support.data import ROOT


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "RETRY_S", 0)
    return tmp_path / "outbox.sqlite"


def opened(path, max_messages=10**6, max_age_s=math.inf):
    return Outbox(path, max_messages, max_age_s)


def fill(outbox, numbers):
    return [outbox.record(("prediction", b"%06d" % number + b"." * 400)) for number in numbers]


def contents(outbox):
    return [int(entry.payload[:6]) for entry in outbox.after(0, 10**6)]


@contextlib.contextmanager
def no_room(beyond=0):
    """The kernel refuses every write past that place in a file, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (beyond, limits[1]))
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


def test_a_file_that_is_no_database_is_replaced(path):
    path.write_bytes(b"rubbish" * 1000)
    with opened(path) as outbox:
        assert fill(outbox, [7]) == [True]
        assert (contents(outbox), outbox.total("corruptions")) == ([7], 1)
    assert not any(b"rubbish" in file.read_bytes() for file in path.parent.iterdir())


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


def power_cut(path):
    """The path of a copy of the open outbox's files, as a kill leaves them."""
    return shutil.copytree(path.parent, path.parent.with_name(f"{path.parent.name}-cut")) / path.name


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


@pytest.mark.parametrize("zeroed", [16, 100, 4096])
def test_a_zeroed_header_loses_nothing(path, zeroed):
    with opened(path) as outbox:
        fill(outbox, range(100))
    path.write_bytes(bytes(zeroed) + path.read_bytes()[zeroed:])
    with opened(path) as outbox:
        outbox.tick()
        assert contents(outbox) == list(range(100))
        assert (outbox.total("dropped"), outbox.total("corruptions")) == (0, 1)


@pytest.mark.parametrize("kept_bytes", [None, 0, 50, 4096, 3 * 4096, 7 * 4096 + 5, 12 * 4096])
def test_what_a_truncated_or_vanished_file_loses_is_counted_once(path, kept_bytes):
    with opened(path) as outbox:
        fill(outbox, range(100))
        outbox.remove(outbox.after(0, 10))
    path.unlink() if kept_bytes is None else path.write_bytes(path.read_bytes()[:kept_bytes])
    for _ in range(2):
        with opened(path) as outbox:
            outbox.tick()
            kept = contents(outbox)
            assert outbox.total("dropped") == 90 - len(kept) > 0
            assert outbox.total("corruptions") == 1


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_what_a_truncated_log_loses_is_counted(path, share):
    with opened(path) as outbox:
        fill(outbox, range(10))
        outbox.tick()
        fill(outbox, range(10, 40))
        path = power_cut(path)
    wal = path.with_name(f"{path.name}-wal")
    wal.write_bytes(wal.read_bytes()[: int(wal.stat().st_size * share)])
    with opened(path) as outbox:
        assert outbox.total("dropped") == 40 - len(contents(outbox)) > 0


def test_a_kill_alone_counts_as_no_loss(path):
    with opened(path) as outbox:
        fill(outbox, range(10))
        outbox.remove(outbox.after(0, 3))
        outbox.record(totals={"female": 1})
        path = power_cut(path)
    with opened(path) as outbox:
        assert (outbox.depth, outbox.total("dropped"), outbox.total("corruptions")) == (7, 0, 0)


def test_what_was_only_in_memory_at_a_kill_is_counted_unless_its_file_remains(path):
    with opened(path) as outbox:
        fill(outbox, [0])
        outbox.tick()
        with no_room(beyond=1000):
            fill(outbox, range(1, 4))
            outbox.record(("prediction", b"000004"), receipts=["its file"])
        path = power_cut(path)
    with opened(path) as outbox:
        assert (contents(outbox), outbox.total("dropped")) == ([0], 3)


@pytest.mark.parametrize("seed", range(3))
def test_a_delivered_message_is_in_no_file(path, monkeypatch, seed):
    monkeypatch.setattr(outbox_module, "ERASE_S", 0)
    rng, delivered = random.Random(seed), []
    path.with_suffix(".corrupt").write_bytes(b"<0>")
    with opened(path) as outbox:
        for number in range(600):
            outbox.record(("prediction", (b"<%d>" % number) * rng.randint(50, 90)))
            if rng.random() < 0.03 or number == 599:
                waiting = outbox.after(0, rng.randint(1, 60))
                taken = [entry for entry in waiting if rng.random() < 0.8]
                outbox.remove(taken)
                outbox.tick()
                delivered += [entry.payload[: entry.payload.index(b">") + 1] for entry in taken]
                stored = stored_bytes(path)
                assert not [mark for mark in delivered if mark in stored]
    assert len(delivered) > 200


@pytest.mark.parametrize("share_refused", [0, 0.2])
@pytest.mark.parametrize("seed", range(2))
def test_a_delivered_message_is_in_no_file_behind_a_long_backlog(path, monkeypatch, seed, share_refused):
    monkeypatch.setattr(outbox_module, "ERASE_S", 0)
    monkeypatch.setattr(outbox_module, "GROUP_S", 1000)
    rng, cursor = random.Random(seed), 0
    waiting = {number: (b"<%05d>" % number) * rng.randint(30, 90) for number in range(2200)}
    with opened(path) as outbox:
        for payload in waiting.values():
            outbox.record(("prediction", payload), defer=True)
        outbox.tick()
        while cursor < 1100:
            sent = outbox.after(cursor, rng.randint(1, 40))
            cursor, taken = sent[-1].position, [entry for entry in sent if rng.random() >= share_refused]
            outbox.remove(taken)
            outbox.tick()
            for entry in taken:
                del waiting[int(entry.payload[1:6])]
            assert set(map(int, re.findall(rb"<(\d{5})>", stored_bytes(path)))) == set(waiting)
        assert [entry.payload for entry in outbox.after(0, 10**6)] == list(waiting.values())


def test_in_counts_only_mode_a_backlog_joins_the_totals(path, monkeypatch):
    monkeypatch.setattr(outbox_module, "BATCH", 4)
    with opened(path) as outbox:
        for sex in ["female"] * 7 + ["male"] * 5 + ["undetermined"]:
            outbox.record(("prediction", json.dumps({"sex": sex, "probability_female": 0.5}).encode()))
        outbox.record(("counts", b"000007"), totals={"male": 2})
    with opened(path) as outbox:
        outbox.counts_only = True
        with no_room():
            assert contents(outbox) == [7]
            unsaved = outbox.total("female")
    with opened(path) as outbox:
        assert contents(outbox) == [7]
        assert [unsaved, *map(outbox.total, ("female", "male", "undetermined", "dropped"))] == [7, 7, 7, 1, 0]
        assert b"probability" not in stored_bytes(path)


def test_a_burst_shares_a_sync_and_nothing_is_served_before_it(path, monkeypatch):
    monkeypatch.setattr(outbox_module, "GROUP_S", 1000)
    with opened(path) as outbox:
        fill(outbox, [0])
        saved = [outbox.record(("prediction", b"%06d" % n), [f"file {n}"], defer=True) for n in (1, 2)]
        assert (saved, outbox.is_saved, contents(outbox)) == ([False, False], False, [0])
        with opened(power_cut(path)) as cut:
            assert (contents(cut), cut.receipts("file"), cut.total("dropped")) == ([0], set(), 0)
        outbox.tick()
        assert (outbox.is_saved, contents(outbox), len(outbox.receipts("file"))) == (True, [0, 1, 2], 2)
