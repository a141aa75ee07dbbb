"""The linear SVM: libsvm on the Gram matrix, which every fold and every cost share.

A Gram matrix grows with the square of the rows. So past `SHARD_ROWS`, the rows are dealt into shards, each
is solved exactly, and the weights are averaged. Time and memory then grow in proportion to the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from irisedge_training.arrays import Flags, Indices, Matrix, Scores, balancing_weights
from irisedge_training.bsif.features import Features
from irisedge_training.classifiers.learner import FitJob
from irisedge_training.parallel import parallel_map

SHARD_ROWS = 4096
COSTS = (2.0, 8.0)  # for features scaled to a total variance of 1, and shared among an image's copies


def solve(kernel: NDArray[Any], positive: Flags, cost: float, weights: Scores) -> tuple[Scores, float]:
    """Each row's signed dual coefficient, and the intercept. Each class weighs the same in all.

    Where the classes are nearly separable, weights alone hardly move an SVM. So a row of a rare group must
    also clear a wider margin, by the square root of its weight. libsvm has one margin for all, so that row
    is drawn toward the midpoint of the classes instead.
    """
    shares, shrink = balancing_weights(positive, weights), (weights**-0.5).astype(kernel.dtype)
    with_midpoint = kernel @ shares.astype(kernel.dtype)
    centred = kernel - with_midpoint - with_midpoint[:, None] + float(with_midpoint @ shares)
    svm = SVC(kernel="precomputed", C=cost).fit(
        centred * shrink * shrink[:, None], positive, shares * len(positive)
    )
    coefficients = np.zeros(len(positive))
    coefficients[svm.support_] = svm.dual_coef_[0] * shrink[svm.support_]
    coefficients -= coefficients.sum() * shares
    return coefficients, float(svm.intercept_[0] - coefficients @ with_midpoint)


def total_variance(gram: NDArray[Any]) -> float:
    return max(float(gram.diagonal().mean(dtype=np.float64) - gram.mean(dtype=np.float64)), 1e-12)


class SvmProblem(NamedTuple):
    rows: Indices  # to train on
    positive: Flags  # of every row
    cost: float
    weights: Scores  # of the rows to train on


class SvmSolver:
    """Solves many linear SVMs on the same features, from shared Gram matrices."""

    def __init__(self, features: Features, female: Flags, exact_rows: int = SHARD_ROWS) -> None:
        self.features, self.female = features, np.repeat(female, features.copies)
        rows = np.random.default_rng(0).permutation(features.all_rows)
        by_sex = rows[np.argsort(self.female[rows], kind="stable")]
        count = 1 if len(rows) <= exact_rows else math.ceil(len(rows) / SHARD_ROWS)
        shards = (np.sort(by_sex[shard::count]) for shard in range(count))
        self._shards = [(rows, features.gram(rows)) for rows in shards]

    def decisions(self, problems: Sequence[SvmProblem]) -> Scores:
        """By problem and image."""
        features = self.features
        if len(self._shards) == 1:
            coefficients, intercepts = self._solve_all(problems)
            return np.asarray(intercepts[:, None] + coefficients @ self._shards[0][1][:, features.originals])
        weights, intercepts = self._centred_weights(problems)

        def part(values: Matrix, columns: slice) -> Matrix:
            return np.asarray(weights[:, columns] @ values.T)

        chunks = np.array_split(
            features.all_rows[features.originals], math.ceil(features.images / SHARD_ROWS)
        )
        scores = [sum(features.map_tiles(part, rows, "Scoring")) for rows in chunks]
        return np.asarray(intercepts[:, None] + np.hstack(scores))

    def weights(self, problems: Sequence[SvmProblem]) -> tuple[Scores, Scores]:
        """By problem and feature, with each problem's bias."""
        centred, intercepts = self._centred_weights(problems)
        weights = centred.astype(np.float64)
        return weights, intercepts - weights @ self.features.origin

    def _centred_weights(self, problems: Sequence[SvmProblem]) -> tuple[Matrix, Scores]:
        """A shard at a time, so that only its codes need be in memory."""
        coefficients, intercepts = self._solve_all(problems)
        weights = np.zeros((len(problems), self.features.width), np.float32)

        def add(shard: Matrix, values: Matrix, columns: slice) -> None:
            weights[:, columns] += shard @ values

        for rows, _ in self._shards:
            list(self.features.map_tiles(partial(add, coefficients[:, rows]), rows, "Weighing"))
        return weights, intercepts

    def _solve_all(self, problems: Sequence[SvmProblem]) -> tuple[Matrix, Scores]:
        coefficients, intercepts = zip(*parallel_map(self._solve, problems, "Fitting"), strict=True)
        return np.array(coefficients), np.array(intercepts)

    def _solve(self, problem: SvmProblem) -> tuple[Matrix, float]:
        """The weights are `coefficients @ rows`."""
        coefficients, intercepts = np.zeros(len(self.female), np.float32), []
        weights = np.bincount(problem.rows, problem.weights, len(self.female))
        # A shard holds only its share of each image's copies.
        cost = problem.cost / max(self.features.copies / len(self._shards), 1)
        for rows, gram in self._shards:
            inside = np.flatnonzero(weights[rows])
            positive = problem.positive[rows[inside]]
            if positive.any() and not positive.all():
                kernel = gram[np.ix_(inside, inside)]
                variance = total_variance(kernel)
                kernel /= variance
                duals, intercept = solve(kernel, positive, cost, weights[rows[inside]])
                coefficients[rows[inside]] = duals / variance
                intercepts.append(intercept)
        coefficients /= max(len(intercepts), 1)
        return coefficients, sum(intercepts) / max(len(intercepts), 1)


@dataclass(frozen=True)
class LinearHead:
    weights: Scores
    bias: float


class LinearSvm:
    settings = tuple({"cost": cost} for cost in COSTS)

    def __init__(self, features: Features, female: Flags) -> None:
        self._solver = SvmSolver(features, female)

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        return self._solver.decisions([self._problem(job) for job in jobs])

    def head(self, job: FitJob) -> LinearHead:
        [weights], [bias] = self._solver.weights([self._problem(job)])
        return LinearHead(weights, bias)

    def _problem(self, job: FitJob) -> SvmProblem:
        features = self._solver.features
        return SvmProblem(
            features.rows_of(job.images),
            self._solver.female,
            job.setting["cost"],
            job.row_weights(features.copies),
        )
