"""Frames and captures from any iterable, which is how a vendor's SDK plugs in.

It is read on a thread of its own, since it may block for ever, and one item at a time, only when asked.
"""

import math
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.grey import GreyConverter, to_grey
from irisedge.settings import SourceSettings
from irisedge.sources.capture import Capture
from irisedge.sources.source import Source, StillVisit, TimedFrame
from irisedge.sources.video import USUAL_FPS

Frames = Iterable[NDArray[Any] | tuple[NDArray[Any], float] | Capture]
Reply = tuple[float, TimedFrame | StillVisit | Exception]  # with its arrival, by time.monotonic

QUEUED_S = 0.05  # an item that comes this soon after it is asked for was waiting in the SDK's queue
MAX_DISCARD_S = 1.0  # a fast camera never makes anyone wait that long, so its frames need a limit


class IterableSource(Source):
    """A bare frame counts as at least 1/30 s, so that a list plays like a video."""

    def __init__(self, frames: Frames, settings: SourceSettings) -> None:
        super().__init__(settings)
        self._is_recording = isinstance(frames, Sequence | np.ndarray)
        self._asks: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._asked_at: float | None = None
        self._requested_at = -math.inf
        self._gives_stills = False
        self._has_backlog = False  # the SDK has made nobody wait since the last pause
        self._to_grey = GreyConverter(settings.bit_depth)
        self._reader = threading.Thread(target=self._read, args=(iter(frames),), name="frames", daemon=True)
        self._reader.start()

    def next(self, wait_s: float) -> TimedFrame | StillVisit | None:
        reply = self._ask(wait_s)
        if reply is None:
            is_overdue = time.monotonic() - (self._asked_at or 0) > self.settings.stall_s
            if self._gives_stills:  # nobody has come, which is no fault
                self.state = "ok"
            elif is_overdue:
                self.state = "stalled"
            return None
        arrived, item = reply
        if isinstance(item, StopIteration):
            self.ended = True
            return None
        if isinstance(item, Exception):
            raise item
        self.state, self._gives_stills = "ok", isinstance(item, StillVisit)
        self.frames_read += len(item.frames) if isinstance(item, StillVisit) else 1
        if self._has_backlog and self._gives_stills:
            return None
        names_request = isinstance(item, StillVisit) and item.request is not None
        return item if names_request or self._is_recording or arrived >= self._requested_at else None

    def discard_backlog(self) -> float:
        """An SDK's queue fills up while nobody reads it, so this takes what it has ready.

        If that outlasts the deadline, `next` goes on dropping captures until the queue is empty.
        """
        deadline, self._has_backlog = time.monotonic() + MAX_DISCARD_S, not self._is_recording
        while not self._is_recording and time.monotonic() < deadline and (reply := self._ask(QUEUED_S)):
            if isinstance(reply[1], Exception):  # `next` reports it
                self._asked_at = time.monotonic()
                self._replies.put(reply)
                break
        return super().discard_backlog()

    def expect(self, requests: Mapping[str, float]) -> None:
        self._requested_at = min(requests.values(), default=math.inf)

    def reconfigure(self, settings: SourceSettings) -> None:
        super().reconfigure(settings)
        self._requested_at, self._to_grey = -math.inf, GreyConverter(settings.bit_depth)

    def close(self) -> None:
        super().close()
        self._asks.put(False)
        self._reader.join(0.3)  # a thread that is inside OpenCV when Python exits aborts the process

    def _ask(self, wait_s: float) -> Reply | None:
        if self._asked_at is None:
            self._asked_at = time.monotonic()
            self._asks.put(True)
        try:
            reply = self._replies.get(timeout=wait_s)
        except queue.Empty:
            self._has_backlog &= time.monotonic() - self._asked_at < QUEUED_S
            return None
        self._has_backlog &= reply[0] - self._asked_at < QUEUED_S
        self._asked_at = None
        return reply

    def _read(self, items: Iterator[Any]) -> None:
        clock, last_arrival = 0.0, time.monotonic()
        while self._asks.get():
            try:
                item = next(items)
                arrived = time.monotonic()
                clock, last_arrival = clock + max(arrived - last_arrival, 1 / USUAL_FPS), arrived
                self._replies.put((arrived, self._convert(item, clock)))
            except Exception as error:
                self._replies.put((0, error))

    def _convert(self, item: object, clock: float) -> TimedFrame | StillVisit:
        match item:
            case Capture():
                frames = [self.orient(to_grey(image, self.settings.bit_depth)) for image in item.images]
                return StillVisit(frames, item.request)
            case np.ndarray():
                return TimedFrame(self.orient(self._to_grey(item)), clock)
            case (np.ndarray() as image, Real() as seconds) if math.isfinite(seconds):
                return TimedFrame(self.orient(self._to_grey(image)), float(seconds))
            case (np.ndarray(), np.ndarray(), *_):
                raise IrisEdgeError("frames: yield one visit's images as irisedge.Capture([left, right])")
        raise IrisEdgeError(
            "frames: each item must be a NumPy array, an (array, seconds) pair or an irisedge.Capture, "
            f"not this {type(item).__name__}"
        )
