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
from irisedge_training.bsif.pooling import Matrix
from irisedge_training.classifiers.kernel import Kernel, KernelSvm
from irisedge_training.classifiers.learner import Job, Scores
from irisedge_training.classifiers.linear import solve
from irisedge_training.export.builder import Builder
from irisedge_training.export.feature_graph import CodedViews, all_features, quantize_weights
from irisedge_training.parallel import spread

FOURIER_FEATURES = 2048
MIN_FOURIER_FEATURES = 1024
SKETCH_FEATURES = 8192
SKETCH_BYTES_A_FEATURE = 6  # two hashes, each an int16 and a sign
ROOM = int(0.9 * MODEL_BYTES)


def fits_a_model(kernel: Kernel, width: int) -> bool:
    return width * (MIN_FOURIER_FEATURES if kernel == "rbf-svm" else SKETCH_BYTES_A_FEATURE) <= ROOM


class FourierMap:
    """Rahimi & Recht's features for the RBF kernel, with the directions rounded to int8."""

    def __init__(self, width: int, seed: int) -> None:
        count = min(FOURIER_FEATURES, ROOM // width)
        sampler = RBFSampler(gamma=1, n_components=count, random_state=seed).fit(
            np.zeros((1, width), np.float32)
        )
        self.directions, self.step = quantize_weights(sampler.random_weights_, 127)
        self.phases: Matrix = sampler.random_offset_

    def project(self, values: Matrix, columns: slice) -> Matrix:
        return np.asarray(values @ self.directions[columns].astype(np.float32) * self.step)

    def lift(self, projected: Matrix) -> Matrix:
        return np.asarray(np.cos(projected + self.phases) * (2 / len(self.phases)) ** 0.5)

    def build_project(self, graph: Builder, features: str) -> str:
        return graph.op(
            "Mul", graph.op("MatMul", features, graph.cast(self.directions, np.float32)), self.step
        )

    def build_lift(self, graph: Builder, projected: str) -> str:
        waves = graph.op("Cos", graph.op("Add", projected, self.phases))
        return graph.op("Mul", waves, np.float32((2 / len(self.phases)) ** 0.5))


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

    def build_project(self, graph: Builder, features: str) -> str:
        signed = graph.reshape(graph.op("Mul", features, graph.cast(self.signs, np.float32)), -1)
        zeros = graph.op("Expand", np.float32(0), [2 * SKETCH_FEATURES])
        return graph.op(
            "ScatterElements", zeros, graph.cast(self.bins.ravel(), np.int32), signed, reduction="add"
        )

    def build_lift(self, graph: Builder, projected: str) -> str:
        spectra = graph.op("DFT", graph.reshape(graph.op("Add", projected, self.constant), 2, -1, 1))
        first, second = (graph.op("Gather", spectra, [half]) for half in (0, 1))
        # ONNX has no complex product. With the parts of `first` as a column and of `second` as a row, their
        # outer product holds the four real products, and this matrix takes those to the two parts.
        to_parts = np.array([[1, 0], [0, 1], [0, 1], [-1, 0]], np.float32)
        outer = graph.op("Mul", graph.reshape(first, -1, 2, 1), graph.reshape(second, -1, 1, 2))
        product = graph.op("MatMul", graph.reshape(outer, 1, -1, 4), to_parts)
        return graph.op("Gather", graph.op("DFT", product, inverse=1), np.int64(0), axis=2)


@dataclass(frozen=True)
class RandomFeatureHead:
    mapping: FourierMap | SketchMap
    centre: Matrix  # the training rows' mean, projected
    scale: np.float32
    weights: Matrix
    bias: np.float32

    def build(self, graph: Builder, views: CodedViews) -> str:
        projected = self.mapping.build_project(graph, all_features(graph, views))
        scaled = graph.op("Mul", graph.op("Sub", projected, self.centre), self.scale)
        integers, step = quantize_weights(self.weights)
        total = graph.total(
            graph.op("Mul", self.mapping.build_lift(graph, scaled), graph.cast(integers, np.float32))
        )
        return graph.op("Add", graph.op("Mul", total, step), self.bias)


class RandomFeatureSvm:
    def __init__(self, exact: KernelSvm, seed: int) -> None:
        features = exact.features
        self._exact, self.settings = exact, exact.settings
        self._mapping = (FourierMap if exact.kernel == "rbf-svm" else SketchMap)(features.width, seed)
        parts = features.map_tiles(self._mapping.project, features.all_rows, "Projecting")
        self._projected = sum(parts, start=self._mapping.project(features.origin[None], slice(None)))

    def scores(self, jobs: Sequence[Job]) -> Scores:
        return np.array([scores for _, scores in spread(self._fit, jobs, "Fitting")])

    def head(self, job: Job) -> RandomFeatureHead:
        return self._fit(job)[0]

    def _fit(self, job: Job) -> tuple[RandomFeatureHead, Scores]:
        exact = self._exact
        rows = exact.features.rows_of(job.images)
        centre, scale = self._projected[rows].mean(axis=0), np.float32(exact.gamma(job) ** 0.5)
        lifted = self._mapping.lift((self._projected - centre) * scale)
        training = lifted[rows]
        coefficients, intercept = solve(training @ training.T, exact.female[rows], exact.cost(job))
        weights = coefficients.astype(np.float32) @ training
        scores = lifted[exact.features.originals] @ weights + intercept
        return RandomFeatureHead(self._mapping, centre, scale, weights, np.float32(intercept)), scores
