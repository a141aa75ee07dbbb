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

NUMPY_MODES: dict[Border, Any] = {
    "wrap": "wrap",
    "replicate": "edge",
    "reflect": "reflect",
    "zero": "constant",
}


def encode(image: Frame, bank: Bank | IntegerBank, padding: Padding) -> Codes:
    """With an integer bank, these are exactly the codes that the exported graph computes."""
    margin = bank.shape[1] // 2
    padded = np.pad(image, ((margin, margin), (0, 0)), NUMPY_MODES[padding[0]])
    padded = np.pad(padded, ((0, 0), (margin, margin)), NUMPY_MODES[padding[1]])
    # Integer responses are exact in float32. OpenCV applies a large filter through a DFT, whose rounding
    # must not decide the bit of a response that is zero.
    precision, zero = (np.float32, 0.5) if bank.dtype == np.int8 else (np.float64, 1e-9)
    pixels: NDArray[Any] = padded.astype(precision)
    codes = np.zeros(padded.shape, np.uint16)
    for kernel in bank.astype(precision):
        codes += codes
        codes += cv2.filter2D(pixels, -1, kernel) > zero
    return codes[margin:-margin, margin:-margin]
