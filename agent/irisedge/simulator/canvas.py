"""A picture that is painted in an eye's own coordinates: u across and v down, in iris radii."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle

Layer = NDArray[Any]  # float32, rows by columns
TILE = 256
SUBPIXEL_BITS = 4


@cache
def noise_tile() -> Layer:
    """Noise of unit variance that wraps around, with features about four pixels wide."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(TILE), np.fft.fftfreq(TILE)))
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=(TILE, TILE)))
    tile = np.fft.irfft2(spectrum * np.exp(-((frequency * 7) ** 2)))
    return np.asarray(tile / tile.std(), np.float32)


def noise_at(x: Layer, y: Layer) -> Layer:
    return cv2.remap(noise_tile(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def bump(distance: Layer, width: float) -> Layer:
    """1 at no distance, and falling off like a bell."""
    exponent = np.square(distance) * (-1 / width**2)
    return np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)  # denormal results are slow


def blend(under: Layer, over: Layer | float, alpha: Layer) -> None:
    """Paint `over` onto `under`, in place."""
    under += alpha * (over - under)


class Canvas:
    """The u and v of each pixel of a picture, for an eye that is turned clockwise by `roll` radians."""

    def __init__(self, size: tuple[int, int], iris: Circle, roll: float, mirrored: bool = False):
        self.size, self.scale = size, float(iris.r)
        cos, sin, flip = np.cos(roll) * iris.r, np.sin(roll) * iris.r, -1 if mirrored else 1
        self.to_pixels = np.array([[cos * flip, -sin, iris.x], [sin * flip, cos, iris.y]])
        x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
        self.u, self.v = (
            a * x + (b * y + c) for a, b, c in cv2.invertAffineTransform(self.to_pixels).tolist()
        )

    def inside(self, depth: Layer, softness: float = 0.0) -> Layer:
        """How much of each pixel lies where `depth` is positive."""
        share: Layer = np.clip(depth / (softness + 1 / self.scale) + 0.5, 0, 1)
        return share

    def noise(self, rng: np.random.Generator, grain: float, stretch: float = 1.0) -> Layer:
        """Noise with features `grain` wide. It fades out where they are finer than the pixels."""
        step, (x, y) = 4 / grain, rng.uniform(0, TILE, 2).tolist()
        return noise_at(self.u * (step / stretch) + x, self.v * step + y) * min(1.0, grain * self.scale / 2)

    def strokes(self, curves: NDArray[Any], width: float) -> Layer:
        """How much of each pixel the curves cover. They are shaped curves x points x (u, v)."""
        points = (curves @ self.to_pixels[:, :2].T + self.to_pixels[:, 2]) * 2**SUBPIXEL_BITS
        ink, pixels = np.zeros(self.size[::-1], np.uint8), width * self.scale
        lines = list(points.round().astype(np.int32))
        cv2.polylines(ink, lines, False, 255, max(1, int(pixels)), cv2.LINE_AA, SUBPIXEL_BITS)
        return ink.astype(np.float32) * (min(1.0, pixels**0.6) / 255)
