"""Rough guesses at where an eye is, from the detector on a pyramid of the frame."""

import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.vision import networks
from irisedge.vision.networks import CELL
from irisedge.vision.sampling import shrunk

LEVEL_RATIO = 2.5  # the detector spans a ratio of over 4, so each size of iris is well inside some level
MIN_SIDE = 12
MIN_LOGIT = -2.0  # lenient, since the refiner decides
GUESSES_PER_LEVEL = 4
# Before a level of more pixels than this, it pays to find out where the frame has any detail.
LARGE_LEVEL = 5_000
MIN_DETAIL = 3  # grey levels between a spot and its surroundings
DETAIL_MARGIN = 4 * CELL


class DetectorPyramid:
    """One frame at each scale that the detector searches. A level is made only when it is asked for."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        # The finest level shows an iris of radius 15 px, or a smaller one where that is cheap.
        factor = min(4.0, max(2.0, math.sqrt(frame.size / (160 * 120))))
        self.factors: list[float] = []  # how much each level shrinks the frame, coarsest first
        while min(frame.shape) / factor >= MIN_SIDE:
            self.factors.insert(0, factor)
            factor *= LEVEL_RATIO

    def guesses(self, factor: float, extra: int = 0) -> Iterator[Circle]:
        """Best first, for eyes both open and closed. `extra` allows for guesses that will be passed over."""
        (height, width), (columns, rows) = self._frame.shape, self._size(factor)
        if columns * rows <= LARGE_LEVEL:
            part, left, top = shrunk(self._frame, (columns, rows)), 0, 0
        elif self._detail:
            left, top, right, bottom = (round(edge / factor) for edge in self._detail)
            left, top = max(0, left - DETAIL_MARGIN), max(0, top - DETAIL_MARGIN)
            part = shrunk(self._finest, (columns, rows))[
                top : bottom + DETAIL_MARGIN, left : right + DETAIL_MARGIN
            ]
        else:
            return
        for found in detect(part, GUESSES_PER_LEVEL + extra):
            x, y = (found.x + left + 0.5) * width / columns, (found.y + top + 0.5) * height / rows
            yield Circle(x - 0.5, y - 0.5, found.r * factor)

    def _size(self, factor: float) -> tuple[int, int]:
        return round(self._frame.shape[1] / factor), round(self._frame.shape[0] / factor)

    @cached_property
    def _finest(self) -> Frame:
        return shrunk(self._frame, self._size(self.factors[-1]))

    @cached_property
    def _detail(self) -> list[float] | None:
        """The left, top, right and bottom of all in the frame that is not smooth, if there is any."""
        half = cv2.resize(self._finest, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        spots = cv2.absdiff(cv2.blur(half, (2, 2)), cv2.blur(half, (6, 6)))
        x, y, width, height = cv2.boundingRect(cv2.threshold(spots, MIN_DETAIL, 1, cv2.THRESH_BINARY)[1])
        return [edge * 2 * self.factors[-1] for edge in (x, y, x + width, y + height)] if width else None


def detect(image: Frame, count: int) -> Iterator[Circle]:
    """Up to `count` guesses, best first, in the image's own pixels."""
    (cells,) = networks.run("detector", networks.detector_input(image))
    logits = np.logaddexp(cells[0], cells[1] - 1)
    for _ in range(count):
        row, column = divmod(int(logits.argmax()), logits.shape[1])
        if logits[row, column] < MIN_LOGIT:
            return
        across, down, log_radius = cells[2:, row, column].tolist()
        x, y = (column + 0.5 + across) * CELL - 0.5, (row + 0.5 + down) * CELL - 0.5
        yield Circle(x, y, math.exp(log_radius) * CELL)
        logits[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = -np.inf
