"""Resampling whose cost follows the size of the result, not of the frame."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Frame

MAX_SAMPLES = 4  # a side of each pixel of the result; more would cost time and remove little more noise


def square_around(frame: Frame, centre: Circle, reach: float, size: int, roll: float = 0.0) -> Frame:
    """The square within `reach` radii of the centre, as `size` pixels a side. The frame's edge repeats.

    An eye that is turned by `roll` degrees is upright in it.
    """
    step = 2 * reach * centre.r / size
    samples = 1 if step < 1.25 else 2 if step < 10 else MAX_SAMPLES
    fine, side = step / samples, size * samples
    cos, sin, half = fine * math.cos(math.radians(roll)), fine * math.sin(math.radians(roll)), (side - 1) / 2
    to_frame = np.array(
        [[cos, -sin, centre.x - (cos - sin) * half], [sin, cos, centre.y - (sin + cos) * half]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch: NDArray[Any] = cv2.warpAffine(frame, to_frame, (side, side), None, flags, cv2.BORDER_REPLICATE)
    return halved_to(patch, size)


def shrunk(frame: Frame, size: tuple[int, int]) -> Frame:
    """The whole frame at (width, height)."""
    samples = min(MAX_SAMPLES, 2 ** max(0, round(math.log2(frame.shape[1] / size[0]))))
    fine = (size[0] * samples, size[1] * samples)
    if all(0 <= side - wanted < samples for side, wanted in zip(frame.shape[::-1], fine, strict=True)):
        return halved_to(frame[: fine[1], : fine[0]], size[0])  # a few odd pixels are not worth a resampling
    return halved_to(cv2.resize(frame, fine), size[0])


def halved_to(image: NDArray[Any], width: int) -> Frame:
    # Halving is the one case of area averaging that OpenCV vectorises.
    while image.shape[1] > width:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image
