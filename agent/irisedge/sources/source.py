"""What the agent needs of any source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2

from irisedge.core.geometry import Frame
from irisedge.core.terms import CameraState
from irisedge.settings import SourceSettings

ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class TimedFrame(NamedTuple):
    """One frame of a stream."""

    frame: Frame
    time: float  # seconds on the source's own clock


@dataclass(frozen=True)
class Capture:
    """A whole visit, from files."""

    frames: list[Frame]  # none if the files could not be read
    request: str | None
    receipts: list[str]  # to be stored together with its prediction
    recorded: Callable[[], None]  # to be called once that is on the disk


class Source:
    """Reads nothing before the first `next`, nor between `rest` and the next `next`."""

    state: CameraState = "closed"
    fault: str | None = None  # why the state is not `ok`
    frames_read = 0
    ended = False

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings

    def next(self, wait_s: float) -> TimedFrame | Capture | None:
        raise NotImplementedError

    def rest(self) -> None:
        self.state = "closed"

    def skip_to(self, moment: float) -> None:
        """Never serve what a live source captured before this `time.monotonic`."""

    def close(self) -> None:
        self.rest()

    def orient(self, frame: Frame) -> Frame:
        if self.settings.rotate:
            frame = cv2.rotate(frame, ROTATIONS[self.settings.rotate])  # type: ignore[assignment]
        return cv2.flip(frame, 1) if self.settings.mirror else frame  # type: ignore[return-value]
