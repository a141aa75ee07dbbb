"""The values that pass between the vision stages. (0, 0) is the centre of the first pixel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]  # one channel, rows by columns
Side = Literal["left", "right"]  # the person's own


@dataclass(frozen=True, slots=True)
class Circle:
    x: float
    y: float
    r: float


@dataclass(frozen=True, slots=True)
class Eye:
    iris: Circle
    pupil: Circle | None  # None where it cannot be told from the iris
    confidence: float
    side: Side | None = None  # known only where a frame shows both eyes
