"""Rough guesses at where an eye is, from the detector on a pyramid of the frame."""

import math
from collections.abc import Iterator

import numpy as np

from irisedge.core.geometry import Circle, Frame
from irisedge.vision import networks
from irisedge.vision.networks import CELL
from irisedge.vision.sampling import shrunk

LEVEL_RATIO = 2.5  # the detector spans a ratio of over 4, so each size of iris is well inside some level
MIN_SIDE = 16
MIN_LOGIT = -2.0  # lenient, since the refiner has the last word
GUESSES_A_LEVEL = 4


def shrink_factors(frame: Frame) -> list[float]:
    """Coarsest first. The finest shows an iris of radius 15 px, or a smaller one where that is cheap."""
    factor = min(4.0, max(2.0, math.sqrt(frame.size / (160 * 120))))
    factors = []
    while min(frame.shape) / factor >= MIN_SIDE * 0.75:
        factors.append(factor)
        factor *= LEVEL_RATIO
    return factors[::-1]


def guesses_at(frame: Frame, factor: float) -> Iterator[Circle]:
    """Best first, for eyes both open and closed."""
    height, width = frame.shape
    level = shrunk(frame, (round(width / factor), round(height / factor)))
    (cells,) = networks.run("detector", networks.detector_input(level))
    logits = np.logaddexp(cells[0], cells[1] - 1)
    for _ in range(GUESSES_A_LEVEL):
        row, column = divmod(int(logits.argmax()), logits.shape[1])
        if logits[row, column] < MIN_LOGIT:
            return
        across, down, log_radius = cells[2:, row, column].tolist()
        x = (column + 0.5 + across) * CELL * width / level.shape[1] - 0.5
        y = (row + 0.5 + down) * CELL * height / level.shape[0] - 0.5
        yield Circle(x, y, math.exp(log_radius) * CELL * factor)
        logits[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = -np.inf
