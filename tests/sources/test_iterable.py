import contextlib
import queue
import time

import numpy as np
import pytest

from irisedge import IrisEdgeError
from irisedge.settings import SourceSettings
from irisedge.sources import iterable
from irisedge.sources.capture import Capture
from irisedge.sources.iterable import IterableSource
from support.films import eye
from support.processes import wait_for


def reading(items, **settings):
    return contextlib.closing(IterableSource(items, SourceSettings(**settings)))


def take(source):
    return wait_for(lambda: source.next(0.05))


@pytest.mark.parametrize(
    ("images", "count"),
    [(eye(), 1), (np.dstack([eye()] * 3), 1), ([eye(), eye()], 2), (np.stack([eye()] * 3), 3)],
)
def test_a_capture_is_one_visit(images, count):
    with reading([Capture(images, request="r1")], mirror=True) as source:
        visit = take(source)
    assert (visit.request, len(visit.frames)) == ("r1", count)
    assert np.array_equal(visit.frames[0], eye()[:, ::-1])


def test_a_capture_outlives_the_buffer_of_the_sdk():
    buffer = eye().copy()
    capture = Capture([buffer])
    buffer[:] = 0
    assert np.array_equal(capture.images[0], eye())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "at least one"),
        (("a.png",), "not str"),
        ((None,), "not NoneType"),
        ((eye(), 7), "must be text"),
    ],
)
def test_a_wrong_capture_is_named(arguments, cause):
    with pytest.raises(IrisEdgeError, match=cause):
        Capture(*arguments)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ((eye(), eye()), r"Capture\(\[left, right\]\)"),
        ([eye(), eye(), eye()], r"Capture\(\[left, right\]\)"),
        ((eye(), "left"), "not this tuple"),
        ((eye(), float("nan")), "not this tuple"),
        (b"\x89PNG", "not this bytes"),
    ],
)
def test_a_wrong_item_is_named(item, cause):
    with reading([item]) as source, pytest.raises(IrisEdgeError, match=cause):
        take(source)


@pytest.mark.parametrize("deadline_s", [30, 0])
def test_what_an_sdk_queued_during_a_pause_is_discarded(monkeypatch, deadline_s):
    monkeypatch.setattr(iterable, "QUEUED_S", 0.5)
    monkeypatch.setattr(iterable, "MAX_DISCARD_S", deadline_s)
    sdk = queue.SimpleQueue()
    with reading(iter(sdk.get, None)) as source:
        assert source.next(0.01) is None
        for _ in range(3):
            sdk.put(Capture(eye(), "during"))
        source.discard_backlog()
        assert [source.next(0.6) for _ in range(4)] == [None] * 4
        sdk.put(Capture(eye(), "after"))
        assert take(source).request == "after"


def test_a_pause_takes_nothing_from_a_list():
    with reading([Capture(eye(), "first")]) as source:
        source.discard_backlog()
        assert take(source).request == "first"


def test_an_sdk_that_waits_for_the_next_visitor_is_not_stalled():
    sdk = queue.SimpleQueue()
    sdk.put(Capture(eye()))
    with reading(iter(sdk.get, None), stall_s=0.01) as source:
        take(source)
        time.sleep(0.02)
        assert (source.next(0.05), source.state) == (None, "ok")
