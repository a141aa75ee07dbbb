"""Selects one volunteer's best frames, spread over time, and stops before the next person."""

import itertools
import time
from collections.abc import Callable

from irisedge.cli.live_view import JudgedFrame, hint, next_frames
from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates
from irisedge.sources.source import Source

SLOT_S = 0.25  # one frame is kept from each, since its neighbours are nearly the same picture
SLOTS_A_FRAME = 2


def best_frames(source: Source, wanted: int, timeout_s: float, say: Callable[[str], None]) -> list[Frame]:
    slots: dict[int, JudgedFrame] = {}
    stills = itertools.count()
    deadline, present_at, said = time.monotonic() + timeout_s, 0.0, None
    while not source.ended and time.monotonic() < deadline and len(slots) < SLOTS_A_FRAME * wanted:
        for view in next_frames(source, Gates()):
            reason = view.location.reason
            if view.time is not None and slots and view.time - present_at > source.settings.leave_s:
                deadline = 0
                break
            if hint(reason) != said:
                say(said := hint(reason))
            if reason != Reason.NO_EYE:
                present_at = view.time or 0
            if reason is None:
                slot = next(stills) if view.time is None else int(view.time / SLOT_S)
                slots[slot] = max(slots.get(slot, view), view, key=_score)
    if not slots:
        last = said or f"the camera is {source.state}: {source.fault or 'no frame came'}"
        raise IrisEdgeError(f"no usable frame, so nothing was saved. {last}")
    return [view.frame for view in sorted(slots.values(), key=_score, reverse=True)[:wanted]]


def _score(view: JudgedFrame) -> float:
    return view.location.quality.score if view.location.quality else 0
