"""The last fraction of a pixel: move the refiner's circles onto the edges in the full-size frame.

Each ray across a boundary says where it meets the edge, and how clearly. A circle moves as far as its rays
agree, so a boundary that is faint or hidden stays where the refiner put it, and none leaves a narrow band.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from irisedge.vision.geometry import Circle, Eye, Frame, pupil_or_usual
from irisedge.vision.mask import opening_at

RAYS, LINES, STEPS = 48, 2, 20  # each ray is the mean of LINES lines of STEPS samples
BANDS = (0.2, 0.1)  # half the width of the band around the iris and the pupil, in iris radii
LEAST_BAND = 3.0  # pixels
SCATTER = (0.35, 0.3)
PRIOR = (1.5, 0.5)  # the refiner's say, in clear rays

ANGLES = np.arange(RAYS * LINES, dtype=np.float32) * (math.tau / (RAYS * LINES))
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)])[:, None, :, None]
ACROSS = np.linspace(-1, 1, STEPS, dtype=np.float32)
BETWEEN = (ACROSS[2:] + ACROSS[:-2]) / 2
WINDOW = np.exp(-2.5 * BETWEEN**2)
MOMENTS = np.stack([WINDOW, WINDOW * BETWEEN], axis=1)
MIDDLES = ANGLES.reshape(RAYS, LINES).mean(axis=1)
# How far each ray's edge moves with the circle's x, y and radius.
LEVERS = np.stack([np.cos(MIDDLES), np.sin(MIDDLES), np.ones_like(MIDDLES)])


def snapped(frame: Frame, eye: Eye) -> Eye:
    circles = np.array([(c.x, c.y, c.r) for c in (eye.iris, pupil_or_usual(eye))], np.float32)
    bands = np.array([max(LEAST_BAND, band * eye.iris.r) for band in BANDS], np.float32)
    radii = circles[:, 2, None] + bands[:, None] * ACROSS
    x, y = (circles.T[:2, :, None, None] + DIRECTIONS * radii[:, None]).reshape(2, -1, STEPS)
    lines = cv2.remap(frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    rays = cv2.blur(lines[::2] + lines[1::2], (3, 1)).reshape(2, RAYS, STEPS)
    slopes = rays[..., 2:] - rays[..., :-2]
    if slopes[1].sum() < 0:  # a bright pupil
        slopes[1] *= -1

    np.maximum(slopes, 0, out=slopes)
    strength, moment = ((slopes * slopes) @ MOMENTS).transpose(2, 0, 1)
    offsets = moment / (strength + 1e-3)
    middle = np.s_[::LINES, STEPS // 2, None]
    uncovered = opening_at(eye, x[middle], y[middle]).reshape(2, RAYS) > 1.5
    strength = np.sqrt(strength) * uncovered
    # An edge much stronger than the circle's usual one is a lash or a glint, and a much weaker one is noise.
    ratio = strength / (
        strength.sum(axis=1, keepdims=True) / (uncovered.sum(axis=1, keepdims=True) + 1e-3) + 1e-3
    )
    weights = np.minimum(ratio, 1) ** 2 / (1 + (ratio / 2) ** 6)

    prior = np.eye(3, dtype=np.float32) * np.array(PRIOR, np.float32)[:, None, None]
    residuals = offsets
    for scatter in SCATTER:
        weighted = LEVERS * (weights / (1 + (residuals / scatter) ** 2) ** 2)[:, None]
        moves = np.linalg.solve(weighted @ LEVERS.T + prior, weighted @ offsets[..., None])[..., 0]
        residuals = offsets - moves @ LEVERS
    iris, pupil = (Circle(*circle) for circle in (circles + moves * bands[:, None]).tolist())
    return replace(eye, iris=iris, pupil=eye.pupil and pupil)
