"""Daugman's rubber sheet: the ring between two circles, which need not share a centre, as a rectangle."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Eye, Frame, pupil_or_usual
from irisedge.vision.mask import usable_mask

MAX_SAMPLES = 32


def samples_for(pixels: float, cells: int) -> int:
    return min(MAX_SAMPLES, max(1, math.ceil(pixels / cells)))


def unwrap(
    frame: Frame, eye: Eye, rows: int = 20, columns: int = 240, roll: float = 0.0
) -> tuple[Frame, NDArray[np.bool_]]:
    """The pixels, and which of them are usable.

    Rows run from the pupil outwards. Columns start `roll` degrees past three o'clock, and run clockwise.
    Each cell is the mean of samples about a pixel apart, so fine texture does not alias.
    """
    iris, pupil = eye.iris, pupil_or_usual(eye)
    fine_rows = rows * samples_for(iris.r - pupil.r, rows)
    fine_columns = columns * samples_for(math.tau * iris.r, columns)
    outward = ((np.arange(fine_rows, dtype=np.float32) + 0.5) / fine_rows)[:, None]
    angle = (np.arange(fine_columns, dtype=np.float32) + 0.5) * (math.tau / fine_columns) - math.pi / columns
    angle += math.radians(roll)
    radius = pupil.r + outward * (iris.r - pupil.r)
    x = (pupil.x + outward * (iris.x - pupil.x) + radius * np.cos(angle)).astype(np.float32)
    y = (pupil.y + outward * (iris.y - pupil.y) + radius * np.sin(angle)).astype(np.float32)

    def sheet(image: Frame, border: int) -> NDArray[Any]:
        samples = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=border)
        return cv2.resize(samples, (columns, rows), interpolation=cv2.INTER_AREA)

    usable = usable_mask(frame, eye).view(np.uint8) * np.uint8(255)
    return sheet(frame, cv2.BORDER_REPLICATE), sheet(usable, cv2.BORDER_CONSTANT) > 127
