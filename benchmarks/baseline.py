"""Timing in milliseconds, and as a ratio to a fixed piece of OpenCV work.

A shared machine's speed drifts within seconds, and machines differ. The ratio survives both, because the
baseline runs between the timed calls. It also evicts their caches, as the wait for a frame does on a kiosk.

Import this before NumPy: it limits the libraries to one thread.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import functools
import statistics
import time
from typing import NamedTuple

import cv2
import numpy as np

# Bobeldyk & Ross's best configuration.
CROP_SHAPE, FILTER_SIDE, BITS, CELL_SIDE = (380, 440), 9, 10, 20
RUNS = 100


class Timing(NamedTuple):
    """The median time of some work, and its median ratio to the baseline."""

    ms: float
    ratio: float

    def __str__(self):
        return f"{self.ms:8.2f}{self.ratio:7.3f}"


def heading(name=""):
    """The heading of a column of `Timing`s."""
    return f"{name + ' ms':>8}{'ratio':>7}"


class OpenCvBaseline:
    """BSIF codes, a histogram for each cell and a linear SVM, as one would write them in OpenCV and NumPy."""

    def __init__(self):
        cv2.setNumThreads(1)
        # Once a block this large has been freed, glibc keeps smaller ones, so page faults are not timed.
        np.ones(30_000_000, np.uint8)
        rng = np.random.default_rng(0)
        self.crop = cv2.GaussianBlur(rng.integers(256, size=CROP_SHAPE, dtype=np.uint8), (0, 0), 1.2)
        filters = rng.standard_normal((BITS, FILTER_SIDE, FILTER_SIDE), np.float32)
        self.filters = [one - one.mean() for one in filters]
        grid = [side // CELL_SIDE for side in CROP_SHAPE]
        cells = np.arange(np.prod(grid), dtype=np.int32).reshape(grid)
        self.histogram_starts = cells.repeat(CELL_SIDE, 0).repeat(CELL_SIDE, 1) << BITS
        self.weights = rng.standard_normal(cells.size << BITS, np.float32)

    def __call__(self):
        image, bins = self.crop.astype(np.float32), self.histogram_starts.copy()
        for bit in range(BITS):
            is_set = cv2.filter2D(image, -1, self.filters[bit], borderType=cv2.BORDER_REPLICATE) > 0
            bins += is_set.astype(np.int32) << bit
        histograms = np.bincount(bins.ravel(), minlength=len(self.weights))
        return self.weights @ histograms.astype(np.float32)


opencv_baseline = functools.cache(OpenCvBaseline)


def elapsed_ms(work):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def time_each(works):
    """Runs each of `works` once, with the baseline after each."""
    baseline = opencv_baseline()
    pairs = [(elapsed_ms(work), elapsed_ms(baseline)) for work in works]
    return Timing(
        statistics.median(ms for ms, _ in pairs), statistics.median(ms / unit for ms, unit in pairs)
    )


def time_repeated(work, runs=RUNS):
    return time_each([work] * runs)


def describe_baseline():
    return f"Ratios are to the OpenCV baseline, which takes {time_repeated(opencv_baseline(), 25).ms:.1f} ms."
