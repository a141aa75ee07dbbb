"""Repaints a visible-light eye as a near-infrared camera might show it.

The iris's shade, the pupil and the glints belong to the spectrum and the lamps, not to the person. Drawing
them anew in some training copies keeps a model from leaning on them. Lids, lashes and skin keep their shape.
"""

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Eye
from irisedge.vision.mask import opening_at
from irisedge_training.arrays import Matrix

MAX_GLINTS = 4


def as_infrared(light: Matrix, eye: Eye, rng: np.random.Generator) -> Matrix:
    """Bright skin, a dull sclera, a pale iris with a black pupil, and new glints. Light is from 0 to 1."""
    y, x = (axis.astype(np.float32) for axis in np.mgrid[: len(light), : light.shape[1]])
    iris = eye.iris

    def disc(circle: Circle, softness: float) -> Matrix:
        inside = circle.r - np.hypot(x - circle.x, y - circle.y)
        return np.asarray(np.clip(inside / max(softness * iris.r, 1) + 0.5, 0, 1), np.float32)

    def near_centre(spread: float, radius: float) -> Circle:
        across, down = (rng.normal(0, spread, 2) * iris.r).tolist()
        return Circle(iris.x + across, iris.y + down, radius * iris.r)

    eyeball = np.clip(opening_at(eye, x, y) / 4, 0, 1)
    on_iris = eyeball * disc(iris, 0.15)
    on_sclera = eyeball - on_iris
    if not (on_iris > 0.5).any() or not (on_sclera > 0.5).any():
        return light

    skin = rng.uniform(0.45, 0.85)
    light = light ** float(np.log(skin) / np.log(np.clip(np.median(light), 0.05, 0.95)))
    sclera = skin * rng.uniform(0.8, 1.15)
    light = light * (1 + on_sclera * float(sclera / max(np.median(light[on_sclera > 0.5]), 0.05) - 1))

    grain = cv2.GaussianBlur(rng.standard_normal(light.shape, np.float32), (0, 0), 0.06 * iris.r)
    painted = sclera * rng.uniform(0.45, 0.85) * (1 + grain * (rng.uniform(0.02, 0.1) / grain.std()))
    painted += disc(near_centre(0.04, rng.uniform(0.25, 0.6)), 0.06) * (rng.uniform(0.03, 0.15) - painted)
    for _ in range(rng.integers(MAX_GLINTS + 1)):
        painted += disc(near_centre(0.25, rng.uniform(0.03, 0.12)), 0.04) * (1 - painted)
    return np.asarray(light + on_iris * (painted - light), np.float32)
