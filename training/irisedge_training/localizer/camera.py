"""What lamps, lenses and sensors do to a picture."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Frame
from irisedge.simulator.canvas import Layer, bump, noise_tile
from irisedge_training.localizer.scenes import log_uniform


@cache
def noise_fields() -> tuple[Layer, Layer]:
    """White and smooth noise to cut pieces from, which is quicker than making them."""
    white = np.random.default_rng(0).standard_normal((1024, 1024), dtype=np.float32)
    return white, cv2.resize(noise_tile()[:64, :64], white.shape, interpolation=cv2.INTER_CUBIC)


def glare(rng: np.random.Generator, size: int, iris: Circle) -> Layer:
    """A burnt-out reflection with a halo, on or near the iris."""
    heading, offset = rng.uniform(0, math.tau), rng.uniform(0.1, 1.3) * iris.r
    radius, stretch = rng.uniform(0.2, 0.8) * iris.r, math.exp(rng.normal(0, 0.25))
    axis = np.arange(size, dtype=np.float32)
    across = (axis - float(iris.x + offset * math.cos(heading))) / stretch
    down = (axis[:, None] - float(iris.y + offset * math.sin(heading))) * stretch
    reach = np.sqrt(across * across + down * down) / float(radius)
    core = bump(reach ** int(rng.integers(1, 5)), 1) * rng.uniform(0.8, 2.5)
    return np.asarray(core + bump(reach, rng.uniform(1.3, 2.5)) * rng.uniform(0, 0.25))


def flicker(rng: np.random.Generator, size: int) -> Layer:
    """The gain of each row or column under a rolling shutter and a lamp that pulses."""
    phase = np.arange(size, dtype=np.float32) * (math.tau / log_uniform(rng, 2, 24)) + rng.uniform(0, 7)
    wave = np.clip(np.sin(phase) * log_uniform(rng, 1, 3), -1, 1)
    gain: Layer = 1 + wave * rng.uniform(0.08, 0.4)
    return gain[:, None] if rng.random() < 0.85 else gain


def through_camera(rng: np.random.Generator, image: NDArray[Any], iris: Circle) -> Frame:
    """The square `image` with another lamp, focus, tone curve and sensor."""
    size = len(image)
    row, column = rng.integers(1024 - size, size=2)
    white, smooth = (field[row : row + size, column : column + size] for field in noise_fields())
    light = image * np.float32(1 / 255)
    if rng.random() < 0.2:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.3, 1.1))
    elif rng.random() < 0.15:  # a camera that sharpens
        light = np.maximum(0, light + (light - cv2.blur(light, (3, 3))) * rng.uniform(0.3, 1.5))
    light = (light + 0.002) ** math.exp(rng.normal(0, 0.25)) * np.exp(smooth * rng.uniform(0, 0.2))
    gain = log_uniform(rng, 0.2, 1) if rng.random() < 0.2 else rng.uniform(0.8, 1.25)
    mean = cv2.mean(light)[0] + 0.01
    gain = rng.uniform(0.7, 1) / mean if rng.random() < 0.08 else max(gain, 0.08 / mean)  # burnt-out skin
    if rng.random() < 0.07:
        light *= flicker(rng, size)
    if rng.random() < 0.08:
        light += glare(rng, size, iris) / gain
    veil = rng.uniform(0, 0.4) if rng.random() < 0.2 else 0
    light = (
        light * (255 * gain * (1 - veil))
        + (255 * veil * min(1, gain))
        + white * (min(gain, 1.5) * log_uniform(rng, 0.2, 6))
    )
    return np.asarray(np.clip(light, 0, 255), np.uint8)
