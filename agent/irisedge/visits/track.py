"""One eye from frame to frame, and whether it behaves like a person's or like a picture's.

People arrive moving, and they blink. An eye that does neither may be on a poster, so it must not claim the
next eye that appears. Irises are never compared: to know that a still object is the one that was there
before, a track keeps a 16x16 thumbnail of its place, in memory, in which an iris is six pixels wide.
"""

import math
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame, distance
from irisedge.vision.finder import follow
from irisedge.vision.sampling import square_around
from irisedge.visits.damage import is_smeared, top_of
from irisedge.visits.visit import Visit

SCENERY_S = 20.0  # no visitor stays put for this long without a blink
STATIC_S = 0.75  # nor for this long from the moment that they appear
SAME_PLACE = 0.15  # in iris radii; well above the localizer's jitter, and under a millimetre
SAME_PICTURE = 0.97  # the correlation of two thumbnails
THUMBNAIL_REACH, THUMBNAIL_SIZE = 2.5, 16
THUMBNAIL_RATE = 0.02  # a still place's thumbnail follows the daylight, but not a passer-by
SAME_SIZE = 1.2  # a still object's radius never changes by more
SIZE_CHANGE = 2.0  # more than a head's movement explains during a blink

# `unchanged`: no eye was found, but its place looks as it did.
TrackState = Literal["open", "closed", "unchanged", "smeared", "lost"]


class Track:
    """An eye, the visit that it belongs to, and how long it has been still."""

    def __init__(self, frame: Frame, eye: Eye, visit: Visit) -> None:
        self.eye, self.visit = eye, visit
        self.state: TrackState = "open"
        self.lost_s = self.still_s = 0.0
        self.exposed_s = math.inf  # once its visit has ended: since a newer eye's face could last hide it
        self._has_moved, self._top = False, top_of(frame)
        self._anchor_at(frame, eye.iris)

    @property
    def is_scenery(self) -> bool:
        return self.still_s >= SCENERY_S

    @property
    def is_static(self) -> bool:
        """Scenery, or what will be if it goes on like this."""
        return self.is_scenery or (not self._has_moved and self.still_s >= STATIC_S)

    @property
    def is_present(self) -> bool:
        return self.state in ("open", "unchanged")

    def follow(self, frame: Frame, step_s: float, is_recent: bool) -> None:
        """Look where the eye was. It is `is_recent` until its visit ends."""
        found = follow(frame, [self.eye])
        if found.eyes and self.accepts(frame, found.eyes[0], is_recent):
            self.move_to(frame, found.eyes[0], step_s)
        elif not self._has_moved_lately and self._looks_the_same(frame, self._anchor):
            self.state, self.lost_s = "unchanged", 0.0
            self.still_s += step_s
        elif found.closed and is_recent and not self.is_scenery:
            self.lose(step_s)
            self.state, self._has_moved, self.still_s = "closed", True, 0.0
        else:
            self.lose(step_s)
            if is_recent and not self.is_scenery and is_smeared(frame, self.eye.iris, self._top):
                self.state = "smeared"

    def accepts(self, frame: Frame, eye: Eye, is_recent: bool) -> bool:
        """Whether `eye` can be this one, found again."""
        if not self.is_static:
            return is_similar_in_size(eye.iris, self.eye.iris, SIZE_CHANGE)
        if not is_similar_in_size(eye.iris, self._anchor, SAME_SIZE):
            return False
        signs = self._is_in_place(eye.iris), self._looks_the_same(frame, eye.iris)
        return any(signs) if is_recent else all(signs)

    def move_to(self, frame: Frame, eye: Eye, step_s: float) -> None:
        self.eye, self.state, self.lost_s, self._top = eye, "open", 0.0, top_of(frame)
        if self._is_in_place(eye.iris):
            self.still_s += step_s
            if self.is_static:
                cv2.accumulateWeighted(thumbnail(frame, self._anchor), self._thumbnail, THUMBNAIL_RATE)
        elif not (self.is_static and self._looks_the_same(frame, self._anchor)):
            self._has_moved = True
            self._anchor_at(frame, eye.iris)

    def lose(self, step_s: float) -> None:
        self.state, self.lost_s = "lost", self.lost_s + step_s

    @property
    def _has_moved_lately(self) -> bool:
        return self._has_moved and not self.is_scenery

    def _anchor_at(self, frame: Frame, iris: Circle) -> None:
        self._anchor, self._thumbnail, self.still_s = iris, thumbnail(frame, iris), 0.0

    def _is_in_place(self, iris: Circle) -> bool:
        return max(distance(iris, self._anchor), abs(iris.r - self._anchor.r)) < SAME_PLACE * self._anchor.r

    def _looks_the_same(self, frame: Frame, iris: Circle) -> bool:
        correlation = cv2.matchTemplate(thumbnail(frame, iris), self._thumbnail, cv2.TM_CCOEFF_NORMED)
        return bool(correlation.item() > SAME_PICTURE)


def thumbnail(frame: Frame, iris: Circle) -> NDArray[Any]:
    return square_around(frame, iris, THUMBNAIL_REACH, THUMBNAIL_SIZE).astype(np.float32)


def is_similar_in_size(a: Circle, b: Circle, ratio: float) -> bool:
    return 1 / ratio < a.r / b.r < ratio
