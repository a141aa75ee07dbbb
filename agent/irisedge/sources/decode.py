"""Encoded pixels to a frame."""

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.grey import to_grey
from irisedge.core.limits import IMAGE_PIXELS

# Unlike IMREAD_GRAYSCALE these keep all 16 bits, and unlike IMREAD_UNCHANGED they apply EXIF rotation.
FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def decode(data: bytes, depth: int | None = None) -> Frame:
    if not data:
        raise IrisEdgeError("the file is empty")
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), FLAGS)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise IrisEdgeError(f"the image is over the limit of {IMAGE_PIXELS:,} pixels") from error
        image = None
    if image is None:
        raise IrisEdgeError("not an image, or one that is damaged or cut short")
    return to_grey(image, depth)
