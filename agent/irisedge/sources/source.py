"""What the agent needs of any source."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2

from irisedge.core.geometry import Frame, Side
from irisedge.core.terms import CameraState
from irisedge.settings import SourceSettings

ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class TimedFrame(NamedTuple):
    """One frame of a stream."""

    frame: Frame
    time: float  # when it was captured, on the source's clock; a live camera's is time.monotonic


@dataclass(frozen=True)
class StillVisit:
    """Still images that are exactly one visit: a file, a pair of files, or an SDK's `Capture`."""

    frames: list[Frame]  # none if the files could not be read
    request: str | None = None  # the request that it names
    receipts: Sequence[str] = ()  # to be stored together with its prediction
    recorded: Callable[[], None] = lambda: None  # to be called once that is on the disk
    key: str | None = None  # the same if this capture is read again because its receipts were lost
    sides: Sequence[Side | None] = ()  # each frame's eye, if it comes from a file
    names: Sequence[str] = ()  # of its files
    faults: Sequence[str] = ()  # why each unreadable file failed


class Source:
    """Reads no pixel before the first `next`, nor between `rest` and the next `next`.

    A recording (a film, or a folder that is not watched) loses nothing to a pause. It just waits.
    """

    state: CameraState = "closed"
    fault: str | None = None  # why the state is not `ok`
    frames_read = 0
    undeletable = 0  # answered images that `delete_after` cannot delete now
    ended = False
    max_gap_s = 2.0  # after this long without a frame, someone else may be in view
    wanted_from = -math.inf  # set by the reader: frames captured before this need not be decoded or served

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings

    def next(self, wait_s: float) -> TimedFrame | StillVisit | None:
        """None if nothing came within about `wait_s`."""
        raise NotImplementedError

    def rest(self) -> None:
        """Lets go of the camera. Call it in place of `next` for as long as no frame is wanted."""
        self.state = "closed"

    def discard_backlog(self) -> float:
        """Never serves what was captured until now. Returns that moment, to be stored for `restore`."""
        return time.time()

    def restore(self, discarded_at: float) -> None:
        """Upholds an earlier process's `discard_backlog`, even if the receipts for it are lost."""

    def expect(self, requests: Mapping[str, float]) -> None:
        """Serves only what can answer these open requests. Each id maps to its arrival, by time.monotonic."""

    def reconfigure(self, settings: SourceSettings) -> None:
        """Reads on with other settings for the same source. A camera is opened again. Call `expect` anew."""
        self.settings = settings

    def close(self) -> None:
        self.rest()

    def orient(self, frame: Frame) -> Frame:
        """Applies `rotate`, then `mirror`."""
        if self.settings.rotate:
            frame = cv2.rotate(frame, ROTATIONS[self.settings.rotate])  # type: ignore[assignment]
        return cv2.flip(frame, 1) if self.settings.mirror else frame  # type: ignore[return-value]
