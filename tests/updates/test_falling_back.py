import contextlib
import errno
import os
import shutil

import pytest

from irisedge.core.errors import SettingsError
from irisedge.updates import crash_marker, probation
from irisedge.updates.messages import digest
from support.fleet import GROUP, LightKiosk
from support.rigged import rigged

pytestmark = pytest.mark.usefixtures("quick_trials")

GOOD, NEW = rigged("good"), rigged("new")


@pytest.fixture
def updated(kiosk, sender):
    """On probation with `new`, after `good` has passed its own."""
    sender.send(GOOD)
    kiosk.wait(name="good", probation=True)
    kiosk.visit(probation.ANSWERS_TO_PASS)
    kiosk.wait(name="good", probation=False)
    sender.send(NEW)
    kiosk.wait(state="active", name="new", probation=True)
    return kiosk


def crash(kiosk, in_model=True):
    """Leaves the folder as a kill would."""
    with kiosk.updater.models[0].marker if in_model else contextlib.nullcontext():
        as_it_was = shutil.copytree(kiosk.models, kiosk.models.with_name("as-it-was"))
    kiosk.stop()
    shutil.rmtree(kiosk.models)
    as_it_was.rename(kiosk.models)
    kiosk.start()


def test_errors_bring_back_the_last_good_model_for_good(kiosk, sender):
    sender.send(rigged("raises", "raises_on_eyes"))
    kiosk.wait(state="active", name="raises")
    kiosk.visit(probation.ERRORS_TO_FAIL)
    assert kiosk.wait(state="rolled_back", name="old").fault.reason == "visit_errors"
    kiosk.restart()
    kiosk.wait(state="rolled_back", name="old")


def test_repeated_crashes_bring_back_the_last_good_model(updated):
    for _ in range(probation.CRASHES_TO_FAIL):
        assert updated.serving == "new"
        crash(updated)
    assert updated.serving == "good"
    assert updated.wait(state="rolled_back").fault.reason == "agent_crashes"


def test_clean_exits_and_crashes_outside_the_model_do_not_count(updated):
    for _ in range(probation.CRASHES_TO_FAIL + 1):
        crash(updated, in_model=False)
        updated.restart()
    updated.wait(state="active", name="new", probation=True)


def test_power_cuts_are_not_crashes(updated, monkeypatch, tmp_path):
    monkeypatch.setattr(crash_marker, "BOOT_ID", tmp_path / "boot_id")
    for boot in range(probation.CRASHES_TO_FAIL + 1):
        crash_marker.BOOT_ID.write_text(f"boot-{boot}")
        crash(updated)
    updated.wait(state="active", name="new")


def test_corrupt_active_file_falls_back_and_is_fetched_again(updated, sender):
    updated.stop()
    (updated.models / f"{digest(NEW)}.onnx").write_bytes(NEW.replace(b"new", b"nev"))
    sender.remove(NEW)
    updated.start()
    assert updated.wait(state="downloading", name="good").fault.reason == "corrupt_file"
    sender.upload(NEW)
    updated.wait(state="active", name="new", fault=None)


def test_corrupt_record_is_read_from_its_copy_and_mended(updated, broker):
    broker.kill()
    for name in ("record.json", "record.copy.json"):
        updated.stop()
        (updated.models / name).write_bytes(b"\0" * 100)
        updated.start()
        updated.wait(name="new", group_sequence=2)


def test_newer_record_is_refused_by_name(tmp_path, broker):
    kiosk = LightKiosk(tmp_path, broker)
    kiosk.models.mkdir(parents=True)
    (kiosk.models / "record.json").write_text('{"schema": 2, "models": "anything"}')
    with pytest.raises(SettingsError, match=r"record.json: UpdateRecord format 2 is newer"):
        kiosk.start()


def no_room(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def fill_disk(monkeypatch):
    return lambda: monkeypatch.setattr(os, "fsync", no_room)


def test_falling_back_needs_no_room_on_the_disk(updated, fill_disk):
    fill_disk()
    for _ in range(probation.CRASHES_TO_FAIL):
        crash(updated)
    updated.wait(state="rolled_back", name="good")
    updated.restart()
    assert updated.serving == "good"


def test_rollback_needs_no_room_on_the_disk_and_no_download(updated, sender, fill_disk):
    fill_disk()
    sender.remove(GOOD)
    sender.retain(GROUP, sender.signed(GOOD))
    updated.wait(state="active", name="good", probation=False)


def test_update_on_a_full_disk_is_retried_when_there_is_room(updated, sender, monkeypatch):
    monkeypatch.setattr("irisedge.updates.reconciler.RETRY_S", 0.05)
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_room)
        sender.send(rigged("newer"))
        assert updated.wait(state="refused", name="new").fault.reason == "storage"
    updated.wait(state="active", name="newer")
