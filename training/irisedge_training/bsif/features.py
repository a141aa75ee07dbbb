"""A data set's features, kept as code images and made a tile at a time.

The paper's 3,300 images have 5.6 GB of histograms, and 1.1 GB of codes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irisedge_training.arrays import Indices, Matrix
from irisedge_training.bsif.codes import Codes, Padding, encode
from irisedge_training.bsif.filters import Bank, IntegerBank
from irisedge_training.bsif.pooling import Pooling, Tile
from irisedge_training.parallel import parallel_map
from irisedge_training.storage import allocate, page_out

VALUES_PER_TILE = 16_000_000
CROPS_PER_TASK = 32


def encode_all(
    crops: NDArray[np.uint8], bank: Bank | IntegerBank, padding: Padding, threshold: float = 0
) -> Codes:
    """One code image for each copy of each image."""
    flat = crops.reshape(-1, *crops.shape[-2:])
    codes = allocate(flat.shape, np.uint16)

    def fill(start: int) -> None:
        for row in range(start, min(start + CROPS_PER_TASK, len(flat))):
            codes[row] = encode(flat[row], bank, padding, threshold)
        page_out(flat, codes)

    list(parallel_map(fill, range(0, len(flat), CROPS_PER_TASK), "Filtering"))
    return codes


@dataclass(frozen=True)
class Features:
    """A matrix with a row for each copy of each image, and the views' features side by side."""

    views: Sequence[tuple[Pooling, Codes]]
    copies: int

    @property
    def width(self) -> int:
        return sum(pooling.width for pooling, _ in self.views)

    @property
    def images(self) -> int:
        return len(self.views[0][1]) // self.copies

    @property
    def all_rows(self) -> Indices:
        return np.arange(self.images * self.copies)

    @property
    def originals(self) -> slice:
        """The rows that are not augmented, which are the only ones that are ever scored."""
        return slice(None, None, self.copies)

    def rows_of(self, images: Indices) -> Indices:
        return (images[:, None] * self.copies + np.arange(self.copies)).ravel()

    @cached_property
    def origin(self) -> Matrix:
        """A point amid the rows. No SVM depends on it, but products about it keep float32's precision."""
        some = self.all_rows[:: max(len(self.all_rows) // 16, 1)]
        return np.asarray(self.matrix(some).mean(axis=0))

    def matrix(self, rows: Indices) -> Matrix:
        return np.hstack([pooling.features(codes, rows) for pooling, codes in self.views])

    def map_tiles[Result](
        self, work: Callable[[Matrix, slice], Result], rows: Indices, label: str
    ) -> Iterator[Result]:
        """`work` takes some columns of these rows, less the origin, and the slice that says which."""
        origin = self.origin
        tiles: list[tuple[Pooling, Codes, Tile, slice]] = []
        start = 0
        for pooling, codes in self.views:
            for tile, width in pooling.tiles(VALUES_PER_TILE // len(rows)):
                tiles.append((pooling, codes, tile, slice(start, start + width)))
                start += width

        def run(index: int) -> Result:
            pooling, codes, tile, columns = tiles[index]
            values = pooling.features(codes, rows, tile)
            values -= origin[columns]
            return work(values, columns)

        yield from parallel_map(run, range(len(tiles)), label)
        page_out(*(codes for _, codes in self.views))

    def gram(self, rows: Indices) -> Matrix:
        total = np.zeros((len(rows), len(rows)), np.float32)
        for part in self.map_tiles(lambda values, _: values @ values.T, rows, "Comparing images"):
            total += part
        return total
