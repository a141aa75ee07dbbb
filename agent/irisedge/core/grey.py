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
SPOT = np.ones((3, 3), np.uint8)  # the smallest patch that counts as part of the picture
DEPTH_MEMORY_FRAMES = 300


def check_image(image: object) -> NDArray[Any]:
    """Returns the image if `to_grey` can convert it, and says why not otherwise."""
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
    return image


def to_grey(image: NDArray[Any], depth: int | None = None) -> Frame:
    """`depth` is the sensor's bits a pixel, for a uint16 image. Without it, `depth_of` decides."""
    plane = _plane(image)
    if plane.dtype == np.uint8:
        return np.ascontiguousarray(plane)
    # Exactly min(plane >> unused bits, 255), with no 16-bit copy: the offset makes OpenCV round down.
    scale = 0.5 ** max((depth or depth_of(plane)) - 8, 0)
    return np.asarray(cv2.convertScaleAbs(plane, alpha=scale, beta=(scale - 1) / 2), np.uint8)


def depth_of(plane: NDArray[Any]) -> int:
    """The smallest usual depth that holds the picture. Files and Y16 streams do not state theirs."""
    used = int(brightest_spot(plane)).bit_length()
    return next(bits for bits in SENSOR_DEPTHS if bits >= used)


def brightest_spot(plane: NDArray[Any]) -> float:
    """Hot pixels, frame counters and rows of metadata are thinner than `SPOT`, so they do not count."""
    return float(cv2.erode(plane, SPOT, borderType=cv2.BORDER_CONSTANT, borderValue=0).max())


class GreyConverter:
    """`to_grey` for the frames of one stream.

    Without a stated depth it uses the deepest of the recent frames, so that a dark frame stays dark, and
    one garbled frame does not darken the camera for good.
    """

    def __init__(self, depth: int | None = None) -> None:
        self._stated = depth
        self._depth = self._frames_left = 0

    def __call__(self, image: NDArray[Any]) -> Frame:
        plane = _plane(image)
        if self._stated or plane.dtype == np.uint8:
            return to_grey(plane, self._stated)
        depth = depth_of(plane)
        if depth >= self._depth or not self._frames_left:
            # Each frame that confirms a depth makes it last longer.
            confirmed = self._frames_left if depth == self._depth else 0
            self._depth, self._frames_left = depth, min(2 * confirmed + 2, DEPTH_MEMORY_FRAMES)
        else:
            self._frames_left -= 1
        return to_grey(plane, self._depth)


def _plane(image: NDArray[Any]) -> NDArray[Any]:
    check_image(image)
    return cv2.extractChannel(image, PLANE_BY_CHANNELS[image.shape[2]]) if image.ndim == 3 else image
