"""The one conversion from what a file or a camera holds to the 8-bit frame that every later stage sees."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.limits import IMAGE_PIXELS, IMAGE_SIDE_PIXELS

SENSOR_DEPTHS = (8, 10, 12, 14, 16)
# Of BGR and BGRA take red, the nearest to infrared. Of YUYV take the luma.
PLANE_BY_CHANNELS = {1: 0, 2: 0, 3: 2, 4: 2}


def to_grey(image: NDArray[Any], depth: int | None = None) -> Frame:
    """`depth` is the sensor's bits a pixel, for a uint16 image.

    Files and Y16 streams do not say how many of their 16 bits are used. Without `depth`, it is the
    smallest usual one that holds the brightest pixel, which at worst brightens a dark image.
    """
    if not isinstance(image, np.ndarray):
        raise IrisEdgeError(f"a frame must be a NumPy array, not {type(image).__name__}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or image.size == 0 or channels not in PLANE_BY_CHANNELS:
        raise IrisEdgeError(f"a frame must be rows x columns, with up to 4 channels, not {image.shape}")
    if image.dtype not in (np.uint8, np.uint16):
        raise IrisEdgeError(f"a frame must hold uint8 or uint16 pixels, not {image.dtype}")
    height, width = image.shape[:2]
    if height * width > IMAGE_PIXELS:
        raise IrisEdgeError(f"{width}x{height} pixels is over the limit of {IMAGE_PIXELS:,}")
    if max(height, width) > IMAGE_SIDE_PIXELS:
        raise IrisEdgeError(f"{width}x{height} pixels is over the limit of {IMAGE_SIDE_PIXELS:,} a side")

    plane: NDArray[Any] = cv2.extractChannel(image, PLANE_BY_CHANNELS[channels]) if image.ndim == 3 else image
    if plane.dtype == np.uint8:
        return np.ascontiguousarray(plane)
    unused_bits = max((depth or depth_of(plane)) - 8, 0)
    return np.asarray(np.minimum(plane >> unused_bits, 255), np.uint8)


def depth_of(image: NDArray[Any]) -> int:
    used = int(image.max()).bit_length()
    return next(bits for bits in SENSOR_DEPTHS if bits >= used)
