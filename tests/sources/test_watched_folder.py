import math
import re
import time
from pathlib import Path

import cv2
import pytest

from irisedge.delivery.outbox import Outbox
from irisedge.settings import SourceSettings
from irisedge.sources import watched_folder
from irisedge.sources.pairing import group_files
from irisedge.sources.watched_folder import WatchedFolder
from support.films import eye, png, write_captures
from support.processes import wait_for

PAIRS = r"(?P<request>\w+)-(?P<eye>[LR])"


@pytest.fixture
def outbox(tmp_path_factory):
    with Outbox(tmp_path_factory.mktemp("outbox") / "outbox.sqlite", 1000, math.inf) as box:
        yield box


@pytest.fixture(autouse=True)
def _settle_quickly(monkeypatch):
    monkeypatch.setattr(watched_folder, "SETTLE_S", 0.05)
    monkeypatch.setattr(watched_folder, "SCAN_S", 0.01)


def take(source, outbox):
    capture = wait_for(lambda: source.next(0.05))
    assert outbox.record(receipts=capture.receipts)
    capture.recorded()
    return capture


def is_quiet(source):
    deadline = time.monotonic() + 0.4
    while time.monotonic() < deadline:
        if source.next(0.05):
            return False
    return True


def test_a_file_is_taken_once_also_across_restarts(tmp_path, outbox):
    write_captures(tmp_path, 2)
    source = WatchedFolder(tmp_path, SourceSettings(), outbox)
    take(source, outbox)
    wait_for(lambda: source.next(0.05))  # read, but the agent dies before recording it

    source = WatchedFolder(tmp_path, SourceSettings(), outbox)
    assert (take(source, outbox).frames[0] == eye(1)).all()
    assert is_quiet(source)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_name_that_is_written_again_is_a_new_capture(tmp_path, outbox):
    source = WatchedFolder(tmp_path, SourceSettings(), outbox)
    for person in range(2):
        (tmp_path / "latest.png").write_bytes(png(eye(person)))
        assert (take(source, outbox).frames[0] == eye(person)).all()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_a_half_written_file_waits(tmp_path, outbox, suffix):
    data = cv2.imencode(suffix, eye())[1].tobytes()
    source = WatchedFolder(tmp_path, SourceSettings(), outbox)
    with (tmp_path / f"a{suffix}").open("wb", buffering=0) as file:
        file.write(data[: len(data) * 3 // 4])
        assert is_quiet(source)
        file.write(data[len(data) * 3 // 4 :])
    assert len(take(source, outbox).frames) == 1


def test_a_file_that_stays_broken_is_one_visit_blocks_nothing_and_is_kept(tmp_path, outbox, monkeypatch):
    (tmp_path / "0-broken.png").write_bytes(b"not an image")
    write_captures(tmp_path, 1)
    source = WatchedFolder(tmp_path, SourceSettings(delete_after=True), outbox)
    assert take(source, outbox).frames
    monkeypatch.setattr(watched_folder, "PATIENCE_S", 0)
    assert take(source, outbox).frames == []
    assert is_quiet(source)
    assert [path.name for path in tmp_path.iterdir()] == ["0-broken.png"]


def test_a_deletion_that_a_crash_cut_short_is_finished(tmp_path, outbox):
    write_captures(tmp_path, 1)
    settings = SourceSettings(delete_after=True)
    first = WatchedFolder(tmp_path, settings, outbox)
    outbox.record(receipts=wait_for(lambda: first.next(0.05)).receipts)
    assert is_quiet(WatchedFolder(tmp_path, settings, outbox))
    assert not list(tmp_path.iterdir())


def test_the_two_eyes_of_a_capture_are_one_visit(tmp_path, outbox):
    source = WatchedFolder(tmp_path, SourceSettings(pair_pattern=PAIRS, pair_wait_s=60), outbox)
    (tmp_path / "c41-L.png").write_bytes(png(eye()))
    assert is_quiet(source)
    (tmp_path / "c41-R.png").write_bytes(png(eye()))
    capture = take(source, outbox)
    assert (capture.request, len(capture.frames)) == ("c41", 2)
    assert is_quiet(source)


def test_a_lone_eye_is_taken_after_the_wait(tmp_path, outbox):
    (tmp_path / "c41-L.png").write_bytes(png(eye()))
    source = WatchedFolder(tmp_path, SourceSettings(pair_pattern=PAIRS, pair_wait_s=0.1), outbox)
    assert len(take(source, outbox).frames) == 1


def test_a_capture_name_pairs_files_and_is_not_echoed():
    paths = [Path(name) for name in ("L_anna.png", "L_ben.png", "R_anna.png", "other.png", "x/R_ben.png")]
    groups = group_files(paths, re.compile(r"(?P<eye>[LR])_(?P<capture>\w+)"))
    assert [(group.request, len(group.files)) for group in groups] == [
        (None, 2),
        (None, 1),
        (None, 1),
        (None, 1),
    ]


def test_files_from_before_a_request_are_never_read(tmp_path, outbox):
    write_captures(tmp_path, 1)
    time.sleep(0.05)
    source = WatchedFolder(tmp_path, SourceSettings(), outbox)
    source.skip_to(time.monotonic())
    write_captures(tmp_path, 1, first=1)
    assert (take(source, outbox).frames[0] == eye(1)).all()
    assert source.frames_read == 1


def test_a_folder_that_vanishes_and_returns_repeats_nothing(tmp_path, outbox, monkeypatch):
    monkeypatch.setattr(watched_folder, "FORGET_EVERY_S", 0)
    folder = write_captures(tmp_path / "in", 1)
    source = WatchedFolder(folder, SourceSettings(), outbox)
    take(source, outbox)
    away = folder.rename(tmp_path / "away")
    wait_for(lambda: source.next(0.05) or source.state == "missing")
    folder.mkdir()  # a mount point with nothing mounted
    wait_for(lambda: source.next(0.05) or source.state == "ok")
    away.replace(folder)
    assert is_quiet(source)


def test_receipts_of_files_that_are_gone_are_forgotten(tmp_path, outbox, monkeypatch):
    monkeypatch.setattr(watched_folder, "FORGET_EVERY_S", 0)
    source = WatchedFolder(write_captures(tmp_path, 2), SourceSettings(delete_after=True), outbox)
    take(source, outbox)
    take(source, outbox)
    assert outbox.receipts("")
    assert is_quiet(source)
    assert not outbox.receipts("")
