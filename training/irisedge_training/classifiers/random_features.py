"""A kernel SVM that can ship: a linear SVM on random features whose products approximate the kernel.

The random maps are scikit-learn's. Each starts with a projection that does not depend on the data, so every
fold shares it, and only what follows is fitted to the fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.sparse
from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler

from irisedge.core.limits import MODEL_BYTES
from irisedge_training.arrays import Matrix, Scores, quantize_weights
from irisedge_training.classifiers.kernel import Kernel, KernelSvm
from irisedge_training.classifiers.learner import FitJob
from irisedge_training.classifiers.linear import solve
from irisedge_training.parallel import parallel_map

FOURIER_FEATURES = 2048
MIN_FOURIER_FEATURES = 1024
SKETCH_FEATURES = 8192
SKETCH_BYTES_PER_FEATURE = 6  # two hashes, each an int16 and a sign
MAX_MAP_BYTES = int(0.9 * MODEL_BYTES)


def fits_a_model(kernel: Kernel, width: int) -> bool:
    return (
        width * (MIN_FOURIER_FEATURES if kernel == "rbf-svm" else SKETCH_BYTES_PER_FEATURE) <= MAX_MAP_BYTES
    )


class FourierMap:
    """Rahimi & Recht's features for the RBF kernel, with the directions rounded to int8."""

    def __init__(self, width: int, seed: int) -> None:
        count = min(FOURIER_FEATURES, MAX_MAP_BYTES // width)
        sampler = RBFSampler(gamma=1, n_components=count, random_state=seed).fit(
            np.zeros((1, width), np.float32)
        )
        self.directions, self.step = quantize_weights(sampler.random_weights_, 127)
        self.phases: Matrix = sampler.random_offset_

    def project(self, values: Matrix, columns: slice) -> Matrix:
        return np.asarray(values @ self.directions[columns].astype(np.float32) * self.step)

    def lift(self, projected: Matrix) -> Matrix:
        return np.asarray(np.cos(projected + self.phases) * (2 / len(self.phases)) ** 0.5)


class SketchMap:
    """Pham & Pagh's tensor sketch for the quadratic kernel: two count sketches, convolved."""

    def __init__(self, width: int, seed: int) -> None:
        sketch = PolynomialCountSketch(coef0=1, n_components=SKETCH_FEATURES, random_state=seed)
        sketch.fit(np.zeros((1, width), np.float32))
        # The two sketches lie side by side. The last column of the hashes is for the kernel's constant term.
        bins = sketch.indexHash_ + np.array([[0], [SKETCH_FEATURES]])
        self.bins, self.signs = bins[:, :-1].astype(np.int16), sketch.bitHash_[:, :-1].astype(np.int8)
        self.constant = np.zeros(2 * SKETCH_FEATURES, np.float32)
        self.constant[bins[:, -1]] = sketch.bitHash_[:, -1]

    def project(self, values: Matrix, columns: slice) -> Matrix:
        # The sketch's own `transform` loops over the features in Python, and there can be 428,032 of them.
        bins, signs = self.bins[:, columns], self.signs[:, columns].astype(np.float32)
        entries = (np.indices(bins.shape)[1].ravel(), bins.ravel())
        hashing = scipy.sparse.csr_array((signs.ravel(), entries), (bins.shape[1], 2 * SKETCH_FEATURES))
        return np.asarray(values @ hashing)

    def lift(self, projected: Matrix) -> Matrix:
        spectra = scipy.fft.rfft((projected + self.constant).reshape(len(projected), 2, -1))
        return np.asarray(scipy.fft.irfft(spectra[:, 0] * spectra[:, 1]))


@dataclass(frozen=True)
class RandomFeatureHead:
    mapping: FourierMap | SketchMap
    centre: Matrix  # the training rows' mean, projected
    scale: np.float32
    weights: Matrix
    bias: np.float32


class RandomFeatureSvm:
    """The exportable approximation of a kernel SVM."""

    def __init__(self, exact: KernelSvm, seed: int) -> None:
        features = exact.features
        self._exact, self.settings = exact, exact.settings
        self._mapping = (FourierMap if exact.kernel == "rbf-svm" else SketchMap)(features.width, seed)
        parts = features.map_tiles(self._mapping.project, features.all_rows, "Projecting")
        self._projected = sum(parts, start=self._mapping.project(features.origin[None], slice(None)))

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        return np.array([scores for _, scores in parallel_map(self._fit, jobs, "Fitting")])

    def head(self, job: FitJob) -> RandomFeatureHead:
        return self._fit(job)[0]

    def _fit(self, job: FitJob) -> tuple[RandomFeatureHead, Scores]:
        exact = self._exact
        rows = exact.features.rows_of(job.images)
        centre, scale = self._projected[rows].mean(axis=0), np.float32(exact.gamma(job) ** 0.5)
        lifted = self._mapping.lift((self._projected - centre) * scale)
        training = lifted[rows]
        coefficients, intercept = solve(
            training @ training.T, exact.female[rows], exact.cost(job), job.row_weights(exact.features.copies)
        )
        weights = coefficients.astype(np.float32) @ training
        scores = lifted[exact.features.originals] @ weights + intercept
        return RandomFeatureHead(self._mapping, centre, scale, weights, np.float32(intercept)), scores
