"""Holding a large folder's listing. Plain sets and lists of its names would outgrow the agent's memory."""

import heapq
import itertools
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

SORTED_AT_ONCE = 5000


class HashSet:
    """A frozen set of hashes, at 8 bytes each."""

    def __init__(self, hashes: array[int]) -> None:
        """Takes over `hashes`, an array of type `q`, and sorts it in place."""
        np.frombuffer(hashes, np.int64).sort()
        self._hashes = hashes

    def __contains__(self, value: int) -> bool:
        position = bisect_left(self._hashes, value)
        return position < len(self._hashes) and self._hashes[position] == value


def sorted_compactly(names: Iterator[str]) -> Iterator[str]:
    """Reads all the file names now, and holds them as a few long strings."""
    runs = list(iter(lambda: "\0".join(sorted(itertools.islice(names, SORTED_AT_ONCE))), ""))
    return heapq.merge(*((match[0] for match in re.finditer("[^\0]+", run)) for run in runs))
