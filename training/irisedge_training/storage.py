"""Arrays that may be larger than memory: past a size, they live in a temporary file that has no name."""

import math
import mmap
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irisedge.core.limits import MEGABYTE

MAX_BYTES_IN_MEMORY = 1536 * MEGABYTE


def allocate[Element: np.generic](shape: tuple[int, ...], dtype: type[Element]) -> NDArray[Element]:
    """Zeros. Any file goes with the array, or with the process, however that ends."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MAX_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


def page_out(*arrays: NDArray[Any]) -> None:
    """Give back the memory of those that are in a file. Their values stay, and are read again when used."""
    for array in arrays:
        owner: Any = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap):
            owner.madvise(mmap.MADV_DONTNEED)
