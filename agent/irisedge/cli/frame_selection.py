"""Selects one volunteer's best frames, spread over time, and stops before the next person."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from irisedge.cli.live_view import WAIT_S, hint
from irisedge.core.errors import IrisEdgeError
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates
from irisedge.model.location import build_location
from irisedge.sources.images import Image
from irisedge.sources.source import Source, StillVisit
from irisedge.vision.located import locate_eyes

SLOT_S = 0.25  # one frame is kept from each, since its neighbours are nearly the same picture
SLOTS_A_FRAME = 2


class _ScoredImage(NamedTuple):
    score: float
    image: Image


def best_frames(source: Source, wanted: int, timeout_s: float, say: Callable[[str], None]) -> list[Image]:
    """`say` hears each new hint for the volunteer."""
    slots: dict[int, _ScoredImage] = {}
    stills = itertools.count()
    present_at, said = 0.0, None
    for image, taken_at in _images(source, timeout_s):
        if taken_at is not None and slots and taken_at - present_at > source.settings.leave_s:
            break
        location = build_location(locate_eyes(image.frame), Gates())
        if hint(location.reason) != said:
            say(said := hint(location.reason))
        if location.reason != Reason.NO_EYE:
            present_at = taken_at or 0
        if location.reason is None and location.quality:
            slot = next(stills) if taken_at is None else int(taken_at / SLOT_S)
            if slot not in slots or location.quality.score > slots[slot].score:
                slots[slot] = _ScoredImage(location.quality.score, image)
        if len(slots) >= SLOTS_A_FRAME * wanted:
            break
    if not slots:
        last = said or f"the camera is {source.state}: {source.fault or 'no frame came'}"
        raise IrisEdgeError(f"no usable frame, so nothing was saved. {last}")
    return [image for _, image in sorted(slots.values(), key=lambda scored: -scored.score)[:wanted]]


def _images(source: Source, timeout_s: float) -> Iterator[tuple[Image, float | None]]:
    """Each image with its time, which is None for a still."""
    deadline = time.monotonic() + timeout_s
    while not source.ended and time.monotonic() < deadline:
        item = source.next(WAIT_S)
        if isinstance(item, StillVisit):
            yield from ((Image(*pair), None) for pair in itertools.zip_longest(item.frames, item.sides))
        elif item:
            yield Image(item.frame, None), item.time
