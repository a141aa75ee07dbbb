"""A kiosk's source as the tools see it, and what to tell the person in front of it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from irisedge.core.geometry import Frame
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates
from irisedge.model.location import Location, build_location
from irisedge.settings import SourceSettings
from irisedge.sources.opening import open_source
from irisedge.sources.receipts import NoReceipts
from irisedge.sources.source import Source, StillVisit
from irisedge.vision.located import locate_eyes

WAIT_S = 0.1
HINTS: dict[Reason | None, str] = {
    None: "Good: hold still",
    Reason.NO_EYE: "No eye in view: look into the camera",
    Reason.EYE_CLOSED: "Open your eye",
    Reason.OCCLUDED: "Open your eye wider",
    Reason.BLURRED: "Out of focus: hold still, or adjust the lens",
    Reason.LOW_CONTRAST: "Too little contrast: check the illuminator and the exposure",
    Reason.IRIS_TOO_SMALL: "Move closer",
    Reason.IRIS_TOO_LARGE: "Move back",
    Reason.ABNORMAL_PUPIL: "The pupil is unusually wide or narrow: change the room's light",
    Reason.OUT_OF_FRAME: "Move the eye towards the centre of the picture",
    Reason.MASKED_IMAGE: "The camera masks the lids: set it to give whole images",
    Reason.ROTATED: "The eye is on its side or upside down: turn the camera, or set `rotate`",
    Reason.UNFAMILIAR: "Unlike the eyes that the model knows: clean the lens, or train on this camera",
}


@dataclass(frozen=True)
class JudgedFrame:
    """A frame, with where its eye is and whether the gates pass it."""

    frame: Frame
    location: Location
    time: float | None  # None for a still image


def hint(reason: Reason | None) -> str:
    """What to do about a refusal, or that there is none."""
    return HINTS.get(reason) or str(reason)


@contextlib.contextmanager
def read_only_source(settings: SourceSettings) -> Iterator[Source]:
    """Deletes nothing, marks nothing as taken, and shows none of a watched folder's earlier visitors."""
    source = open_source(settings.model_copy(update={"delete_after": False}), NoReceipts())
    with contextlib.closing(source):
        if settings.watch:
            source.discard_backlog()
        yield source


def next_frames(source: Source, gates: Gates) -> list[JudgedFrame]:
    """Empty if nothing came within a moment."""
    item = source.next(WAIT_S)
    if item is None:
        return []
    frames, time = (item.frames, None) if isinstance(item, StillVisit) else ([item.frame], item.time)
    return [JudgedFrame(frame, build_location(locate_eyes(frame), gates), time) for frame in frames]
