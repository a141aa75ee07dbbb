"""Which pixels show the iris itself, and not a lid, a lash or a glint."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame, pupil_or_usual
from irisedge.vision.networks import OPENING, REACH

SUBPIXEL_BITS = 4
# A lash or a glint is off the iris's median both by this many spreads of its texture, and by this ratio.
LASH_SPREADS, LASH_RATIO = 2.5, 0.72
GLINT_SPREADS, GLINT_RATIO = 4.0, 1.4
SATURATED = 252


class PixelGrid(NamedTuple):
    """Pixels laid over the frame: the centre of the first, and their size."""

    x: float
    y: float
    step: float = 1.0

    def fill(self, image: Frame, circle: Circle, value: int) -> None:
        scale = 2**SUBPIXEL_BITS / self.step
        centre = round((circle.x - self.x) * scale), round((circle.y - self.y) * scale)
        radius = max(0, round((circle.r - 0.4 * self.step) * scale))  # OpenCV fills the outline too
        cv2.circle(image, centre, radius, value, cv2.FILLED, cv2.LINE_8, SUBPIXEL_BITS)


def to_cells(window: Circle) -> tuple[float, float, float]:
    """The scale, and the x and y offsets, from the frame's pixels to the cells of an opening's map."""
    scale, middle = OPENING / (2 * REACH * window.r), (OPENING - 1) / 2
    return scale, middle - window.x * scale, middle - window.y * scale


def opening_at(eye: Eye, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """The logit of lying between the lids, at float32 points of the frame."""
    if eye.opening is None:
        return np.full_like(x, np.inf)
    scale, across, down = to_cells(eye.opening.window)
    return cv2.remap(eye.opening.logits, x * scale + across, y * scale + down, cv2.INTER_LINEAR)


def between_lids(eye: Eye, grid: PixelGrid, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if eye.opening is None:
        return np.ones(shape, bool)
    scale, across, down = to_cells(eye.opening.window)
    step = grid.step * scale
    matrix = np.array([[step, 0, grid.x * scale + across], [0, step, grid.y * scale + down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(eye.opening.logits, matrix, shape[::-1], None, flags) > 0


def quantile(counts: Sequence[float], share: float) -> int:
    """The grey level at `share` of a cumulative histogram, and 0 if that is empty."""
    return bisect_left(counts, share * counts[-1])


def iris_levels(counts: Sequence[float]) -> tuple[int, int]:
    """The darkest and the brightest grey level that is iris, from its ring's cumulative histogram."""
    median = quantile(counts, 0.5)
    spread = max(1.5, (quantile(counts, 0.75) - quantile(counts, 0.25)) / 1.35)
    darkest = min(median - LASH_SPREADS * spread, median * LASH_RATIO)
    brightest = max(median + GLINT_SPREADS * spread, median * GLINT_RATIO)
    return max(1, int(darkest)), min(SATURATED, int(brightest))


def usable_mask(frame: Frame, eye: Eye) -> NDArray[np.bool_]:
    """True on the iris's own texture, in an array of the frame's shape."""
    iris, usable = eye.iris, np.zeros(frame.shape, bool)
    left, top = (max(0, math.floor(centre - iris.r)) for centre in (iris.x, iris.y))
    right, bottom = (max(0, math.ceil(centre + iris.r) + 1) for centre in (iris.x, iris.y))
    pixels, grid = frame[top:bottom, left:right], PixelGrid(left, top)
    if pixels.size:
        ring = np.zeros_like(pixels)
        grid.fill(ring, iris, 1)
        grid.fill(ring, pupil_or_usual(eye), 0)
        ring *= between_lids(eye, grid, ring.shape)
        darkest, brightest = iris_levels(cv2.calcHist([pixels], [0], ring, [256], [0, 256]).cumsum().tolist())
        spoiled = ring * ((pixels < darkest) | (pixels > brightest))
        # Each lash and glint has a fringe, which is not off by enough to be caught itself.
        fringe = np.ones((2 * round(iris.r / 100) + 1,) * 2, np.uint8)
        usable[top:bottom, left:right] = ring > cv2.dilate(spoiled, fringe)
    return usable
