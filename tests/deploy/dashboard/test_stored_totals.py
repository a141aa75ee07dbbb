import contextlib
import json
import sqlite3
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irisedge.core.errors import SettingsError
from irisedge_deploy.dashboard.database import client_id, open_for_writing
from irisedge_deploy.dashboard.periods import Period
from irisedge_deploy.dashboard.queries import all_time_totals, period_totals, stored_rates
from irisedge_deploy.dashboard.records import VisitRecord, parse_record
from irisedge_deploy.dashboard.totals import DAY_S, INTERVAL_S, Level, Totals, add_up
from irisedge_deploy.dashboard.writer import KEY_SLICES, KioskFacts, TotalsWriter
from support.dashboard import counts, prediction
from support.data import ROOT

NOON = int(datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp())
DEVICES, GROUPS = st.sampled_from("abc"), st.sampled_from("xy")
OFFSETS = st.integers(0, 4 * DAY_S)


def parse(message, leaf="prediction", device="a"):
    return parse_record(device, leaf, json.dumps(message).encode(), NOON)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 30), DEVICES, OFFSETS) | st.tuples(DEVICES, GROUPS)), OFFSETS, OFFSETS
)
def test_totals_equal_a_plain_count_despite_repeats_and_moves(events, first, length):
    start, end = ((NOON + offset) // INTERVAL_S * INTERVAL_S for offset in (first // 2, first // 2 + length))
    visits, groups = {}, {}
    with tempfile.TemporaryDirectory() as folder, open_for_writing(Path(folder, "d")) as database:
        database.execute("PRAGMA synchronous = OFF")
        writer = TotalsWriter(database)
        for event in events:
            if len(event) == 2:
                groups[event[0]] = event[1]
                writer.update_kiosks({event[0]: KioskFacts(event[1], None)})
            else:
                key, device, offset = event
                record = VisitRecord(key, device, NOON + offset, f"model-{key % 2}", Totals(key, 1, 2))
                writer.add([record, record], NOON)
                visits.setdefault(key, record)
        within = [record for record in visits.values() if start <= record.time < end]
        owners = {Level.FLEET: lambda _: "", Level.GROUP: groups.get, Level.KIOSK: str}
        for level, owner in owners.items():
            for name, by_model in period_totals(database, level, ["", *"abcxy"], start, end).items():
                assert add_up(by_model.values()) == add_up(
                    one.totals for one in within if owner(one.device) == name
                )
        assert add_up(all_time_totals(database).values()) == add_up(one.totals for one in visits.values())


def test_an_id_is_remembered_for_90_days(tmp_path):
    records = [parse(prediction("a")) for _ in range(50)]
    with open_for_writing(tmp_path / "d") as database:
        writer = TotalsWriter(database)
        writer.add(records, NOON)
        for days, kept in [(90, 50), (91, 0)]:
            for turn in range(KEY_SLICES):
                writer.forget_old_ids(turn, NOON + days * DAY_S)
            assert database.execute("SELECT count(*) FROM seen").fetchone() == (kept,)


@pytest.mark.parametrize(
    "time", ["1970-01-01T00:00:05Z", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z"]
)
def test_an_impossible_time_counts_as_of_its_arrival(time):
    record = parse(prediction("a", time=time))
    assert (record.time, record.is_misdated) == (NOON, True)


def test_counts_belong_to_the_middle_of_their_interval():
    record = parse(counts("a", 5, 6, 0, time="2025-03-01T12:00:00+01:00"), "counts")
    assert (record.time, record.totals) == (NOON - 3600 - 450, (5, 6, 0))


@pytest.mark.parametrize(
    "changes", [{"female": -1}, {"male": 10**30}, {"male": "5"}, {"id": ""}, {"schema": 2}]
)
def test_a_malformed_count_is_refused(changes):
    assert parse(counts("a", 5, 6, 0) | changes, "counts") is None


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", date(2025, 3, 30), 23),
        ("America/Santiago", date(2025, 4, 5), 25),
        ("Asia/Kathmandu", date(2025, 1, 1), 24),
    ],
)
def test_a_day_is_the_viewers_own(zone, day, hours):
    period = Period(day, day, ZoneInfo(zone))
    bins = period.bins()
    assert (len(bins), bins[0].label, bins[-1].label, bins[-1].end) == (hours, "00:00", "23:00", period.end)
    assert all(one.start % INTERVAL_S == 0 for one in bins)


def test_a_database_of_format_1_opens_whole(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "d")) as old:
        old.executescript((ROOT / "tests/formats/dashboard-1.sql").read_text())
    with open_for_writing(tmp_path / "d") as database:
        assert client_id(database) == "dashboard-0123456789ab"
        assert period_totals(database, Level.GROUP, ["lobby"], NOON, NOON + 900) == {"lobby": {1: (1, 0, 0)}}
        assert stored_rates(database)[1].male.wrong == 0.2
        assert TotalsWriter(database).add([parse(prediction("a", id="first"))], NOON) == []


def test_a_file_that_it_must_not_write_is_named_and_left_alone(tmp_path):
    def refusal(path):
        before = path.read_bytes()
        with pytest.raises(SettingsError, match=path.name) as error, open_for_writing(path):
            pass
        assert path.read_bytes() == before
        return str(error.value)

    (tmp_path / "notes").write_text("not a database" * 100)
    assert "not a database" in refusal(tmp_path / "notes")
    with contextlib.closing(sqlite3.connect(tmp_path / "outbox")) as other:
        other.executescript((ROOT / "tests/formats/outbox-1.sql").read_text())
    assert "not a dashboard's" in refusal(tmp_path / "outbox")
    with open_for_writing(tmp_path / "newer") as database:
        assert "another dashboard" in refusal(tmp_path / "newer")
        database.execute("PRAGMA user_version = 2")
    assert "format 2 is from a newer" in refusal(tmp_path / "newer")
