"""From code images to feature vectors.

Codes are counted in square cells, and each block's histogram is a weighted sum of its cells' counts. The
papers' blocks are one cell each. A soft block fades into its neighbours, so that a lash that crosses a
block's edge changes the features only a little. Either way the features are linear in the counts, and so a
linear classifier comes down to one table entry a pixel, unless square roots are taken.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irisedge_training.arrays import Indices, Matrix
from irisedge_training.bsif.codes import Codes

Tile = tuple[slice, slice]

WHOLE = (slice(None), slice(None))
CELLS_PER_SOFT_BLOCK = 2  # along each side
BINS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Histograms:
    """Each block's histogram sums to `gain`. Features run by block row, block column, and code."""

    shape: tuple[int, int]
    bits: int
    cell: int
    down: Matrix  # blocks by cells
    across: Matrix
    root: bool = False  # the square root of each bin, so that a linear SVM has the Hellinger kernel

    @classmethod
    def of(
        cls, shape: tuple[int, int], bits: int, block: int, soft: bool, gain: float, root: bool = False
    ) -> Histograms:
        cell = math.ceil(block / CELLS_PER_SOFT_BLOCK) if soft else block
        down, across = (_windows(side, cell, block, soft) for side in shape)
        return cls(shape, bits, cell, down * np.float32(gain**2 if root else gain), across, root)

    @property
    def width(self) -> int:
        return len(self.down) * len(self.across) << self.bits

    def tiles(self, max_features: int) -> Iterator[tuple[Tile, int]]:
        """Runs of blocks in the features' order, each with its number of features."""
        blocks = max(max_features >> self.bits, 1)
        rows = max(blocks // len(self.across), 1)
        for top in range(0, len(self.down), rows):
            for left in range(0, len(self.across), blocks):
                down, across = slice(top, top + rows), slice(left, left + blocks)
                yield (down, across), len(self.down[down]) * len(self.across[across]) << self.bits

    def features(self, codes: Codes, chosen: Indices, tile: Tile = WHOLE) -> Matrix:
        (down, rows), (across, columns) = _support(self.down[tile[0]]), _support(self.across[tile[1]])
        pixel_rows, pixel_columns = (
            slice(cut.start * self.cell, cut.stop * self.cell) for cut in (rows, columns)
        )
        codes = codes[:, pixel_rows, pixel_columns]
        y, x = np.indices(codes.shape[1:]) // self.cell
        first_bins = (y * across.shape[1] + x) << self.bits
        bins = down.shape[1] * across.shape[1] << self.bits

        features = np.empty((len(chosen), len(down) * len(across) << self.bits), np.float32)
        step = max(BINS_AT_ONCE // max(bins, first_bins.size), 1)
        for start in range(0, len(chosen), step):
            some = codes[chosen[start : start + step]]
            index = some + first_bins
            index += np.arange(len(some))[:, None, None] * bins
            counts = np.bincount(index.ravel(), minlength=len(some) * bins).astype(np.float32)
            by_row = _mix(down, counts.reshape(len(some), down.shape[1], -1))
            by_block = _mix(across, by_row.reshape(-1, across.shape[1], 1 << self.bits))
            features[start : start + step] = by_block.reshape(len(some), -1)
        return np.sqrt(features, out=features) if self.root else features

    def table(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """What one pixel adds to `weights @ features`, by cell row, cell column and code."""
        by_block = weights.reshape(len(self.down), len(self.across), -1)
        return np.asarray(np.einsum("by,bck,cx->yxk", self.down, by_block, self.across, optimize=True))


@dataclass(frozen=True)
class CodeImage:
    """Tapia & Arellano's whole-image features: each pixel's code as a number from 0 to `gain`."""

    shape: tuple[int, int]
    bits: int
    gain: float

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def step(self) -> np.float32:
        return np.float32(self.gain / (1 << self.bits))

    def tiles(self, max_features: int) -> Iterator[tuple[Tile, int]]:
        height, width = self.shape
        rows = max(max_features // width, 1)
        for top in range(0, height, rows):
            yield (slice(top, top + rows), slice(None)), min(rows, height - top) * width

    def features(self, codes: Codes, chosen: Indices, tile: Tile = WHOLE) -> Matrix:
        return codes[chosen, tile[0], tile[1]].reshape(len(chosen), -1).astype(np.float32) * self.step


Pooling = Histograms | CodeImage


def _windows(pixels: int, cell: int, block: int, soft: bool) -> Matrix:
    """Along one axis, each cell's weight in each block. A block's pixels weigh 1 in all."""
    starts = np.arange(0, pixels, cell)
    sizes = np.minimum(cell, pixels - starts)
    if soft:
        count = math.ceil(pixels / block)
        centres = (np.arange(count) + 0.5) * pixels / count
        distance = (starts + sizes / 2 - centres[:, None]) / block
        weights = np.exp(-2 * distance**2) * (np.abs(distance) < 1.5)
        return np.asarray(weights / (weights @ sizes)[:, None], np.float32)
    # A sliver of a block at the edge keeps its pixels' weight. Scaled up, its noise would drown the rest.
    return np.eye(len(starts), dtype=np.float32) / np.float32(sizes[0])


def _support(windows: Matrix) -> tuple[Matrix, slice]:
    used = np.flatnonzero(windows.any(axis=0))
    cells = slice(int(used[0]), int(used[-1]) + 1)
    return windows[:, cells], cells


def _mix(windows: Matrix, counts: Matrix) -> Matrix:
    """`windows @ counts`, which for the papers' blocks only scales each cell."""
    if np.count_nonzero(windows) == len(windows) == windows.shape[1]:
        counts *= windows.diagonal()[:, None]
        return counts
    return np.asarray(windows @ counts)
