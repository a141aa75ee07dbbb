"""Quadratic and RBF SVMs, solved exactly. They never ship: a support vector is a person's features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from irisedge_training.arrays import Flags, Scores
from irisedge_training.bsif.features import Features
from irisedge_training.classifiers.learner import FitJob, Setting
from irisedge_training.classifiers.linear import COSTS, solve, total_variance
from irisedge_training.parallel import parallel_map

Kernel = Literal["quadratic-svm", "rbf-svm"]

# `gamma` is in units of 1 / the training rows' total variance, which scikit-learn calls "scale".
SETTINGS: dict[Kernel, tuple[Setting, ...]] = {
    "quadratic-svm": tuple({"cost": cost, "gamma": 1.0} for cost in COSTS),
    "rbf-svm": tuple({"cost": cost, "gamma": gamma} for cost in COSTS for gamma in (0.25, 1.0)),
}


class KernelSvm:
    """The kernels are exp(-gamma |x - y|^2), and (1 + gamma x.y)^2 about the training rows' mean."""

    def __init__(self, kernel: Kernel, features: Features, female: Flags) -> None:
        self.kernel, self.features, self.settings = kernel, features, SETTINGS[kernel]
        self.female = np.repeat(female, features.copies)
        self._gram = features.gram(features.all_rows)

    def gamma(self, job: FitJob) -> float:
        rows = self.features.rows_of(job.images)
        return job.setting["gamma"] / total_variance(self._gram[rows][:, rows])

    def cost(self, job: FitJob) -> float:
        return job.setting["cost"] / self.features.copies

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        return np.array(list(parallel_map(self._scores, jobs, "Fitting")))

    def _scores(self, job: FitJob) -> Scores:
        rows, gamma = self.features.rows_of(job.images), self.gamma(job)
        products = self._gram[:, rows]
        if self.kernel == "rbf-svm":
            norms = self._gram.diagonal()
            kernel = np.exp(-gamma * (norms[:, None] + norms[rows] - 2 * products))
        else:
            with_mean = products.mean(axis=1)
            kernel = (
                1 + gamma * (products - with_mean[:, None] - with_mean[rows] + with_mean[rows].mean())
            ) ** 2
        coefficients, intercept = solve(
            kernel[rows], self.female[rows], self.cost(job), job.row_weights(self.features.copies)
        )
        return np.asarray(kernel[self.features.originals] @ coefficients + intercept)
