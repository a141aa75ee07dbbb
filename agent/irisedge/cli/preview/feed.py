"""Follows the source, and says what the page should show. An old picture is never offered as live."""

import base64
import threading
import time
from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from irisedge.cli.live_view import WAIT_S
from irisedge.cli.preview.assessment import Advice, Assessment
from irisedge.cli.preview.measures import MIN_FOCUS
from irisedge.core.geometry import Frame
from irisedge.model.predictor import Predictor
from irisedge.settings.source_kind import classify_source
from irisedge.sources.source import Source, StillVisit, TimedFrame
from irisedge.vision.overlay import draw_overlay

STILL_S = 1.0  # for which each image of a folder is shown
STALE_S = 2.0
MAX_PICTURE_SIDE = 1280


@dataclass(frozen=True)
class _Latest:
    assessment: Assessment
    arrived: float
    file_name: str | None  # None for a frame of a stream


class PreviewFeed:
    """One thread calls `follow`, and any other `snapshot`."""

    def __init__(self, source: Source, model: Predictor) -> None:
        self._source, self._model = source, model
        self._is_camera = classify_source(source.settings.source or "") in ("device", "stream")
        self._latest: _Latest | None = None
        self._file_fault: str | None = None
        self._peaks: dict[bool, float] = {}  # by whether an eye was found: the two are on different scales

    def follow(self, stop: threading.Event) -> None:
        """Plays files at their own pace, and returns only once `stop` is set."""
        offset = None
        while not (stop.is_set() or self._source.ended):
            item = self._source.next(WAIT_S)
            if isinstance(item, TimedFrame):
                offset = offset or time.monotonic() - item.time
                if not self._is_frozen(item.frame):
                    self._show(item.frame, None)
                stop.wait(min(STILL_S, item.time + offset - time.monotonic()))
            elif item:
                self._show_stills(item, stop)
        stop.wait()

    def reset_peak(self) -> None:
        self._peaks = {}

    def snapshot(self) -> dict[str, Any]:
        """What the page draws, as JSON."""
        latest = self._latest
        problem = self._problem(latest)
        if problem or not latest:
            return {
                **Advice("bad", problem or "Waiting for the first picture")._asdict(),
                "label": "Not live",
            }
        assessment, is_live = latest.assessment, latest.file_name is None
        has_eye = assessment.view is not None
        peak = max(self._peaks.get(has_eye, 0), assessment.sharpness)
        region, guide = assessment.needed_region(), assessment.guide()
        return {
            **assessment.advice(peak if is_live else 0)._asdict(),  # stills may each be of another person
            "label": ("Live" if self._is_camera else "Playing")
            if is_live
            else f"Still image: {latest.file_name}",
            "picture": _picture_url(assessment),
            "size": assessment.located.frame.shape[::-1],
            "region": region and asdict(region),
            "guide": guide and {"cx": guide.x, "cy": guide.y, "r": guide.r},
            "focus": {
                "of": "Focus" if has_eye else "Scene",
                "now": assessment.sharpness,
                "peak": peak,
                "limit": MIN_FOCUS if has_eye else 0,
            },
            "measures": [asdict(row) for row in assessment.rows()],
        }

    def _show(self, frame: Frame, file_name: str | None) -> None:
        assessment = Assessment(frame, self._model, self._source.settings)
        has_eye = assessment.view is not None
        if not (assessment.exposure.is_too_dark or assessment.exposure.is_too_bright):  # both fake edges
            self._peaks[has_eye] = max(self._peaks.get(has_eye, 0), assessment.sharpness)
        self._latest, self._file_fault = _Latest(assessment, time.monotonic(), file_name), None

    def _show_stills(self, visit: StillVisit, stop: threading.Event) -> None:
        for fault in visit.faults:
            self._file_fault = f"Cannot read {fault}"
            stop.wait(STILL_S)
        for frame in visit.frames:
            self._show(frame, ", ".join(visit.names))
            stop.wait(STILL_S)

    def _is_frozen(self, frame: Frame) -> bool:
        """An empty scene can repeat exactly in compressed video. A living eye cannot."""
        last = self._latest.assessment if self._latest else None
        return bool(self._is_camera and last and last.view and np.array_equal(last.located.frame, frame))

    def _problem(self, latest: _Latest | None) -> str | None:
        """Why there is no picture to show."""
        source, settings = self._source, self._source.settings
        if source.state != "ok" and not source.ended:
            cause = f": {source.fault}" if source.fault else ""
            return f"The {'camera' if self._is_camera else 'source'} is {source.state}{cause}"
        if self._file_fault:
            return self._file_fault
        if not latest:
            if source.ended:
                return f"There is no image in {settings.source}"
            return f"Waiting for a new file in {settings.source}" if settings.watch else None
        if latest.file_name is not None:
            return None
        if source.ended:
            return "The film has ended"
        return "The picture has stopped changing" if time.monotonic() - latest.arrived > STALE_S else None


def _picture_url(assessment: Assessment) -> str:
    picture: cv2.typing.MatLike = draw_overlay(assessment.located.frame, assessment.located.detections.eyes)
    if (scale := MAX_PICTURE_SIDE / max(picture.shape)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return f"data:image/jpeg;base64,{base64.b64encode(cv2.imencode('.jpg', picture)[1].tobytes()).decode()}"
