"""Reading a folder's files ahead must change nothing but the time that it takes."""

import contextlib
import threading

import numpy as np
import pytest

from irisedge.settings import SourceSettings
from irisedge.sources import file_reader, folder
from irisedge.sources.opening import open_source
from irisedge.sources.receipts import NoReceipts
from support.films import eye, png, write_captures
from support.processes import wait_for


@pytest.fixture
def decoded(monkeypatch):
    """The name of each file that has been decoded, and whether that was on another thread."""
    seen, decode_images = [], folder.decode_images

    def noting(data, path, depth):
        images = decode_images(data, path, depth)
        seen.append((path.name, threading.current_thread() is not threading.main_thread()))
        return images

    monkeypatch.setattr(folder, "decode_images", noting)
    return seen


@pytest.fixture(params=[False, True], ids=["read once", "watched"])
def source(request, tmp_path):
    settings = SourceSettings(source=write_captures(tmp_path, 9), watch=request.param)
    with contextlib.closing(open_source(settings, NoReceipts())) as opened:
        yield opened


def take(source):
    return wait_for(lambda: source.next(0.05), pause=0)


def test_a_backlog_is_decoded_ahead_once_and_served_in_order(source, decoded):
    visits = [take(source) for _ in range(9)]
    names = [f"{number:06}.png" for number in range(9)]
    assert [visit.names[0] for visit in visits] == [name for name, _ in decoded] == names
    assert all(np.array_equal(visit.frames[0], eye(number % 3)) for number, visit in enumerate(visits))
    assert any(is_ahead for _, is_ahead in decoded)


def test_large_captures_are_not_read_ahead(source, decoded, monkeypatch):
    monkeypatch.setattr(file_reader, "MAX_AHEAD_PIXELS", eye().size - 1)
    for _ in range(9):
        take(source)
    assert [is_ahead for _, is_ahead in decoded] == [False] * 9


def test_new_settings_apply_to_a_file_that_was_read_ahead(tmp_path, decoded):
    settings = SourceSettings(source=write_captures(tmp_path, 2))
    with contextlib.closing(open_source(settings, NoReceipts())) as source:
        take(source)
        wait_for(lambda: len(decoded) == 2)
        source.reconfigure(settings.model_copy(update={"rotate": 90}))
        assert take(source).frames[0].shape == eye().T.shape


def test_a_file_that_changes_after_it_was_read_ahead_is_read_again(tmp_path, decoded):
    settings = SourceSettings(source=write_captures(tmp_path, 3))
    with contextlib.closing(open_source(settings, NoReceipts())) as source:
        take(source)
        wait_for(lambda: len(decoded) == 3)
        (tmp_path / "000001.png").write_bytes(png(eye(3)))
        assert np.array_equal(take(source).frames[0], eye(3))
        assert (take(source).names, source.ended) == (["000002.png"], True)


def test_a_rest_forgets_what_was_read_ahead_and_loses_no_file(tmp_path, decoded):
    settings = SourceSettings(source=write_captures(tmp_path, 2))
    with contextlib.closing(open_source(settings, NoReceipts())) as source:
        take(source)
        wait_for(lambda: len(decoded) == 2)
        source.rest()
        assert take(source).names == ["000001.png"]
    assert decoded[1:] == [("000001.png", True), ("000001.png", False)]
