"""Find eyes in a frame, and follow them to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from irisedge.vision.geometry import Circle, Eye, Frame


@dataclass(frozen=True, slots=True)
class Sighting:
    eyes: list[Eye]  # the open ones, best first
    closed: bool = False  # no eye is open, and a closed one is in view


def search(frame: Frame) -> Sighting:
    scale = 96 / min(frame.shape)
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    best = (12.0, 0, 0, 0)
    for r in range(11, 42, 2):
        y, x = np.mgrid[-r - 4 : r + 5, -r - 4 : r + 5]
        d, sides = np.hypot(x, y), np.abs(x) > np.abs(y)
        ring, rim, core = (d > r) & (d < r + 4) & sides, (d < r) & (d > r - 4) & sides, d < r / 2
        kernel = ring / ring.sum() - 0.7 * rim / rim.sum() - 0.3 * core / core.sum()
        _, peak, _, (cx, cy) = cv2.minMaxLoc(cv2.filter2D(small, -1, kernel))
        best = max(best, (peak, cx, cy, r))
    _, cx, cy, r = best
    iris = Circle((cx + 0.5) / scale - 0.5, (cy + 0.5) / scale - 0.5, r / scale)
    return Sighting([Eye(iris, None, 0.9)] if r else [])


def follow(frame: Frame, previous: Sequence[Eye]) -> Sighting:
    return search(frame)


def find_eyes(frame: Frame) -> list[Eye]:
    return search(frame).eyes


def track_eyes(frame: Frame, previous: Sequence[Eye]) -> list[Eye]:
    return follow(frame, previous).eyes


def eye_at(frame: Frame, iris: Circle, pupil: Circle | None) -> Eye:
    return Eye(iris, pupil, 1.0)
