"""Finds the eyes in each frame of a stream, doing no more work than the frame calls for."""

import math
from dataclasses import replace

import cv2

from irisedge.vision.finder import Sighting, follow, search
from irisedge.vision.geometry import Eye, Frame
from irisedge.visits.visit import CLOSED_S

EMPTY_SEARCH_S = 0.125  # between searches of an empty scene
EMPTY_SEARCH_PIXELS = 1_500_000  # a larger frame costs more, so it is searched less often
TRACKED_SEARCH_S = 0.5  # between searches for a second eye, or for a likelier one
SIZE_CHANGE = 2.0  # more than a head's movement explains during a blink
UNLIT = 0.55  # of the previous frame's brightness
SAMPLES_A_SIDE = 24


class Lookout:
    def __init__(self, leave_s: float) -> None:
        self._leave_s = leave_s
        self._eyes: list[Eye] = []
        self._seen_at = self._searched_at = -math.inf
        self._brightness = 0.0

    def see(self, frame: Frame, time: float) -> Sighting | None:
        """None for a frame that says nothing about who is there."""
        if self._is_unlit(frame):
            return None
        lost_s, unsearched_s = time - self._seen_at, time - self._searched_at
        sighting = follow(frame, self._eyes) if self._eyes and lost_s < CLOSED_S else None
        is_tracked = bool(sighting and sighting.eyes)
        is_just_lost = not is_tracked and lost_s < self._leave_s + EMPTY_SEARCH_S
        empty_s = min(EMPTY_SEARCH_S * max(1, frame.size / EMPTY_SEARCH_PIXELS), TRACKED_SEARCH_S)
        if is_just_lost or unsearched_s >= (TRACKED_SEARCH_S if is_tracked else empty_s):
            self._searched_at = time
            found = search(frame)
            if is_just_lost:  # a round thing in the room behind must not take the visitor's place
                found = replace(found, eyes=[eye for eye in found.eyes if _is_as_large(eye, self._eyes[0])])
            if sighting is None or _evidence(found) > _evidence(sighting):
                sighting = found
        if sighting and sighting.eyes:
            self._eyes, self._seen_at = sighting.eyes, time
        return sighting

    def _is_unlit(self, frame: Frame) -> bool:
        """Some illuminators are off for every other frame."""
        samples = cv2.resize(frame, (SAMPLES_A_SIDE, SAMPLES_A_SIDE), interpolation=cv2.INTER_NEAREST)
        previous, self._brightness = self._brightness, cv2.mean(samples)[0]
        return self._brightness < UNLIT * previous


def _evidence(sighting: Sighting) -> float:
    return sum(eye.confidence for eye in sighting.eyes)


def _is_as_large(eye: Eye, last: Eye) -> bool:
    return 1 / SIZE_CHANGE < eye.iris.r / last.iris.r < SIZE_CHANGE
