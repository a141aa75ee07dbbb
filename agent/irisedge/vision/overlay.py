"""A picture of what the localizer saw."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Eye, Frame
from irisedge.vision.mask import usable_mask

IRIS, PUPIL, USABLE = (80, 220, 60), (0, 200, 255), (255, 140, 0)  # BGR
TINT = 0.25
SUBPIXEL_BITS = 4


def draw_overlay(frame: Frame, eyes: Sequence[Eye]) -> NDArray[np.uint8]:
    """The frame in BGR, with each iris in green, its pupil in yellow, and its usable part tinted blue."""
    picture: NDArray[Any] = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
    for eye in eyes:
        usable = usable_mask(frame, eye)
        picture[usable] = picture[usable] * (1 - TINT) + np.multiply(USABLE, TINT)
        thickness = max(1, round(eye.iris.r / 80))
        for circle, colour in ((eye.iris, IRIS), (eye.pupil, PUPIL)):
            if circle:
                x, y, r = (round(length * 2**SUBPIXEL_BITS) for length in (circle.x, circle.y, circle.r))
                cv2.circle(picture, (x, y), r, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    return picture
