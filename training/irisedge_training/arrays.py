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


def balancing_weights(positive: Flags, weights: Scores | None = None) -> Scores:
    """They sum to 1, and each class that is present gets an equal part, divided as `weights` are."""
    weights = np.ones(len(positive)) if weights is None else weights
    weights = weights / np.bincount(positive, weights, 2)[positive.astype(int)]
    return np.asarray(weights / weights.sum())
