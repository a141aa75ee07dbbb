"""Bobeldyk & Ross's alignment, and the regions cut from it.

At full scale the iris has a radius of 120 pixels, with 100 more above it and on each side, and 40 below.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from irisedge.core.geometry import Circle, Eye, Frame, tilt
from irisedge.vision.rubber_sheet import unwrap

Region = Literal[
    "periocular", "ocular", "cropped", "iris-excluded", "iris-only", "normalized", "normalized-masked"
]

IRIS_RADIUS = 120
MAX_PADDING = 0.15  # of the paper's crop
SHAPE_STEP = (2, 4)  # the graph filters this many rows and columns at once
PIXEL_BLUR = 0.5  # the sigma that a sharp image already has, in its own pixels
POLAR_SHAPE = (20, 240)


class Reach(NamedTuple):
    """How far a region extends from the iris centre."""

    above: int
    below: int
    sideways: int


OCULAR, IRIS = Reach(220, 160, 220), Reach(120, 120, 120)
REACH: dict[Region, Reach] = {
    "periocular": Reach(300, 240, 320),  # with both corners of the eye, and the edge of the brow
    "ocular": OCULAR,
    "cropped": Reach(144, 144, 192),  # what an ISO/IEC 19794-6 cropped record shows
    "iris-excluded": OCULAR,
    "iris-only": IRIS,
    "normalized": IRIS,
    "normalized-masked": IRIS,
}


class Crop(BaseModel):
    """One input of a model: a region around the iris, at a share of the paper's resolution."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    region: Region = "ocular"
    scale: float = Field(1.0, ge=0.05, le=4)
    level: bool = False  # turned by the eye's roll, so that a tilted head gives the same crop
    needs: Region | None = (
        None  # the part that must be in the frame, if the model has learned to do with less
    )

    @property
    def shape(self) -> tuple[int, int]:
        above, below, sideways = REACH[self.region]
        return _scaled(POLAR_SHAPE if self.is_polar else (above + below, 2 * sideways), self.scale)

    @property
    def name(self) -> str:
        """The graph input that takes this crop."""
        return f"{self.region}@{self.scale:g}{'-level' if self.level else ''}"

    @property
    def is_polar(self) -> bool:
        return self.region.startswith("normalized")

    @property
    def centre(self) -> tuple[float, float]:
        """Where the iris centre lies in the crop, as x and y."""
        rows, columns = self.shape
        return columns / 2 - 0.5, rows - REACH[self.region].below * self.scale - 0.5


@lru_cache
def _scaled(shape: tuple[int, int], scale: float) -> tuple[int, int]:
    rows, columns = (
        step * math.ceil(side * scale / step - 1e-9) for side, step in zip(shape, SHAPE_STEP, strict=True)
    )
    return rows, columns


def padded_share(frame_shape: tuple[int, ...], iris: Circle, reach: Reach = OCULAR) -> float:
    """How much of a region lies outside the frame."""
    above, below, sideways = (pixels * iris.r / IRIS_RADIUS for pixels in reach)
    width = min(iris.x + sideways, frame_shape[1] - 0.5) - max(iris.x - sideways, -0.5)
    height = min(iris.y + below, frame_shape[0] - 0.5) - max(iris.y - above, -0.5)
    return 1 - max(width, 0) * max(height, 0) / (2 * sideways * (above + below))


def needed_reach(crops: Sequence[Crop]) -> Reach:
    """The periocular region is wider than many cameras see, so it needs at most its ocular part in view."""
    return max(min(REACH[crop.region], REACH[crop.needs or "ocular"], OCULAR) for crop in crops)


def fits(frame_shape: tuple[int, ...], iris: Circle, crops: Sequence[Crop]) -> bool:
    return padded_share(frame_shape, iris, needed_reach(crops)) <= MAX_PADDING


def cut(frame: Frame, eye: Eye, crops: Sequence[Crop]) -> list[Frame]:
    """Each crop, with the frame's edge repeated wherever it reaches outside."""
    pyramid = _Pyramid(frame, eye, crops)
    return [_unwrapped(frame, eye, crop) if crop.is_polar else pyramid.aligned(crop) for crop in crops]


def _unwrapped(frame: Frame, eye: Eye, crop: Crop) -> Frame:
    pixels, usable = unwrap(frame, eye, *crop.shape, roll=tilt(eye) * crop.level)
    return np.where(usable, pixels, np.uint8(0)) if crop.region == "normalized-masked" else pixels


class _Pyramid:
    """The frame around an iris, halved as often as a crop needs.

    A crop is blurred to the same sharpness in its own pixels whatever the camera's resolution. Otherwise
    aliasing would give each camera its own texture.
    """

    def __init__(self, frame: Frame, eye: Eye, crops: Sequence[Crop]) -> None:
        iris, self.roll = eye.iris, math.radians(tilt(eye))
        blur_margin = 4 / min(crop.scale for crop in crops)
        turned = abs(math.cos(self.roll)) + abs(math.sin(self.roll))  # how much wider a turned square is
        furthest = max(max(REACH[crop.region]) * (turned if crop.level else 1) for crop in crops)
        reach = (furthest + blur_margin) * iris.r / IRIS_RADIUS + 2
        left = min(max(int(iris.x - reach), 0), frame.shape[1] - 1)
        top = min(max(int(iris.y - reach), 0), frame.shape[0] - 1)
        right, bottom = max(int(iris.x + reach), left) + 1, max(int(iris.y + reach), top) + 1
        self.levels: list[cv2.typing.MatLike] = [frame[top:bottom, left:right]]
        self.iris = Circle(iris.x - left, iris.y - top, iris.r)

    def aligned(self, crop: Crop) -> Frame:
        radius = IRIS_RADIUS * crop.scale
        level = max(math.floor(math.log2(self.iris.r / radius)), 0)
        while len(self.levels) <= level:
            self.levels.append(cv2.pyrDown(self.levels[-1], borderType=cv2.BORDER_REPLICATE))
        source, shrink = self.levels[level], 2**level
        step = self.iris.r / radius / shrink
        if step > 1.1:
            sigma = PIXEL_BLUR * math.sqrt(step**2 - 1)
            source = cv2.GaussianBlur(source, (5, 5), sigma, borderType=cv2.BORDER_REPLICATE)

        (x, y), (rows, columns) = crop.centre, crop.shape
        cos, sin = (step * turn(self.roll * crop.level) for turn in (math.cos, math.sin))
        to_source = [
            [cos, -sin, self.iris.x / shrink - x * cos + y * sin],
            [sin, cos, self.iris.y / shrink - x * sin - y * cos],
        ]
        # Enlarged far, linear interpolation leaves creases between the camera's pixels, which filters read.
        flags = (cv2.INTER_CUBIC if step < 0.6 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(
            source, np.array(to_source), (columns, rows), None, flags, cv2.BORDER_REPLICATE
        )
        pixels = np.asarray(warped, np.uint8)
        if crop.region == "iris-excluded":
            left, top, side = round(x + 0.5 - radius), round(y + 0.5 - radius), round(2 * radius)
            pixels[top : top + side, left : left + side] = 0
        return pixels
