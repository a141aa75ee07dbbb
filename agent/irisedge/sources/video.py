"""A video file, read whole and timed by its own clock, so that every run gives the same visits."""

import logging
from pathlib import Path
from typing import cast

import cv2

from irisedge.core.errors import IrisEdgeError
from irisedge.core.grey import GreyConverter
from irisedge.settings import SourceSettings
from irisedge.sources.ffmpeg import ONE_THREAD, FrameReader
from irisedge.sources.source import Source, TimedFrame

log = logging.getLogger(__name__)

USUAL_FPS = 30
DAMAGED_FRAMES = 100  # in a row, before the rest is given up


class Video(Source):
    def __init__(self, path: Path, settings: SourceSettings) -> None:
        super().__init__(settings)
        self._path = path
        # Given a name, FFmpeg would read `%d` or `http:` in it, and OpenCV crashes if it is not UTF-8.
        self._file = path.open("rb")
        reader = cast("cv2.IStreamReader", self._file)
        self._video = cv2.VideoCapture(reader, cv2.CAP_FFMPEG, ONE_THREAD)
        if not self._video.isOpened():
            self.close()
            raise IrisEdgeError(f"{path}: not a video, or one that is damaged or cut short")
        # FFmpeg decodes a film's JPEGs itself, since they may be two fields of an interlaced picture.
        self._read = FrameReader(self._video, settings.bit_depth, (b"MPNG",))
        self._bad_frames = 0
        fps = self._video.get(cv2.CAP_PROP_FPS)
        self._period_s = 1 / (fps if 0 < fps < 10_000 else USUAL_FPS)
        self._time = -self._period_s

    def next(self, wait_s: float) -> TimedFrame | None:
        failures = next((count for count in range(DAMAGED_FRAMES) if self._video.grab()), None)
        if failures is None:
            self._end()
            return None
        self._bad_frames += failures
        stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self._time = stamp if stamp > self._time else self._time + self._period_s
        self.state = "ok"
        try:
            is_wanted = self._time >= self.wanted_from
            timed = TimedFrame(self.orient(self._read()), self._time) if is_wanted else None
        except IrisEdgeError:
            self._bad_frames += 1
            return None
        self.frames_read += 1
        return timed

    def reconfigure(self, settings: SourceSettings) -> None:
        super().reconfigure(settings)
        self._read.to_grey = GreyConverter(settings.bit_depth)

    def close(self) -> None:
        super().close()
        self._video.release()
        self._file.close()

    def _end(self) -> None:
        self.ended = True
        if not self.frames_read:
            raise IrisEdgeError(f"{self._path}: no frame of this video can be decoded")
        if self._bad_frames:
            log.warning("%s: %d damaged frames were skipped", self._path, self._bad_frames)
        # The count is often only the duration times a nominal rate, so compare times and not frames.
        read_s = self._time + max(self._period_s, self._time / self.frames_read)
        announced_s = self._video.get(cv2.CAP_PROP_FRAME_COUNT) * self._period_s
        if read_s < 0.9 * announced_s:
            log.warning("%s: only %.1f of %.1f seconds could be read", self._path, read_s, announced_s)
