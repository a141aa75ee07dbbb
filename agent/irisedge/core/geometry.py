"""The values that pass between the vision stages. (0, 0) is the centre of the first pixel."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]  # one channel, rows by columns
Side = Literal["left", "right"]  # the person's own


@dataclass(frozen=True, slots=True)
class Circle:
    """A centre and a radius, in pixels."""

    x: float
    y: float
    r: float


@dataclass(frozen=True, slots=True, eq=False)
class Opening:
    """The gap between the lids: a coarse map of the square around `window`, positive in the gap."""

    window: Circle
    logits: NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Eye:
    """An open eye in one frame, as the localizer sees it."""

    iris: Circle
    pupil: Circle | None  # None where it cannot be told from the iris
    confidence: float
    side: Side | None = None  # known only where a frame shows both eyes
    opening: Opening | None = field(default=None, compare=False, repr=False)  # None: no lids are known
    roll: float = 0.0  # degrees clockwise in the picture, from -180 to 180
    artificial: float = 0.0  # the localizer's belief that it is a drawing or an object
    distorted: float = 0.0  # its belief that the picture is squeezed or stretched


def distance(a: Circle, b: Circle) -> float:
    """Between the centres."""
    return math.hypot(a.x - b.x, a.y - b.y)


def pupil_or_usual(eye: Eye) -> Circle:
    """Where no pupil is seen, a central one of the size that is usual indoors."""
    return eye.pupil or Circle(eye.iris.x, eye.iris.y, 0.4 * eye.iris.r)


def tilt(eye: Eye) -> float:
    """The angle of the line through the eye's corners, from -90 to 90: its roll, whichever way up it is."""
    return math.remainder(eye.roll, 180)
