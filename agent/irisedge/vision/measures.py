"""How good a view of an eye is, after ISO/IEC 29794-6.

Every measure is taken on the eye region at one fixed scale, so it means the same on any camera.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.vision.geometry import Circle, Eye, Frame, distance, pupil_or_usual
from irisedge.vision.mask import Grid, Mask, between_lids, histogram, quantiles, without_lashes_and_glints
from irisedge.vision.networks import ROOTS
from irisedge.vision.sampling import square_around

SIZE, REACH = 80, 1.25  # so the iris has a radius of 32 pixels
PROBE_BLUR = 2.5
ISO_MARGINS = (0.6, 0.2)  # beside and above the iris, in its radii
ISO_LID, ISO_SCLERA = 128, 200  # what ISO/IEC 19794-6 paints them with

PATCH_GRID = Grid(-(SIZE - 1) / 2, -(SIZE - 1) / 2, 1, (SIZE, SIZE))
PATCH_IRIS = Circle(0, 0, SIZE / (2 * REACH))
IRIS = PATCH_GRID.disc(PATCH_IRIS)
SURROUND = ~PATCH_GRID.disc(PATCH_IRIS, 1.08)


@dataclass(frozen=True, slots=True)
class Quality:
    """The pupil's measures are None where no pupil is seen."""

    iris_radius: float  # pixels
    sharpness: float  # 0 to 1: the share of the edges' strength that a slight blur would remove
    usable_area: (
        float  # 0 to 1: the share of the iris that is in the frame and free of lids, lashes and glints
    )
    grey_bits: float  # 0 to 8: the entropy of the grey levels
    grey_range: float  # grey levels from the darkest 2% to the brightest
    sclera_contrast: float  # 0 to 1: the difference from the iris over the sum
    pupil_contrast: float | None
    dilation: float | None  # the pupil's radius over the iris's
    concentricity: float | None  # 1 less the distance between the centres, in iris radii
    margin: float  # 1 with the standard's room around the iris, 0 as it touches the frame, and less beyond
    masked: bool  # a cropped-and-masked image, whose lids and sclera are painted over

    @property
    def score(self) -> float:
        """From 0 to 1, for choosing among frames."""
        return self.sharpness * self.usable_area * min(1.0, self.grey_bits / 6)


def measure(frame: Frame, eye: Eye) -> Quality:
    iris, pupil = eye.iris, eye.pupil
    patch = square_around(frame, iris, REACH, SIZE)
    step, corner = iris.r / PATCH_IRIS.r, PATCH_GRID.x * iris.r / PATCH_IRIS.r
    grid = Grid(iris.x + corner, iris.y + corner, step, (SIZE, SIZE))

    showing = between_lids(eye, grid) & inside_frame(frame, grid)
    pupil_disc = grid.disc(pupil_or_usual(eye))
    ring = IRIS & ~pupil_disc
    usable, iris_level = without_lashes_and_glints(patch, ring & showing)
    levels = histogram(patch, None)
    darkest, brightest = quantiles(levels, (0.02, 0.98))
    return Quality(
        iris_radius=float(iris.r),
        sharpness=sharpness(patch),
        usable_area=cv2.countNonZero(usable) / max(1, cv2.countNonZero(ring)),
        grey_bits=entropy(levels),
        grey_range=float(brightest - darkest),
        sclera_contrast=contrast(patch, SURROUND & showing, iris_level),
        pupil_contrast=pupil and contrast(patch, pupil_disc & showing, iris_level),
        dilation=pupil and pupil.r / iris.r,
        concentricity=pupil and 1 - distance(pupil, iris) / iris.r,
        margin=margin(frame, iris),
        masked=is_masked(histogram(patch, SURROUND)),
    )


def inside_frame(frame: Frame, grid: Grid) -> Mask:
    def span(first: float, length: int) -> slice:
        return slice(*(max(0, round((edge - first) / grid.step + 0.5)) for edge in (-0.5, length - 0.5)))

    inside = np.zeros(grid.shape, np.uint8)
    inside[span(grid.y, frame.shape[0]), span(grid.x, frame.shape[1])] = 255
    return inside


def sharpness(patch: Frame) -> float:
    """A ratio of the patch to itself, so gain drops out. The fourth power heeds edges and not noise."""

    def edge_strength(image: NDArray[Any]) -> float:
        across, down = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
        return float(cv2.norm(across * across + down * down) ** 0.5)

    roots = cv2.LUT(patch, ROOTS)
    strength = edge_strength(roots)
    return (
        max(0.0, 1 - edge_strength(cv2.GaussianBlur(roots, (13, 13), PROBE_BLUR)) / strength)
        if strength
        else 0.0
    )


def entropy(counts: NDArray[Any]) -> float:
    shares = counts[counts > 0] / counts.sum()
    return abs(float(shares @ np.log2(shares)))


def contrast(patch: Frame, region: Mask, iris_level: int) -> float:
    if not cv2.countNonZero(region):
        return 0.0
    (level,) = quantiles(histogram(patch, region), (0.5,))
    return abs(level - iris_level) / max(1, level + iris_level)


def margin(frame: Frame, iris: Circle) -> float:
    height, width = frame.shape
    beside, above = min(iris.x, width - 1 - iris.x) - iris.r, min(iris.y, height - 1 - iris.y) - iris.r
    least = min(beside, above) / iris.r
    return float(
        least if least < 0 else min(1, beside / iris.r / ISO_MARGINS[0], above / iris.r / ISO_MARGINS[1])
    )


def is_masked(surround: NDArray[Any]) -> bool:
    """Whether the two paints, as compression leaves them, make up most of what surrounds the iris."""
    lids, sclera = (float(surround[level - 2 : level + 3].sum()) for level in (ISO_LID, ISO_SCLERA))
    return lids + sclera > 0.6 * float(surround.sum())
