"""Finds the eyes in each frame of a stream, doing no more work than the frame calls for."""

import math

import cv2

from irisedge.vision.finder import Sighting, follow, search
from irisedge.vision.geometry import Eye, Frame

EMPTY_SEARCH_S = 0.125  # between searches of an empty scene
SECOND_EYE_SEARCH_S = 0.5
EAGER_S = 0.5  # after an eye is lost, every frame is searched for this long
REMEMBER_S = 3.0
UNLIT = 0.55  # of the previous frame's brightness
SAMPLES_A_SIDE = 24


class Lookout:
    def __init__(self) -> None:
        self._eyes: list[Eye] = []
        self._seen_at = self._searched_at = -math.inf
        self._brightness = 0.0

    def see(self, frame: Frame, time: float) -> Sighting | None:
        """None for a frame that says nothing about who is there."""
        if self._is_unlit(frame):
            return None
        lost_s, unsearched_s = time - self._seen_at, time - self._searched_at
        sighting = follow(frame, self._eyes) if lost_s < REMEMBER_S and self._eyes else None
        if sighting and sighting.eyes:
            is_due = len(sighting.eyes) < 2 and unsearched_s >= SECOND_EYE_SEARCH_S
        else:
            is_due = lost_s < EAGER_S or unsearched_s >= EMPTY_SEARCH_S
        if is_due:
            self._searched_at = time
            found = search(frame)
            if sighting is None or len(found.eyes) > len(sighting.eyes):
                sighting = found
        if sighting and sighting.eyes:
            self._eyes, self._seen_at = sighting.eyes, time
        return sighting

    def _is_unlit(self, frame: Frame) -> bool:
        """Some illuminators are off for every other frame."""
        samples = cv2.resize(frame, (SAMPLES_A_SIDE, SAMPLES_A_SIDE), interpolation=cv2.INTER_NEAREST)
        previous, self._brightness = self._brightness, cv2.mean(samples)[0]
        return self._brightness < UNLIT * previous
