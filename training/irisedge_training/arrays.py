"""The kinds of array that every layer passes around, and their rounding to integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Matrix = NDArray[np.float32]
Scores = NDArray[np.float64]  # higher for women, on the classifier's own scale


def quantize_weights(weights: NDArray[Any], largest: int = 2**15 - 1) -> tuple[NDArray[Any], np.float32]:
    """Integers up to `largest`, and the size of their step."""
    step = np.float32(np.abs(weights).max() / largest) or np.float32(1)
    return np.rint(weights / step).astype(np.min_scalar_type(-largest)), step
