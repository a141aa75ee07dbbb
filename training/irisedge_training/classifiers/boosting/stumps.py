"""Decision stumps, and the search for the best one under a new weighting of the same rows.

Features are binned once. A round then costs one sparse product and one running sum over the bins.
The search is exact for a feature with at most `MAX_BINS` distinct values; others are cut at quantiles.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

Features = NDArray[np.float32]
Vector = NDArray[np.float64]

MAX_BINS = 256
BLOCK_FEATURES = 512  # searched together: few enough that their bins stay in the cache
NO_SPLIT = np.finfo(np.float32).max  # every row goes below, so the stump is a constant


class Stump(NamedTuple):
    """`below` where the feature is at most the threshold, and `above` elsewhere."""

    feature: int
    threshold: float  # exactly a float32, so that an exported graph takes the same branch
    below: float
    above: float

    def __call__(self, X: Features) -> Vector:
        return np.where(X[:, self.feature] <= self.threshold, self.below, self.above)

    def scaled(self, factor: float) -> Self:
        return self._replace(below=float(self.below * factor), above=float(self.above * factor))


class StumpSearch:
    def __init__(self, X: Features) -> None:
        self.X = X
        ones = np.ones(len(X) * min(X.shape[1], BLOCK_FEATURES))
        self._blocks = [_Block(X, first, ones) for first in range(0, X.shape[1], BLOCK_FEATURES)]

    def largest_edge(self, labels: Vector, weights: Vector) -> Stump:
        """The stump of +-1 votes with the largest weighted agreement with the +-1 labels."""
        signed = weights * labels
        half = signed.sum() / 2

        def half_edges(block: _Block) -> Vector:
            below = block.sums_below(signed)
            below -= half
            return np.abs(below, out=below)

        stump = Stump(*self._best_split(half_edges), below=-1.0, above=1.0)
        return stump if signed @ stump(self.X) >= 0 else stump.scaled(-1)

    def least_squares(self, targets: Vector, weights: Vector) -> Stump:
        """The stump with the least weighted squared error."""
        weights = weights / weights.sum()
        mean = float(weights @ targets)
        centred = weights * (targets - mean)

        def error_removed(block: _Block) -> Vector:
            gain, share = block.sums_below(centred), block.sums_below(weights)
            gain *= gain
            share *= 1 + 1e-12 - share  # an empty side is 0/0 but for these two small terms
            share += 1e-24
            gain /= share
            return gain

        feature, threshold = self._best_split(error_removed)
        is_below = self.X[:, feature] <= threshold
        below, above = (
            float(np.average(targets[side], weights=weights[side])) if weights[side].any() else mean
            for side in (is_below, ~is_below)
        )
        return Stump(feature, threshold, below, above)

    def _best_split(self, merit: Callable[[_Block], Vector]) -> tuple[int, float]:
        def best_in(block: _Block) -> tuple[float, int, float]:
            merits = merit(block)
            cut, column = divmod(int(merits.argmax()), merits.shape[1])
            return merits[cut, column], block.first + column, float(block.thresholds[cut, column])

        _, feature, threshold = max(map(best_in, self._blocks), key=lambda found: found[0])
        return feature, threshold


class _Block:
    """Neighbouring features, as a sparse matrix that adds each row's value to its bin of each feature."""

    def __init__(self, X: Features, first: int, ones: Vector) -> None:
        self.first = first
        bins, self.thresholds = _bin(X[:, first : first + BLOCK_FEATURES])
        rows, width = bins.shape
        cells = (bins * width + np.arange(width, dtype=np.int32)).ravel()
        starts = np.arange(rows + 1, dtype=np.int32) * width
        self._membership = csc_array((ones[: cells.size], cells, starts), (self.thresholds.size, rows))

    def sums_below(self, values: Vector) -> Vector:
        """For each threshold, the sum of the values of the rows at or below it."""
        sums: Vector = (self._membership @ values).reshape(self.thresholds.shape)
        running = sums[0]
        for row in sums[1:]:  # several times faster than cumsum along this axis
            row += running
            running = row
        return sums


def _bin(X: Features) -> tuple[NDArray[np.int32], Features]:
    """Each value's bin, as [row, feature], and the threshold above each bin, as [bin, feature]."""
    columns = np.ascontiguousarray(X.T)
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    is_cut = ordered[:, 1:] > ordered[:, :-1]

    # A feature with too many distinct values keeps only the first cut in each quantile.
    crowded = is_cut.sum(axis=1) >= MAX_BINS
    quantile = np.arange(1, len(X), dtype=np.int32) * MAX_BINS // len(X)
    reached = np.maximum.accumulate(is_cut[crowded] * quantile, axis=1)
    is_cut[crowded] = np.diff(reached, axis=1, prepend=0) > 0

    ordered_bins = np.zeros(columns.shape, np.int32)
    np.cumsum(is_cut, axis=1, out=ordered_bins[:, 1:])
    bins = np.empty_like(ordered_bins)
    np.put_along_axis(bins, order, ordered_bins, axis=1)

    feature, position = np.nonzero(is_cut)
    low, high = ordered[feature, position], ordered[feature, position + 1]
    middle = low / 2 + high / 2  # rounds up to `high` for some neighbouring floats
    thresholds = np.full((ordered_bins.max() + 1, len(columns)), NO_SPLIT, np.float32)
    thresholds[ordered_bins[feature, position], feature] = np.where(middle < high, middle, low)
    return bins.T, thresholds
