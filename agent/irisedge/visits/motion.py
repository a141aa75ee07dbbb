"""Tells whether an empty scene has changed since it was last searched, at a fraction of a search's cost."""

import cv2

from irisedge.core.geometry import Frame
from irisedge.vision.sampling import shrunk

CELL = 8  # pixels a side; the smallest iris that can be found is wider
MAX_NOISE = 3  # grey levels, in any cell's mean. A noisier camera is simply searched every time.


def cell_means(frame: Frame) -> Frame:
    height, width = frame.shape
    return shrunk(frame, (max(1, width // CELL), max(1, height // CELL)))


def has_changed(cells: Frame, before: Frame) -> bool:
    return cells.shape != before.shape or cv2.norm(cells, before, cv2.NORM_INF) > MAX_NOISE
