"""A live camera. A thread reads it as fast as it delivers and keeps only the newest frame.

Whatever goes wrong, the cure is to open it again, after a pause that keeps a dead camera cheap.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Generator

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.logs import ThrottledWarning
from irisedge.core.terms import CameraState
from irisedge.settings import SourceSettings
from irisedge.sources.devices import CameraMissingError
from irisedge.sources.source import Source, TimedFrame

log = logging.getLogger(__name__)

Opener = Callable[[SourceSettings], Generator[Frame, None, None]]
FIRST_PAUSE_S, MAX_PAUSE_S = 0.1, 2.0
REOPEN_S = 7  # the pause, the connection and the wait for a keyframe
FROZEN_FRAME_S = 0.02


class LiveCamera(Source):
    def __init__(self, name: str, opener: Opener, settings: SourceSettings) -> None:
        """`name` is logged, so it must hold no password."""
        super().__init__(settings)
        self.max_gap_s = settings.stall_s + REOPEN_S
        self._name, self._opener = name, opener
        self._changed = threading.Condition()
        self._newest: TimedFrame | None = None
        self._resting = threading.Event()
        self._resting.set()
        self._reader: threading.Thread | None = None
        self._last_arrival = 0.0
        self._warn = ThrottledWarning(log)

    def next(self, wait_s: float) -> TimedFrame | None:
        with self._changed:
            # After a rest, the last reader must let go of the device before the next takes it.
            if self._resting.is_set() and not (self._reader and self._reader.is_alive()):
                self._start()
            self._changed.wait_for(lambda: self._newest, wait_s)
            timed, self._newest = self._newest, None
            is_overdue = time.monotonic() - self._last_arrival > self.settings.stall_s
            if is_overdue and self.state in ("ok", "opening", "closed"):
                self.state = "stalled"
        return timed and TimedFrame(self.orient(timed.frame), timed.time)

    def rest(self) -> None:
        with self._changed:
            self._resting.set()
            self._newest, self.state = None, "closed"

    def reconfigure(self, settings: SourceSettings) -> None:
        super().reconfigure(settings)
        self.max_gap_s = settings.stall_s + REOPEN_S
        self.rest()

    def close(self) -> None:
        self.rest()
        if self._reader:
            self._reader.join(0.3)

    def _start(self) -> None:
        self._resting.clear()
        self.state, self._last_arrival = "opening", time.monotonic()
        self._reader = threading.Thread(target=self._read, name="camera", daemon=True)
        self._reader.start()

    def _read(self) -> None:
        pause_s = FIRST_PAUSE_S
        stillness = _Stillness()
        while not self._resting.is_set():
            opened_at, frames_before = time.monotonic(), self.frames_read
            try:
                self._read_until_fault(stillness)
            except CameraMissingError as error:
                self._report("missing", str(error))
            except IrisEdgeError as error:
                self._report("failing", str(error))
            except Exception as error:  # OpenCV's text can hold the URL
                self._report("failing", type(error).__name__)
            worked = self.frames_read > frames_before and time.monotonic() - opened_at > MAX_PAUSE_S
            pause_s = FIRST_PAUSE_S if worked else min(2 * pause_s, MAX_PAUSE_S)
            self._resting.wait(pause_s)

    def _read_until_fault(self, stillness: "_Stillness") -> None:
        stall_s = self.settings.stall_s
        opened_at = arrived = time.monotonic()
        with contextlib.closing(self._opener(self.settings)) as frames:
            for frame in frames:
                arrived = time.monotonic()
                if self._resting.is_set():
                    return
                if stillness.seconds(frame, arrived) < stall_s:
                    self._serve(TimedFrame(frame, arrived))
                    continue
                self._report("frozen", "the picture does not change")
                if arrived - opened_at > stall_s:
                    return
                self._resting.wait(FROZEN_FRAME_S)
        if time.monotonic() - arrived > stall_s / 2:
            self._report("stalled", "no frame arrives")
        else:
            self._report("failing", "a frame could not be read")

    def _serve(self, timed: TimedFrame) -> None:
        with self._changed:
            if not self._resting.is_set():
                self._newest, self._last_arrival = timed, timed.time
                self.state, self.fault = "ok", None
                self.frames_read += 1
                self._changed.notify()

    def _report(self, state: CameraState, fault: str) -> None:
        with self._changed:
            if not self._resting.is_set():
                self.state, self.fault = state, fault
                self._warn(f"camera {self._name} is {state}: {fault}")


class _Stillness:
    """A sensor's noise never repeats, so identical frames mean a frozen camera, unless they are blank."""

    def __init__(self) -> None:
        self._picture: Frame = np.zeros((0, 0), np.uint8)
        self._since = 0.0

    def seconds(self, frame: Frame, now: float) -> float:
        is_same = frame.shape == self._picture.shape and not cv2.norm(frame, self._picture, cv2.NORM_INF)
        if not is_same or frame.min() == frame.max():
            self._picture, self._since = frame, now
        return now - self._since
