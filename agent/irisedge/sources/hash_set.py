"""A frozen set of hashes at 8 bytes each, where a `set` of 100,000 file names would take 12 MB."""

from array import array
from bisect import bisect_left

import numpy as np


class HashSet:
    def __init__(self, hashes: "array[int]") -> None:
        """Takes over `hashes`, an array of type `q`, and sorts it in place."""
        np.frombuffer(hashes, np.int64).sort()
        self._hashes = hashes

    def __contains__(self, value: int) -> bool:
        position = bisect_left(self._hashes, value)
        return position < len(self._hashes) and self._hashes[position] == value
