"""A live camera. A thread reads it as fast as it delivers and keeps only the newest frame.

A bad or stale frame is skipped. For any lasting fault the camera is opened again, after a pause that keeps a
dead camera cheap.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.logs import ThrottledWarning
from irisedge.core.terms import CameraState
from irisedge.settings import SourceSettings
from irisedge.sources.source import Source, TimedFrame

log = logging.getLogger(__name__)

FIRST_PAUSE_S, MAX_PAUSE_S = 0.1, 2.0
REOPEN_S = 7  # the pause, the connection and the wait for a keyframe
MAX_OPENING_S = 25  # a stream's keyframes can be far apart
STALE_S = 1.0  # a frame this old may show someone who has left
FROZEN_FRAME_S = 0.02


class CameraMissingError(IrisEdgeError):
    pass


class RawFrame(NamedTuple):
    """A frame as it arrives. It is decoded only if it is wanted, and before the next one is read."""

    time: float  # of its capture, by time.monotonic
    decode: Callable[[], Frame]  # raises IrisEdgeError for a bad frame
    has_noise: bool = True  # false for a codec that sends a still scene as the same picture


Opener = Callable[[SourceSettings], Generator[RawFrame]]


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
        self._stalls_at = self._last_time = 0.0
        self._requested_at = -math.inf
        self._warn = ThrottledWarning(log)

    def next(self, wait_s: float) -> TimedFrame | None:
        with self._changed:
            # After a rest, the last reader must let go of the device before the next takes it.
            if self._resting.is_set() and not (self._reader and self._reader.is_alive()):
                self._start()
            self._changed.wait_for(lambda: self._newest, wait_s)
            timed, self._newest = self._newest, None
            now = time.monotonic()
            if now > self._stalls_at and self.state in ("ok", "opening", "closed"):
                self.state = "stalled"
        if timed is None or timed.time < max(now - STALE_S, self._requested_at):
            return None
        return TimedFrame(self.orient(timed.frame), timed.time)

    def rest(self) -> None:
        with self._changed:
            self._resting.set()
            self._newest, self.state = None, "closed"

    def expect(self, requests: Mapping[str, float]) -> None:
        self._requested_at = min(requests.values(), default=math.inf)

    def reconfigure(self, settings: SourceSettings) -> None:
        super().reconfigure(settings)
        self.max_gap_s, self._requested_at = settings.stall_s + REOPEN_S, -math.inf
        self.rest()

    def close(self) -> None:
        self.rest()
        if self._reader:
            self._reader.join(0.3)

    def _start(self) -> None:
        self._resting.clear()
        self.state, self._stalls_at = "opening", time.monotonic() + max(self.settings.stall_s, MAX_OPENING_S)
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

    def _read_until_fault(self, stillness: _Stillness) -> None:
        stall_s = self.settings.stall_s
        opened_at = arrived = time.monotonic()
        bad_since = math.inf
        with contextlib.closing(self._opener(self.settings)) as frames:
            for raw in frames:
                arrived = time.monotonic()
                if self._resting.is_set():
                    return
                if arrived - raw.time > STALE_S:
                    continue
                if raw.time < self.wanted_from and self.state == "ok":
                    self._serve(None, raw.time)
                    continue
                try:
                    frame = raw.decode()
                except IrisEdgeError as error:
                    bad_since = min(bad_since, arrived)
                    if arrived - bad_since > stall_s:
                        raise IrisEdgeError(f"no frame can be read: {error}") from None
                    continue
                bad_since = math.inf
                if not raw.has_noise or stillness.seconds(frame, arrived) < stall_s:
                    self._serve(frame, raw.time)
                    continue
                self._report("frozen", "the picture does not change")
                if arrived - opened_at > stall_s:
                    return
                self._resting.wait(FROZEN_FRAME_S)
        if time.monotonic() - arrived > stall_s / 2:
            self._report("stalled", "no frame arrives")
        else:
            self._report("failing", "the stream broke off")

    def _serve(self, frame: Frame | None, captured: float) -> None:
        """`frame` is None if it was not wanted."""
        with self._changed:
            if self._resting.is_set():
                return
            self.state, self.fault = "ok", None
            self._stalls_at = time.monotonic() + self.settings.stall_s
            self.frames_read += 1
            if frame is not None:
                self._last_time = max(captured, self._last_time + 1e-6)
                self._newest = TimedFrame(frame, self._last_time)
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
