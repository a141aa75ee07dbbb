"""Which pixels show the iris itself, and not a lid, a lash or a glint."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.vision.geometry import Circle, Eye, Frame, pupil_or_usual
from irisedge.vision.networks import OPENING, REACH

Mask = NDArray[Any]  # uint8, 0 or 255
SUBPIXEL_BITS = 4
# A lash or a glint is off the iris's median both by this many spreads of its texture, and by this ratio.
LASH_SPREADS, LASH_RATIO = 2.5, 0.72
GLINT_SPREADS, GLINT_RATIO = 4.0, 1.4


@dataclass(frozen=True, slots=True)
class Grid:
    """Pixels laid over the frame: the centre of the first, their size, and how many rows and columns."""

    x: float
    y: float
    step: float
    shape: tuple[int, int]

    def disc(self, circle: Circle, times: float = 1.0) -> Mask:
        mask, scale = np.zeros(self.shape, np.uint8), 2**SUBPIXEL_BITS / self.step
        centre = round((circle.x - self.x) * scale), round((circle.y - self.y) * scale)
        radius = max(0, round((circle.r * times - 0.4 * self.step) * scale))  # OpenCV fills the outline too
        cv2.circle(mask, centre, radius, 255, cv2.FILLED, cv2.LINE_8, SUBPIXEL_BITS)
        return mask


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


def between_lids(eye: Eye, grid: Grid) -> Mask:
    if eye.opening is None:
        return np.full(grid.shape, 255, np.uint8)
    scale, across, down = to_cells(eye.opening.window)
    step = grid.step * scale
    matrix = np.array([[step, 0, grid.x * scale + across], [0, step, grid.y * scale + down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return (cv2.warpAffine(eye.opening.logits, matrix, grid.shape[::-1], None, flags) > 0) * np.uint8(255)


def histogram(pixels: Frame, mask: Mask | None) -> NDArray[Any]:
    return cv2.calcHist([pixels], [0], mask, [256], [0, 256]).ravel()


def quantiles(levels: NDArray[Any], shares: tuple[float, ...]) -> list[int]:
    """Of a histogram. All are 0 if it is empty."""
    counts = levels.cumsum()
    total = float(counts[-1])
    return list(counts.searchsorted([share * total for share in shares]).tolist())


def without_lashes_and_glints(pixels: Frame, ring: Mask) -> tuple[Mask, int]:
    """What is left of the iris's ring, and its median grey level."""
    low, median, high = quantiles(histogram(pixels, ring), (0.25, 0.5, 0.75))
    spread = max(1.5, (high - low) / 1.35)
    darkest = min(median - LASH_SPREADS * spread, median * LASH_RATIO)
    brightest = min(250, max(median + GLINT_SPREADS * spread, median * GLINT_RATIO))
    return ring & cv2.inRange(pixels, np.array(darkest, float), np.array(brightest, float)), median


def usable_mask(frame: Frame, eye: Eye) -> NDArray[np.bool_]:
    """The size of the frame."""
    iris, usable = eye.iris, np.zeros(frame.shape, bool)
    left, top, right, bottom = (
        max(0, math.floor(edge))
        for edge in (iris.x - iris.r, iris.y - iris.r, iris.x + iris.r + 2, iris.y + iris.r + 2)
    )
    pixels = frame[top:bottom, left:right]
    if pixels.size:
        grid = Grid(left, top, 1, (pixels.shape[0], pixels.shape[1]))
        ring = grid.disc(iris) & ~grid.disc(pupil_or_usual(eye)) & between_lids(eye, grid)
        clear, _ = without_lashes_and_glints(pixels, ring)
        # Each lash and glint has a fringe, which is not off by enough to be caught itself.
        fringe = np.ones((2 * round(iris.r / 100) + 1,) * 2, np.uint8)
        usable[top:bottom, left:right] = (ring & ~cv2.dilate(ring & ~clear, fringe)) > 0
    return usable
