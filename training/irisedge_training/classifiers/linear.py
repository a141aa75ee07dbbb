"""The linear SVM: libsvm on the Gram matrix, which every fold and every cost share.

A Gram matrix grows with the square of the rows. So past `SHARD_ROWS`, the rows are dealt into shards, each
is solved exactly, and the weights are averaged. Time and memory then grow in proportion to the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from irisedge_training.bsif.features import Features
from irisedge_training.bsif.pooling import Indices, Matrix
from irisedge_training.classifiers.learner import CodedViews, Job, Scores
from irisedge_training.dataset.labels import Flags
from irisedge_training.export.builder import Builder
from irisedge_training.export.feature_graph import linear_score
from irisedge_training.parallel import spread

SHARD_ROWS = 4096
COSTS = (2.0, 8.0)  # for features scaled to a total variance of 1, and shared among an image's copies


def solve(kernel: NDArray[Any], female: Flags, cost: float) -> tuple[Scores, float]:
    """Each row's signed dual coefficient, and the intercept. Each sex weighs the same in all."""
    svm = SVC(kernel="precomputed", C=cost, class_weight="balanced").fit(kernel, female)
    coefficients = np.zeros(len(female))
    coefficients[svm.support_] = svm.dual_coef_[0]
    return coefficients, float(svm.intercept_[0])


def total_variance(gram: NDArray[Any]) -> float:
    return max(float(gram.diagonal().mean(dtype=np.float64) - gram.mean(dtype=np.float64)), 1e-12)


@dataclass(frozen=True)
class LinearHead:
    weights: Scores
    bias: float

    def build(self, graph: Builder, views: CodedViews) -> str:
        by_view = np.split(self.weights, np.cumsum([pooling.width for pooling, _ in views])[:-1])
        shares = [
            linear_score(graph, codes, pooling, part)
            for (pooling, codes), part in zip(views, by_view, strict=True)
        ]
        return graph.op("Sum", *shares, np.float32(self.bias))


class LinearSvm:
    settings = tuple({"cost": cost} for cost in COSTS)

    def __init__(self, features: Features, female: Flags) -> None:
        self._features = features
        self._female = np.repeat(female, features.copies)
        rows = np.random.default_rng(0).permutation(features.all_rows)
        by_sex = rows[np.argsort(self._female[rows], kind="stable")]
        count = math.ceil(len(rows) / SHARD_ROWS)
        shards = (np.sort(by_sex[shard::count]) for shard in range(count))
        self._shards = [(rows, features.gram(rows)) for rows in shards]

    def scores(self, jobs: Sequence[Job]) -> Scores:
        features = self._features
        solutions = list(spread(self._solve, jobs, "Fitting"))
        coefficients = np.array([coefficients for coefficients, _ in solutions], np.float32)
        total = np.array([[intercept] for _, intercept in solutions]).repeat(features.images, axis=1)

        def part(values: Matrix, _: slice) -> Matrix:
            return coefficients @ values @ values[features.originals].T

        if len(self._shards) == 1:
            return np.asarray(total + coefficients @ self._shards[0][1][:, features.originals])
        for scores in features.map_tiles(part, features.all_rows, "Scoring"):
            total += scores
        return total

    def head(self, job: Job) -> LinearHead:
        features = self._features
        coefficients, intercept = self._solve(job)
        parts = features.map_tiles(lambda values, _: coefficients @ values, features.all_rows, "Weighing")
        weights = np.concatenate(list(parts)).astype(np.float64)
        return LinearHead(weights, intercept - float(weights @ features.origin))

    def _solve(self, job: Job) -> tuple[Matrix, float]:
        """The weights are `coefficients @ rows`."""
        training = self._features.rows_of(job.images)
        coefficients, intercepts = np.zeros(len(self._female), np.float32), []
        # A shard holds only its share of each image's copies.
        cost = job.setting["cost"] / max(self._features.copies / len(self._shards), 1)
        for rows, gram in self._shards:
            inside: Indices = np.flatnonzero(np.isin(rows, training))
            female = self._female[rows[inside]]
            if female.any() and not female.all():
                kernel = gram[inside][:, inside]
                variance = total_variance(kernel)
                kernel /= variance
                duals, intercept = solve(kernel, female, cost)
                coefficients[rows[inside]] = duals / variance
                intercepts.append(intercept)
        coefficients /= len(intercepts)
        return coefficients, float(np.mean(intercepts))
