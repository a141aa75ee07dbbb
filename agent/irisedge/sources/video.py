"""A video file, read whole and timed by its own clock, so that every run gives the same visits."""

import logging
from pathlib import Path
from typing import cast

import cv2

from irisedge.core.errors import IrisEdgeError
from irisedge.core.grey import to_grey
from irisedge.settings import SourceSettings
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
        self._video = cv2.VideoCapture(reader, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not self._video.isOpened():
            self.close()
            raise IrisEdgeError(f"{path}: not a video, or one that is damaged or cut short")
        fps = self._video.get(cv2.CAP_PROP_FPS)
        self._period_s = 1 / (fps if 0 < fps < 10_000 else USUAL_FPS)
        self._time = -self._period_s

    def next(self, wait_s: float) -> TimedFrame | None:
        if not any(self._video.grab() for _ in range(DAMAGED_FRAMES)):
            self._end()
            return None
        stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self._time = stamp if stamp > self._time else self._time + self._period_s
        self.state = "ok"
        self.frames_read += 1
        return TimedFrame(self.orient(to_grey(self._video.retrieve()[1])), self._time)

    def close(self) -> None:
        super().close()
        self._video.release()
        self._file.close()

    def _end(self) -> None:
        self.ended = True
        if not self.frames_read:
            raise IrisEdgeError(f"{self._path}: no frame of this video can be decoded")
        announced = self._video.get(cv2.CAP_PROP_FRAME_COUNT)
        if self.frames_read < 0.9 * announced:
            log.warning("%s: only %d of %d frames could be read", self._path, self.frames_read, announced)
