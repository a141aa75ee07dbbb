import hashlib
import math
import os
import re
import shutil
import time

import cv2
import pytest

from irisedge.delivery.outbox import Outbox
from irisedge.settings import SourceSettings
from irisedge.sources import compact, folder_monitor, watched_folder
from irisedge.sources.opening import open_source
from irisedge.sources.pairing import group_files
from irisedge.sources.receipts import NoReceipts
from support.films import eye, png, write_captures
from support.kiosk import Kiosk
from support.processes import wait_for

PAIRS = r"(?P<request>\w+)-(?P<eye>[LR])"
YEAR_1980 = (315_532_800, 315_532_800)


@pytest.fixture
def outbox(tmp_path_factory):
    with Outbox(tmp_path_factory.mktemp("outbox") / "outbox.sqlite", 1000, math.inf) as box:
        yield box


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    for name, value in {
        "SETTLE_S": 0.03,
        "POLL_S": 0.01,
        "FULL_RESCAN_S": 0.02,
        "IDLE_CPU_SHARE": 0.2,
    }.items():
        monkeypatch.setattr(watched_folder, name, value)


@pytest.fixture(params=["local disk", "network share"])
def _any_disk(request, monkeypatch):
    """A share accepts a watch, and never reports what another host writes."""
    if request.param == "network share":
        monkeypatch.setattr(
            folder_monitor.INotify, "read", lambda _, timeout: time.sleep(timeout / 1000) or []
        )


on_any_disk = pytest.mark.usefixtures("_any_disk")


@pytest.fixture
def watch(tmp_path, outbox):
    """Each call is a new start of the agent."""
    sources = []

    def start(folder=tmp_path, store=outbox, **settings):
        sources.append(open_source(SourceSettings(source=folder, watch=True, **settings), store))
        return sources[-1]

    yield start
    for source in sources:
        source.close()


@pytest.fixture
def take(outbox):
    """Records the next visit, as the worker does."""

    def take(source):
        visit = wait_for(lambda: source.next(0.02), pause=0)
        assert outbox.record(receipts=visit.receipts)
        visit.recorded()
        return visit

    return take


def person_in(visit):
    return next(person for person in range(4) if (visit.frames[0] == eye(person)).all())


def is_quiet(source):
    return not any(source.next(0.01) for _ in range(25))


def write(path, person, times=None, staged=False):
    """As a BMP, so that all captures have one size."""
    target = path.with_suffix(".part") if staged else path
    path.parent.mkdir(exist_ok=True, parents=True)
    target.write_bytes(cv2.imencode(".bmp", eye(person))[1].tobytes())
    if times:
        os.utime(target, times)
    return target.replace(path)


def test_a_file_is_taken_once_also_across_restarts(tmp_path, watch, take):
    write_captures(tmp_path, 2)
    source = watch()
    take(source)
    unrecorded = wait_for(lambda: source.next(0.05))  # and the agent dies

    source = watch()
    again = take(source)
    assert (person_in(again), again.key) == (1, unrecorded.key)
    assert is_quiet(source)
    assert len(list(tmp_path.iterdir())) == 2


def test_what_the_first_release_answered_is_not_answered_again(tmp_path, broker, subscriber, released):
    folder = write_captures(tmp_path / "in", 3)
    with Kiosk(tmp_path, broker, env=released.env, source=folder, watch=True) as kiosk:
        subscriber.wait("prediction", 3)
        kiosk.stop()
    write_captures(folder, 1, first=3)
    with Outbox(kiosk.state / "outbox.sqlite", 1000, math.inf) as outbox:
        source = open_source(SourceSettings(source=folder, watch=True), outbox)
        visit = wait_for(lambda: source.next(0.05))
        assert visit.names == ["000003.png"]
        outbox.record(receipts=visit.receipts)
        (folder / "000000.png").rename(folder / "moved.png")
        assert is_quiet(source)
        source.close()


def test_what_the_first_release_passed_over_is_neither_read_nor_deleted(tmp_path, outbox, watch):
    def digest(data):
        return hashlib.blake2b(data, digest_size=12).hexdigest()

    status = (path := write(tmp_path / "a.bmp", 0)).stat()
    head = digest(b"%b\0%d\0%d" % (bytes(path), status.st_size, status.st_mtime_ns))
    outbox.record(receipts=[f"{digest(bytes(tmp_path))[:8]}:{head}!"])
    assert is_quiet(watch(delete_after=True))
    assert path.exists()


@on_any_disk
@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("delete_after", [False, True])
def test_a_capture_with_the_same_name_size_and_time_is_new(tmp_path, watch, take, staged, delete_after):
    source = watch(delete_after=delete_after)
    for person in (0, 1, 1, 0) if delete_after else (0, 1, 0):
        time.sleep(0.01)  # file times tick no faster
        write(tmp_path / "latest.bmp", person, YEAR_1980, staged)
        assert person_in(take(source)) == person


@on_any_disk
def test_moving_or_touching_an_answered_file_is_no_new_capture(tmp_path, watch, take):
    path = write(tmp_path / "day/a.bmp", 0)
    source = watch()
    take(source)
    (tmp_path / "day/done").mkdir()
    path.rename(tmp_path / "day/done/b.bmp").chmod(0o600)
    assert is_quiet(source)
    (tmp_path / "day").rename(tmp_path / "archive")
    write(tmp_path / "archive/done/c.bmp", 1)
    assert person_in(take(source)) == 1
    (tmp_path / "archive").rename(tmp_path / "older")
    assert is_quiet(watch())


def test_a_move_by_link_and_unlink_is_no_new_capture(tmp_path, watch, take):
    path = write(tmp_path / "a.bmp", 0)
    source = watch()
    take(source)
    os.link(path, tmp_path / "done.bmp")
    source.rest()
    path.unlink()
    assert is_quiet(source)


def test_a_folder_restored_from_a_backup_repeats_nothing(tmp_path, watch, take):
    folder = write_captures(tmp_path / "in", 1)
    take(watch(folder))
    shutil.copytree(folder.rename(tmp_path / "backup"), folder)  # new inodes, as after a remount of FAT
    assert is_quiet(watch(folder))


def test_each_link_to_one_image_is_a_capture(tmp_path, watch, take):
    for number in range(3):
        os.link(
            write(tmp_path / "0.bmp", 0) if not number else tmp_path / "0.bmp", tmp_path / f"{number + 1}.bmp"
        )
    source = watch(delete_after=True)
    assert sorted(take(source).names[0] for _ in range(4)) == [f"{number}.bmp" for number in range(4)]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("max_waiting", "goes_first"), [(8, True), (1000, False)])
def test_a_new_capture_goes_before_a_long_backlog(
    tmp_path, watch, take, monkeypatch, max_waiting, goes_first
):
    monkeypatch.setattr(watched_folder, "MAX_WAITING", max_waiting)
    monkeypatch.setattr(watched_folder, "REGROUP_S", 0)
    monkeypatch.setattr(compact, "SORTED_AT_ONCE", 7)
    monkeypatch.setattr("irisedge.sources.rescans.SLICE_S", 0)
    write_captures(tmp_path, 30)
    source = watch()
    for _ in range(40):
        source.rest()
    write(tmp_path / "new.bmp", 0)
    source.rest()
    time.sleep(0.05)
    names = [take(source).names[0] for _ in range(31)]
    old = [f"{number:06}.png" for number in range(30)]
    assert names == (["new.bmp", *old] if goes_first else [*old, "new.bmp"])
    assert is_quiet(source)


def test_events_alone_find_captures_without_listing_the_folder_again(tmp_path, watch, take, monkeypatch):
    def scandir(path, real=os.scandir):
        assert path != str(tmp_path)
        return real(path)

    monkeypatch.setattr(watched_folder, "FULL_RESCAN_S", 600)
    source = watch(delete_after=True)
    assert is_quiet(source)
    monkeypatch.setattr(os, "scandir", scandir)
    for name in ("a.bmp", "day/visit/b.bmp", "day/visit/c.bmp", "d.bmp"):
        path = write(tmp_path / name, 0)
        assert take(source).names == [path.name]


def test_a_burst_of_more_files_than_can_wait_loses_none(tmp_path, watch, take, monkeypatch):
    monkeypatch.setattr(watched_folder, "MAX_WAITING", 4)
    monkeypatch.setattr(watched_folder, "FULL_RESCAN_S", 600)
    source = watch()
    source.rest()
    write_captures(tmp_path, 30)
    assert len({take(source).names[0] for _ in range(30)}) == 30


@on_any_disk
def test_captures_in_more_subfolders_than_are_watched(tmp_path, watch, take, monkeypatch):
    monkeypatch.setattr(folder_monitor, "MAX_FOLDERS", 4)
    source = watch()
    for folder in [*range(8), 0]:
        path = write(tmp_path / f"{folder}/deep/{time.monotonic_ns()}.bmp", 0)
        assert take(source).names == [path.name]


@on_any_disk
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_a_half_written_file_waits(tmp_path, watch, take, suffix):
    data = cv2.imencode(suffix, eye())[1].tobytes()
    source = watch()
    with (tmp_path / f"a{suffix}").open("wb", buffering=0) as file:
        file.write(data[: len(data) * 3 // 4])
        assert is_quiet(source)
        file.write(data[len(data) * 3 // 4 :])
    assert len(take(source).frames) == 1


def test_a_file_that_is_sized_first_and_filled_later_waits(tmp_path, watch, take, monkeypatch):
    monkeypatch.setattr(watched_folder, "OPEN_SETTLE_S", 60)
    data = cv2.imencode(".bmp", eye())[1].tobytes()
    source = watch()
    source.rest()
    with (tmp_path / "a.bmp").open("wb", buffering=0) as file:
        file.write(data[:2000])
        file.truncate(len(data))
        assert is_quiet(source)
        file.write(data[2000:])
    assert person_in(take(source)) == 0


def test_a_file_that_stays_broken_is_one_visit_blocks_nothing_and_is_kept(tmp_path, watch, take, monkeypatch):
    (tmp_path / "0-broken.png").write_bytes(b"not an image")
    write_captures(tmp_path, 1)
    source = watch(delete_after=True)
    assert take(source).frames
    monkeypatch.setattr(watched_folder, "UNREADABLE_AFTER_S", 0)
    broken = take(source)
    assert broken.frames == []
    assert "0-broken.png: not an image" in broken.faults[0]
    assert is_quiet(source)
    assert [path.name for path in tmp_path.iterdir()] == ["0-broken.png"]


def test_a_deletion_that_a_crash_cut_short_is_finished(tmp_path, outbox, watch):
    write_captures(tmp_path, 1)
    first = watch(delete_after=True)
    outbox.record(receipts=wait_for(lambda: first.next(0.05)).receipts)
    assert is_quiet(watch(delete_after=True))
    assert not list(tmp_path.iterdir())


def test_a_capture_written_over_an_answered_one_is_not_deleted_with_it(tmp_path, outbox, watch, take):
    write(tmp_path / "a.bmp", 0, YEAR_1980)
    source = watch(delete_after=True)
    first = wait_for(lambda: source.next(0.05))
    write(tmp_path / "a.bmp", 1, YEAR_1980)
    outbox.record(receipts=first.receipts)
    first.recorded()
    assert person_in(take(source)) == 1


def test_images_that_cannot_be_deleted_are_counted_until_they_can(tmp_path, watch, take, monkeypatch):
    def refuse(*_, **__):
        raise OSError(30, "Read-only file system")

    source = watch(write_captures(tmp_path, 2), delete_after=True)
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refuse)
        take(source), take(source)
        assert is_quiet(source)
        assert source.undeletable == 2
    wait_for(lambda: source.rest() or not source.undeletable)
    assert not list(tmp_path.iterdir())


def test_a_forbidden_subfolder_is_named_and_passed_over(tmp_path, watch, take, monkeypatch, caplog):
    def scandir(path, real=os.scandir):  # root may list anything
        if str(path).endswith("a-private"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write(tmp_path / "a-private/a.bmp", 0)
    write(tmp_path / "lost+found/a.bmp", 0)
    write(tmp_path / "z.bmp", 1)
    monkeypatch.setattr(os, "scandir", scandir)
    source = watch()
    assert person_in(take(source)) == 1
    assert is_quiet(source)
    assert caplog.text.count("a-private: Permission denied") == 1


def test_the_two_eyes_of_a_capture_are_one_visit(tmp_path, watch, take):
    source = watch(pair_pattern=PAIRS, pair_wait_s=60)
    (tmp_path / "c41-L.png").write_bytes(png(eye()))
    assert is_quiet(source)
    (tmp_path / "c41-R.png").write_bytes(png(eye()))
    visit = take(source)
    assert (visit.request, visit.sides) == ("c41", ["left", "right"])
    assert is_quiet(source)


def test_a_lone_eye_is_taken_after_the_wait(tmp_path, watch, take):
    (tmp_path / "c41-L.png").write_bytes(png(eye()))
    assert len(take(watch(pair_pattern=PAIRS, pair_wait_s=0.1)).frames) == 1


def test_eyes_far_apart_in_a_backlog_are_paired(tmp_path, watch, take, monkeypatch):
    monkeypatch.setattr(watched_folder, "MAX_WAITING", 4)
    monkeypatch.setattr("irisedge.sources.rescans.SLICE_S", 0)
    for name in (f"{side}_{number}.bmp" for side in "LR" for number in range(8)):
        write(tmp_path / name, 0)
    source = watch(pair_pattern=r"(?P<eye>[LR])_(?P<capture>\d)", pair_wait_s=0)
    assert [len(take(source).frames) for _ in range(8)] == [2] * 8


def test_a_capture_name_pairs_files_and_is_not_echoed():
    paths = ["L_anna.png", "L_ben.png", "R_anna.png", "other.png", "x/R_ben.png"]
    groups = list(group_files(paths, re.compile(r"(?P<eye>[LR])_(?P<capture>\w+)")))
    assert [len(group.files) for group in groups] == [2, 1, 1, 1]
    assert not any(group.request for group in groups)


@on_any_disk
def test_a_file_that_names_no_request_must_come_after_it(tmp_path, watch, take):
    write(tmp_path / "a.bmp", 0)
    time.sleep(0.05)
    source = watch()
    source.expect({"r1": time.monotonic()})
    write(tmp_path / "b.bmp", 1)
    assert person_in(take(source)) == 1
    assert is_quiet(source)


def test_a_file_answers_the_request_that_it_names_or_none(tmp_path, watch, take):
    source = watch(pair_pattern=r"^(?P<request>r\d)", delete_after=True)
    source.expect({})
    write(tmp_path / "r2.bmp", 2)  # a moment before its request
    source.expect({"r1": time.monotonic(), "r2": time.monotonic()})
    for name in ("r0.bmp", "thumbnail.bmp"):
        write(tmp_path / name, 0)
    visit = take(source)
    assert (visit.request, person_in(visit)) == ("r2", 2)

    source.expect({})  # r1 has timed out
    write(tmp_path / "r1.bmp", 1)
    time.sleep(0.05)
    source.expect({"r1": time.monotonic()})  # the next person, under the same id
    assert is_quiet(source)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r0.bmp", "r1.bmp", "thumbnail.bmp"]


@on_any_disk
def test_nothing_from_before_a_resume_is_read_or_deleted(tmp_path, watch, take):
    folder = write_captures(tmp_path / "in", 0)
    source = watch(folder, delete_after=True)
    assert is_quiet(source)
    write(folder / "during.bmp", 0, YEAR_1980)
    write(folder / "sub/during.bmp", 0)
    write(tmp_path / "staged.bmp", 0)
    write(tmp_path / "batch/staged.bmp", 0, YEAR_1980)
    source.discard_backlog()
    for name in ("staged.bmp", "batch"):
        (tmp_path / name).rename(folder / name)
    write(folder / "after.bmp", 1, YEAR_1980)
    assert person_in(take(source)) == 1
    assert is_quiet(source)
    (folder / "during.bmp").rename(folder / "sub/moved.bmp")
    assert is_quiet(watch(folder, delete_after=True))
    assert len(list(folder.rglob("*.bmp"))) == 4


def test_a_file_that_is_half_written_at_a_resume_is_not_read(tmp_path, watch, take):
    source = watch()
    source.rest()
    with (tmp_path / "a.png").open("wb", buffering=0) as file:
        file.write(png(eye())[:500])
        source.discard_backlog()
        file.write(png(eye())[500:])
    assert is_quiet(source)
    (tmp_path / "a.png").write_bytes(png(eye(1)))
    assert person_in(take(source)) == 1


def test_a_pause_stays_private_when_its_receipts_are_lost(tmp_path, watch, take):
    write(tmp_path / "during.bmp", 0)
    resumed_at = watch(store=NoReceipts()).discard_backlog()
    write(tmp_path / "while-stopped.bmp", 1, YEAR_1980)
    source = watch()
    source.restore(resumed_at)
    assert person_in(take(source)) == 1
    assert is_quiet(source)


def test_a_clock_that_was_set_back_does_not_stop_the_kiosk(tmp_path, watch, take):
    source = watch()
    source.restore(time.time() + 3600)
    write(tmp_path / "a.bmp", 0)
    assert person_in(take(source)) == 0


def test_a_folder_that_is_not_mounted_yet_is_waited_for(tmp_path, watch, take):
    source = watch(tmp_path / "share/in")
    assert is_quiet(source)
    assert source.state == "missing"
    assert "No such file" in source.fault
    write(tmp_path / "share/in/a.bmp", 0)
    assert person_in(take(source)) == 0
    assert (source.state, source.fault) == ("ok", None)


def test_a_folder_that_vanishes_and_returns_repeats_nothing(tmp_path, watch, take, monkeypatch):
    monkeypatch.setattr(watched_folder, "CENSUS_S", 0)
    folder = write_captures(tmp_path / "in", 1)
    source = watch(folder)
    take(source)
    away = folder.rename(tmp_path / "away")
    wait_for(lambda: source.next(0.05) or source.state == "missing")
    folder.mkdir()  # a mount point with nothing mounted
    assert is_quiet(source)
    away.replace(folder)
    assert is_quiet(source)


def test_only_the_receipts_of_files_that_are_gone_are_forgotten(tmp_path, outbox, watch, take, monkeypatch):
    monkeypatch.setattr(watched_folder, "CENSUS_S", 0)
    source = watch(write_captures(tmp_path, 2))
    take(source)
    kept = take(source).receipts
    (tmp_path / "000000.png").unlink()
    wait_for(lambda: source.rest() or outbox.receipts("") == set(kept))


def test_a_run_without_watch_goes_on_after_a_kill_and_afresh_after_its_end(tmp_path, outbox, take):
    settings = SourceSettings(source=write_captures(tmp_path, 3))
    assert person_in(take(open_source(settings, outbox))) == 0
    source = open_source(settings, outbox)
    assert [person_in(take(source)) for _ in range(2)] == [1, 2]
    assert source.ended
    source.close()
    assert person_in(take(open_source(settings, outbox))) == 0
