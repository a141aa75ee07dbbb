"""Rough guesses at where an eye is, from the detector on a pyramid of the frame."""

import math
from collections.abc import Iterator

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
# On a level of more pixels than this, it pays to find out first where there is any detail.
LARGE_LEVEL = 10_000
MIN_DETAIL = 3  # grey levels between a spot and its surroundings; the dimmest usable iris has twice that
DETAIL_MARGIN = 4 * CELL


def shrink_factors(frame: Frame) -> list[float]:
    """Coarsest first. The finest shows an iris of radius 15 px, or a smaller one where that is cheap."""
    factor = min(4.0, max(2.0, math.sqrt(frame.size / (160 * 120))))
    factors = []
    while min(frame.shape) / factor >= MIN_SIDE:
        factors.append(factor)
        factor *= LEVEL_RATIO
    return factors[::-1]


def detailed_part(level: Frame) -> tuple[Frame, int, int]:
    """The part of a level that is not smooth, which may be empty, with its left and top."""
    if level.size <= LARGE_LEVEL:
        return level, 0, 0
    half = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    spots = cv2.absdiff(cv2.blur(half, (2, 2)), cv2.blur(half, (6, 6)))
    x, y, width, height = cv2.boundingRect(cv2.threshold(spots, MIN_DETAIL, 1, cv2.THRESH_BINARY)[1])
    if not width:
        return level[:0], 0, 0
    left, top = max(0, 2 * x - DETAIL_MARGIN), max(0, 2 * y - DETAIL_MARGIN)
    return level[top : 2 * (y + height) + DETAIL_MARGIN, left : 2 * (x + width) + DETAIL_MARGIN], left, top


def guesses_at(frame: Frame, factor: float, extra: int = 0) -> Iterator[Circle]:
    """Best first, for eyes both open and closed. `extra` makes room for guesses that will be passed over."""
    height, width = frame.shape
    level = shrunk(frame, (round(width / factor), round(height / factor)))
    part, left, top = detailed_part(level)
    if not part.size:
        return
    (cells,) = networks.run("detector", networks.detector_input(part))
    logits = np.logaddexp(cells[0], cells[1] - 1)
    for _ in range(GUESSES_PER_LEVEL + extra):
        row, column = divmod(int(logits.argmax()), logits.shape[1])
        if logits[row, column] < MIN_LOGIT:
            return
        across, down, log_radius = cells[2:, row, column].tolist()
        x = ((column + 0.5 + across) * CELL + left) * width / level.shape[1] - 0.5
        y = ((row + 0.5 + down) * CELL + top) * height / level.shape[0] - 0.5
        yield Circle(x, y, math.exp(log_radius) * CELL * factor)
        logits[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = -np.inf
