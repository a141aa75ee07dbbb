"""Filter banks, shaped bits x size x size. The first filter gives the most significant bit."""

import functools
import io
import warnings
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
import scipy.io
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited, write_atomically
from irisedge.core.geometry import Frame
from irisedge.core.limits import MEGABYTE
from irisedge.simulator import draw_eye, random_person
from irisedge.sources.images import image_files, read_image
from irisedge.vision.crop import Crop, cut

Bank = NDArray[np.float64]
IntegerBank = NDArray[np.int8]

SIZES = range(3, 18, 2)
BITS = range(5, 13)
PATCHES = 50_000
MAX_PHOTOGRAPHS = 100
DRAWN_EYES = 40
MAT_VARIABLE = "ICAtextureFilters"
# AVX2 without VNNI adds pairs of uint8 x int8 products in 16 bits, and saturates in silence.
MAX_WEIGHT = 63


def check_shape(size: int, bits: int) -> None:
    if size not in SIZES:
        raise ValueError(f"a filter's size must be odd, from {SIZES[0]} to {SIZES[-1]}, not {size}")
    if bits not in BITS:
        raise ValueError(f"a bank must have {BITS[0]} to {BITS[-1]} bits, not {bits}")
    if bits >= size * size:
        raise ValueError(f"{size}x{size} filters allow at most {size * size - 1} bits, not {bits}")


def learn_bank(images: Sequence[Frame], size: int, bits: int, seed: int = 0) -> Bank:
    """Random patches without their mean, whitened along the first principal components, then ICA."""
    patches = _sample_patches(images, size, np.random.default_rng(seed))
    patches -= patches.mean(axis=1, keepdims=True)
    patches -= patches.mean(axis=0)
    variances, components = np.linalg.eigh(patches.T @ patches / len(patches))
    variances, components = variances[::-1][:bits], components[:, ::-1][:, :bits]
    if variances[-1] < 1e-6:
        raise IrisEdgeError(f"the images have too little texture to learn {bits} filters from")
    whitening = components.T / np.sqrt(variances)[:, None]
    with warnings.catch_warnings():
        # Any rotation of whitened components is a usable bank, so a search that is cut short is no fault.
        warnings.simplefilter("ignore", ConvergenceWarning)
        ica = FastICA(whiten=False, max_iter=60, tol=1e-3, random_state=seed).fit(patches @ whitening.T)
    return np.asarray(ica.components_ @ whitening).reshape(bits, size, size)


def _sample_patches(images: Sequence[Frame], size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    large_enough = [image for image in images if min(image.shape) >= size]
    if not large_enough:
        raise IrisEdgeError(f"no image is as large as a {size}x{size} filter")
    patches = []
    for image in large_enough:
        windows = sliding_window_view(image, (size, size))
        rows, columns = rng.integers(windows.shape[:2], size=(-(-PATCHES // len(large_enough)), 2)).T
        patches.append(windows[rows, columns].reshape(-1, size * size))
    return np.concatenate(patches).astype(np.float64)


@functools.cache
def natural_bank(size: int, bits: int) -> Bank:
    return learn_bank(bundled_photographs(), size, bits)


def bundled_photographs() -> list[Frame]:
    folder = files("sklearn.datasets.images")
    return [read_image(str(folder / name)) for name in ("china.jpg", "flower.jpg")]


@functools.cache
def simulated_bank(size: int, bits: int) -> Bank:
    """From drawn eyes, so that a model owes nothing to any image outside its training set."""
    rng, crops = np.random.default_rng(0), [Crop(region="periocular", scale=0.15)]
    drawings = (draw_eye(random_person(rng), rng, size=(200, 150)) for _ in range(DRAWN_EYES))
    return learn_bank([cut(frame, eye, crops)[0] for frame, eye in drawings], size, bits)


def photographs_in(folder: Path) -> tuple[list[Frame], list[str]]:
    """Some of a folder's images, and an error for each of those that could not be read."""
    paths = list(image_files(folder))
    images, errors = [], []
    for path in paths[:: len(paths) // MAX_PHOTOGRAPHS + 1]:
        try:
            images.append(read_image(path))
        except IrisEdgeError as error:
            errors.append(str(error))
    if not images:
        raise IrisEdgeError(errors[0] if errors else f"{folder}: no images to learn filters from")
    return images, errors


def quantize(bank: Bank) -> IntegerBank:
    """Integer filters that each sum to exactly zero, so that brightness cannot flip a bit."""
    flat = bank.reshape(len(bank), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    exact = np.clip(flat * MAX_WEIGHT / np.abs(flat).max(axis=1, keepdims=True), -MAX_WEIGHT, MAX_WEIGHT)
    weights = np.floor(exact)
    for row, remainders in zip(weights, exact - weights, strict=True):
        row[np.argsort(-remainders, kind="stable")[: -int(row.sum())]] += 1
    return np.asarray(weights, np.int8).reshape(bank.shape)


def read_bank(path: Path) -> Bank:
    """A bank in the MATLAB layout of Kannala & Rahtu."""
    data = read_limited(path, MEGABYTE)
    try:
        stored = np.asarray(scipy.io.loadmat(io.BytesIO(data))[MAT_VARIABLE], np.float64)
    except KeyError as error:
        raise IrisEdgeError(f"{path}: has no variable {MAT_VARIABLE}") from error
    except Exception as error:  # SciPy has no one error for a damaged file.
        raise IrisEdgeError(f"{path}: not a MATLAB file of version 7 or older ({error})") from error
    try:
        if stored.ndim != 3 or stored.shape[0] != stored.shape[1]:
            raise ValueError(f"{MAT_VARIABLE} must be size x size x bits, not {stored.shape}")
        check_shape(*stored.shape[1:])
        if not np.isfinite(stored).all() or not np.ptp(stored, axis=(0, 1)).all():
            raise ValueError("a filter is flat, or holds a value that is not a number")
    except ValueError as error:
        raise IrisEdgeError(f"{path}: {error}") from error
    return np.ascontiguousarray(stored.transpose(2, 0, 1))


def write_bank(path: Path, bank: Bank) -> None:
    file = io.BytesIO()
    scipy.io.savemat(file, {MAT_VARIABLE: bank.transpose(1, 2, 0)})
    write_atomically(path, file.getvalue())
