"""Code images, as `bsif.m` makes them: correlate, and set a bit where the response is above zero."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.geometry import Frame
from irisedge_training.bsif.filters import Bank, IntegerBank

Border = Literal["wrap", "replicate", "reflect", "zero"]
Padding = tuple[Border, Border]  # above and below, then left and right
Codes = NDArray[np.uint16]

FIXED_POINT = 1 << 24
NUMPY_MODES: dict[Border, Any] = {
    "wrap": "wrap",
    "replicate": "edge",
    "reflect": "reflect",
    "zero": "constant",
}


def threshold_factors(
    bank: Bank | IntegerBank, threshold: float, shape: tuple[int, ...]
) -> NDArray[np.int64]:
    """Each filter's threshold for one unit of a crop's total vertical gradient, in fixed point."""
    norms = np.linalg.norm(bank.astype(np.float64), axis=(1, 2))
    return np.asarray(np.rint(threshold * norms * FIXED_POINT / ((shape[0] - 1) * shape[1])), np.int64)


def encode(image: Frame, bank: Bank | IntegerBank, padding: Padding, threshold: float = 0) -> Codes:
    """With an integer bank, these are exactly the codes that the exported graph computes.

    A `threshold` above zero sets a bit only where the response is that many times the crop's mean vertical
    gradient. Smooth skin then has one code, in place of a camera's noise.
    """
    gradient = int(cv2.norm(image[1:], image[:-1], cv2.NORM_L1))
    levels = gradient * threshold_factors(bank, threshold, image.shape) // FIXED_POINT
    margin = bank.shape[1] // 2
    padded = np.pad(image, ((margin, margin), (0, 0)), NUMPY_MODES[padding[0]])
    padded = np.pad(padded, ((0, 0), (margin, margin)), NUMPY_MODES[padding[1]])
    # Integer responses are exact in float32. OpenCV applies a large filter through a DFT, whose rounding
    # must not decide the bit of a response that is zero.
    precision, zero = (np.float32, 0.5) if bank.dtype == np.int8 else (np.float64, 1e-9)
    pixels: NDArray[Any] = padded.astype(precision)
    codes = np.zeros(padded.shape, np.uint16)
    for kernel, level in zip(bank.astype(precision), levels.tolist(), strict=True):
        codes += codes
        codes += cv2.filter2D(pixels, -1, kernel) > level + zero
    return codes[margin:-margin, margin:-margin]
