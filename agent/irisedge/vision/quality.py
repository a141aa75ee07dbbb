"""How good a view of an eye is, after ISO/IEC 29794-6.

Every measure is taken on the eye region at one fixed scale, so it means the same on any camera.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame, distance, pupil_or_usual, tilt
from irisedge.vision.mask import PixelGrid, between_lids, iris_levels, quantile
from irisedge.vision.networks import ROOTS
from irisedge.vision.sampling import square_around

SIZE, RADIUS = 80, 32  # of the patch that is measured, and of the iris in it
PROBE_BLUR = cv2.getGaussianKernel(13, 2.5, cv2.CV_32F)
BURNT_OUT = 245  # the grey level above which a pixel counts as glare
ISO_MARGINS = (0.6, 0.2)  # beside and above the iris, in its radii
ISO_LID, ISO_SCLERA = 128, 200  # what ISO/IEC 19794-6 paints them with

# The regions of the patch. HIDDEN is added to those that are behind a lid or outside the frame.
SCLERA, LIMBUS, RING, PUPIL, HIDDEN = range(5)
OUTWARD = np.hypot(*(np.indices((SIZE, SIZE)) - (SIZE - 1) / 2)) / RADIUS
REGIONS = np.select([OUTWARD < 1, OUTWARD < 1.08], [RING, LIMBUS], SCLERA).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class Quality:
    """The measures of one eye in one frame. The pupil's are None where no pupil is seen."""

    iris_radius: float  # pixels
    sharpness: float  # 0 to 1: the share of the edges' strength that a slight blur would remove
    usable_area: float  # 0 to 1: the share of the iris in the frame and free of lids, lashes and glints
    openness: float  # 0 to 1: the share of the pupil, or of its usual place, that is between the lids
    grey_bits: float  # 0 to 8: the entropy of the grey levels
    grey_range: float  # grey levels from the darkest 2% to the brightest
    sclera_contrast: float  # 0 to 1: the difference from the iris over the sum
    pupil_contrast: float | None
    surround_contrast: float  # the same between the darkest and the brightest tenth of all around the iris
    dilation: float | None  # the pupil's radius over the iris's
    concentricity: float | None  # 1 less the distance between the centres, in iris radii
    margin: float  # 1 with the standard's room around the iris, 0 as it touches the frame, and less beyond
    masked: bool  # a cropped-and-masked image, whose lids and sclera are painted over
    glare: float = 0.0  # 0 to 1: the share of the iris and pupil that is burnt out, between the lids
    roll: float = 0.0  # degrees clockwise in the picture, from -180 to 180
    artificial: float = 0.0  # 0 to 1: the localizer's belief that this is a drawing or an object
    distorted: float = 0.0  # 0 to 1: its belief that the picture is squeezed or stretched

    @property
    def score(self) -> float:
        """From 0 to 1, for choosing among frames."""
        return self.sharpness * self.usable_area * min(1.0, self.grey_bits / 6)


def measure(frame: Frame, eye: Eye) -> Quality:
    """The quality of this view of the eye."""
    iris, pupil = eye.iris, eye.pupil
    patch = square_around(frame, iris, SIZE / (2 * RADIUS), SIZE)
    histograms: NDArray[Any] = cv2.calcHist(
        [regions(frame, eye), patch], [0, 1], None, [2 * HIDDEN, 256], [0, 2 * HIDDEN, 0, 256]
    )
    levels = histograms.sum(axis=0)
    # Cumulative histograms, as views whose items are plain floats, which are far quicker to search.
    cumulative = histograms.cumsum(axis=1)
    counts = [row.data for row in cumulative]
    everything, surround = levels.cumsum().data, (cumulative[SCLERA] + cumulative[SCLERA + HIDDEN]).data
    ring: Sequence[float] = counts[RING]
    darkest, brightest = iris_levels(ring)

    def area(region: int) -> float:
        return max(1.0, counts[region][-1] + counts[region + HIDDEN][-1])

    def against_iris(region: int) -> float:
        shows = counts[region][-1] and ring[-1]
        return contrast(quantile(counts[region], 0.5), quantile(ring, 0.5)) if shows else 0.0

    painted = [(surround[level + 2] - surround[level - 3]) / area(SCLERA) for level in (ISO_LID, ISO_SCLERA)]
    masked = sum(painted) > 0.6 and min(painted) > 0.02  # one shade alone is a plain background
    return Quality(
        iris_radius=float(iris.r),
        sharpness=sharpness(patch),
        usable_area=(ring[brightest] - ring[darkest - 1]) / area(RING),
        openness=counts[PUPIL][-1] / area(PUPIL),
        grey_bits=entropy(levels),
        grey_range=float(quantile(everything, 0.98) - quantile(everything, 0.02)),
        sclera_contrast=against_iris(SCLERA),
        pupil_contrast=against_iris(PUPIL) if pupil else None,
        surround_contrast=contrast(quantile(surround, 0.1), quantile(surround, 0.9)),
        dilation=float(pupil.r / iris.r) if pupil else None,
        concentricity=1 - distance(pupil, iris) / float(iris.r) if pupil else None,
        margin=margin(frame, iris),
        masked=masked,
        glare=sum(counts[part][-1] - counts[part][BURNT_OUT] for part in (RING, PUPIL))
        / (area(RING) + area(PUPIL)),
        roll=tilt(eye) if masked else eye.roll,  # painted lids do not show which is the upper
        artificial=eye.artificial,
        distorted=eye.distorted,
    )


def regions(frame: Frame, eye: Eye) -> Frame:
    """The region that each pixel of the measured patch is in."""
    step = eye.iris.r / RADIUS
    grid = PixelGrid(eye.iris.x - step * (SIZE - 1) / 2, eye.iris.y - step * (SIZE - 1) / 2, step)
    top, bottom, left, right = (
        max(0, round((edge - first) / step + 0.5))
        for first, length in zip((grid.y, grid.x), frame.shape, strict=True)
        for edge in (-0.5, length - 0.5)
    )
    in_frame = np.s_[top:bottom, left:right]
    labels = REGIONS + np.uint8(HIDDEN)
    grid.fill(labels, pupil_or_usual(eye), PUPIL + HIDDEN)
    labels[in_frame] -= between_lids(eye, grid, labels.shape)[in_frame].view(np.uint8) * np.uint8(HIDDEN)
    return labels


def sharpness(patch: Frame) -> float:
    """A ratio of the patch to itself, so gain drops out. The fourth power heeds edges and not noise."""

    def edge_strength(image: NDArray[Any]) -> float:
        across = cv2.subtract(image[1:-1, 2:], image[1:-1, :-2])
        down = cv2.subtract(image[2:, 1:-1], image[:-2, 1:-1])
        return float(cv2.norm(across * across + down * down) ** 0.5)

    roots = cv2.LUT(patch, ROOTS)
    sharp, soft = edge_strength(roots), edge_strength(cv2.sepFilter2D(roots, -1, PROBE_BLUR, PROBE_BLUR))
    return max(0.0, 1 - soft / sharp) if sharp else 0.0


def contrast(a: int, b: int) -> float:
    return abs(a - b) / max(1, a + b)


def entropy(levels: NDArray[Any]) -> float:
    shares = levels / SIZE**2
    return abs(float(shares @ np.log2(shares + 1e-12)))


def margin(frame: Frame, iris: Circle) -> float:
    height, width = frame.shape
    beside, above = (
        min(iris.x, width - 1 - iris.x) / iris.r - 1,
        min(iris.y, height - 1 - iris.y) / iris.r - 1,
    )
    least = min(beside, above)
    return float(least if least < 0 else min(1, beside / ISO_MARGINS[0], above / ISO_MARGINS[1]))
