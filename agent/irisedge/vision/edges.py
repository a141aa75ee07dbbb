"""The last fraction of a pixel: move the refiner's circles onto the edges in the full-size frame.

Each ray across a boundary gives the edge's offset and a weight. A circle is a weighted least-squares fit to
its rays, with the refiner's as a prior, so a faint or hidden boundary stays put, and none moves far.
The arrays are tiny and each call costs more than its arithmetic, so linear steps are folded into matrices.
"""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame, pupil_or_usual
from irisedge.vision.mask import opening_at

RAYS, LINES, STEPS = 48, 2, 20  # each ray is the mean of LINES lines of STEPS samples
IRIS_BAND, PUPIL_BAND = 0.2, 0.1  # half the width of the band that is searched, in iris radii
MIN_BAND = 3.0  # pixels
# The prior's weight, counted in clear rays, for an iris of radius 100 px. The refiner's error grows with the
# iris and an edge's does not, so the prior has nearly all the weight on a small one.
IRIS_PRIOR, PUPIL_PRIOR = 4.0, 0.4
SCATTER = 0.35  # of the band: a ray that is further off than this has little weight
UNCOVERED = 1.5  # the logit of lying between the lids, with room for the lid's own edge


def sample_points() -> NDArray[Any]:
    """For x and for y, what takes a circle's (x, y, r, band) to its samples."""
    angle = np.arange(RAYS * LINES).repeat(STEPS) * math.tau / (RAYS * LINES)
    across, one = np.tile(np.linspace(-1, 1, STEPS), RAYS * LINES), np.ones_like(angle)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[one, 0 * one, cos, cos * across], [0 * one, one, sin, sin * across]], np.float32)


def slope_filter() -> NDArray[Any]:
    """What takes a ray's samples to its smoothed outward slopes."""
    taps = sum(tap * np.eye(STEPS, STEPS - 4, -shift) for shift, tap in enumerate((-1, -1, 0, 1, 1)))
    return np.tile(taps, (LINES, 1)).astype(np.float32)


POINTS, SLOPES = sample_points(), slope_filter()
BETWEEN = np.linspace(-1, 1, STEPS, dtype=np.float32)[2:-2]
MOMENTS = np.stack([np.ones_like(BETWEEN), BETWEEN], axis=1) * np.exp(-2.5 * BETWEEN**2)[:, None]
HEADINGS = (np.arange(RAYS, dtype=np.float32) + (LINES - 1) / (2 * LINES)) * (math.tau / RAYS)
# How far each ray's edge moves with the circle's x, y and radius.
LEVERS = np.stack([np.cos(HEADINGS), np.sin(HEADINGS), np.ones_like(HEADINGS)], axis=1)
PRODUCTS = (LEVERS[:, :, None] * LEVERS[:, None]).reshape(RAYS, 9)
PRIORS = np.outer([IRIS_PRIOR, PUPIL_PRIOR], np.eye(3).ravel()).astype(np.float32)


def snap_to_edges(frame: Frame, eye: Eye) -> Eye:
    """The eye, with each circle fitted to the edge near it."""
    circles = [
        (circle.x, circle.y, circle.r, max(MIN_BAND, band * eye.iris.r))
        for circle, band in ((eye.iris, IRIS_BAND), (pupil_or_usual(eye), PUPIL_BAND))
    ]
    x, y = (np.array(circles, np.float32) @ POINTS).reshape(2, 2 * RAYS, LINES * STEPS)
    samples = cv2.remap(frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    slopes = samples.astype(np.float32) @ SLOPES
    if slopes[RAYS:].sum() < 0:  # a bright pupil
        slopes[RAYS:] *= -1
    np.maximum(slopes, 0, out=slopes)
    energy, moment = ((slopes * slopes) @ MOMENTS).T.reshape(2, 2, RAYS)
    offsets = moment / (energy + 1e-3)

    middle = np.s_[None, :, STEPS // 2]
    uncovered = opening_at(eye, x[middle], y[middle]).reshape(2, RAYS) > UNCOVERED
    energy *= uncovered
    # An edge much stronger than the circle's usual one is a lash or a glint, and a much weaker one is noise.
    ratio = energy / (np.square(np.sqrt(energy).sum(1) / (uncovered.sum(1) + 1e-3)) + 1e-3)[:, None]
    weights = ratio / (1 + 0.25 * ratio * ratio) / np.square(1 + np.square(offsets / SCATTER))

    normals, pulls = (
        (weights @ PRODUCTS + PRIORS * (0.2 + (100 / float(eye.iris.r)) ** 2)).reshape(2, 3, 3),
        (weights * offsets) @ LEVERS,
    )
    iris, pupil = map(moved, circles, normals, pulls, strict=True)
    return replace(eye, iris=iris, pupil=eye.pupil and pupil)


def moved(circle: tuple[float, float, float, float], normal: NDArray[Any], pull: NDArray[Any]) -> Circle:
    x, y, r, band = circle
    across, down, outward = cv2.solve(normal, pull[:, None])[1].ravel().tolist()
    return Circle(x + across * band, y + down * band, r + outward * band)
