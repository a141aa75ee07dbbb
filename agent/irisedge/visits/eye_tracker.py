"""Finds the eyes in each frame of a stream, doing no more work than the frame calls for."""

import math
from dataclasses import replace

import cv2

from irisedge.core.geometry import Eye, Frame
from irisedge.vision.finder import Detections, follow, search
from irisedge.vision.located import LocatedFrame
from irisedge.visits.visit_tracker import CLOSED_S

EMPTY_SEARCH_S = 0.125  # between searches of an empty scene
EMPTY_SEARCH_PIXELS = 1_500_000  # a larger frame costs more, so it is searched less often
TRACKED_SEARCH_S = 0.5  # between searches for a second eye, or for a likelier one
SIZE_CHANGE = 2.0  # more than a head's movement explains during a blink
UNLIT = 0.55  # of the previous frame's brightness
SAMPLES_A_SIDE = 24


class EyeTracker:
    def __init__(self, leave_s: float) -> None:
        self._leave_s = leave_s
        self._eyes: list[Eye] = []
        self._seen_at = self._searched_at = -math.inf
        self._brightness = 0.0

    def update(self, frame: Frame, time: float) -> LocatedFrame | None:
        """None for a frame that says nothing about who is there."""
        if self._is_unlit(frame):
            return None
        lost_s, unsearched_s = time - self._seen_at, time - self._searched_at
        detections = follow(frame, self._eyes) if self._eyes and lost_s < CLOSED_S else None
        is_tracked = bool(detections and detections.eyes)
        is_just_lost = not is_tracked and lost_s < self._leave_s + EMPTY_SEARCH_S
        empty_s = min(EMPTY_SEARCH_S * max(1, frame.size / EMPTY_SEARCH_PIXELS), TRACKED_SEARCH_S)
        if is_just_lost or unsearched_s >= (TRACKED_SEARCH_S if is_tracked else empty_s):
            self._searched_at = time
            found = search(frame)
            if is_just_lost:  # a round thing in the room behind must not take the visitor's place
                found = replace(found, eyes=[eye for eye in found.eyes if _is_as_large(eye, self._eyes[0])])
            if detections is None or _evidence(found) > _evidence(detections):
                detections = found
        if detections and detections.eyes:
            self._eyes, self._seen_at = detections.eyes, time
        return LocatedFrame(frame, detections) if detections else None

    def _is_unlit(self, frame: Frame) -> bool:
        """Some illuminators are off for every other frame."""
        samples = cv2.resize(frame, (SAMPLES_A_SIDE, SAMPLES_A_SIDE), interpolation=cv2.INTER_NEAREST)
        previous, self._brightness = self._brightness, cv2.mean(samples)[0]
        return self._brightness < UNLIT * previous


def _evidence(detections: Detections) -> float:
    return sum(eye.confidence for eye in detections.eyes)


def _is_as_large(eye: Eye, last: Eye) -> bool:
    return 1 / SIZE_CHANGE < eye.iris.r / last.iris.r < SIZE_CHANGE
