"""Which pixels show the iris itself, and not a lid, a lash or a glint."""

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.vision.geometry import Eye, Frame


def usable_mask(frame: Frame, eye: Eye) -> NDArray[np.bool_]:
    mask = np.zeros(frame.shape, np.uint8)
    for circle, value in ((eye.iris, 1), (eye.pupil, 0)):
        if circle:
            cv2.circle(mask, (round(circle.x), round(circle.y)), round(circle.r), value, -1)
    return mask > 0
