"""Encoded pixels to a frame."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.grey import brightest_spot, depth_of, to_grey
from irisedge.core.limits import IMAGE_PIXELS
from irisedge.sources import tiff

# Unlike IMREAD_GRAYSCALE these keep all 16 bits, and unlike IMREAD_UNCHANGED they apply EXIF rotation.
FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def decode(data: bytes, depth: int | None = None) -> Frame:
    return to_grey(decode_image(data), depth)


def decode_image(data: bytes) -> NDArray[Any]:
    """As uint8 or uint16, with black as zero."""
    if not data:
        raise IrisEdgeError("the file is empty")
    try:
        image = cv2.imdecode(np.frombuffer(tiff.first_plane_only(data), np.uint8), FLAGS)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise IrisEdgeError(f"the image is over the limit of {IMAGE_PIXELS:,} pixels") from error
        image = None
    if image is None:
        raise IrisEdgeError("not an image, or one that is damaged or cut short")
    is_inverted = image.dtype != np.uint8 and tiff.is_white_zero(data)  # OpenCV inverts only 8 bits itself
    image = image if image.dtype in (np.uint8, np.uint16) else _to_unsigned(image)
    if is_inverted:
        white = 2 ** depth_of(image) - 1
        return np.asarray(white - np.minimum(image, white), image.dtype)
    return image


def _to_unsigned(image: NDArray[Any]) -> NDArray[Any]:
    """Signed, 32-bit and floating-point pixels, whose range no file states, so the picture has to show it."""
    red = np.nan_to_num((image[..., 2] if image.ndim == 3 else image).astype(np.float32))
    brightest, darkest = brightest_spot(red), -brightest_spot(-red)
    if image.dtype.kind == "f" and brightest < 2:  # 0 to 1, perhaps with some overshoot
        return np.asarray(np.rint(np.clip(red, 0, 1) * 255), np.uint8)
    if image.dtype.kind == "i" and darkest < np.iinfo(image.dtype).min / 16:  # zero is mid-grey
        red = (red / np.float32(-np.iinfo(image.dtype).min) + 1) * 2**15
    elif image.dtype == np.int16 and brightest >= 2**14:  # 15 bits
        red *= 2
    elif image.dtype.kind != "f" and brightest >= 2**16:
        red /= np.iinfo(image.dtype).max / 2**16
    return np.asarray(np.rint(np.clip(red, 0, 2**16 - 1)), np.uint16)
