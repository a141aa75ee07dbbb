"""Frames from any iterable, which is how a vendor's SDK plugs in.

It is read on a thread of its own, since it may block for ever, and one frame at a time, only when asked.
"""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from numpy.typing import NDArray

from irisedge.core.grey import to_grey
from irisedge.settings import SourceSettings
from irisedge.sources.source import Source, TimedFrame
from irisedge.sources.video import USUAL_FPS

Frames = Iterable[NDArray[Any] | tuple[NDArray[Any], float]]


class IterableSource(Source):
    """A bare frame counts as at least 1/30 s, so that a list plays like a video."""

    def __init__(self, frames: Frames, settings: SourceSettings) -> None:
        super().__init__(settings)
        self._asks: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[float, TimedFrame | Exception]] = queue.SimpleQueue()
        self._asked_at: float | None = None
        self._not_before = 0.0
        threading.Thread(target=self._read, args=(iter(frames),), name="frames", daemon=True).start()

    def next(self, wait_s: float) -> TimedFrame | None:
        if self._asked_at is None:
            self._asked_at = time.monotonic()
            self._asks.put(True)
        try:
            arrived, reply = self._replies.get(timeout=wait_s)
        except queue.Empty:
            if time.monotonic() - self._asked_at > self.settings.stall_s:
                self.state = "stalled"
            return None
        self._asked_at = None
        if isinstance(reply, StopIteration):
            self.ended = True
            return None
        if isinstance(reply, Exception):
            raise reply
        self.state = "ok"
        self.frames_read += 1
        return reply if arrived >= self._not_before else None

    def skip_to(self, moment: float) -> None:
        self._not_before = moment

    def close(self) -> None:
        super().close()
        self._asks.put(False)

    def _read(self, frames: Iterator[Any]) -> None:
        clock, last_arrival = 0.0, time.monotonic()
        while self._asks.get():
            try:
                item = next(frames)
                arrived = time.monotonic()
                clock, last_arrival = clock + max(arrived - last_arrival, 1 / USUAL_FPS), arrived
                image, seconds = item if isinstance(item, tuple) else (item, clock)
                self._replies.put((arrived, TimedFrame(self.orient(to_grey(image)), seconds)))
            except Exception as error:
                self._replies.put((0, error))
