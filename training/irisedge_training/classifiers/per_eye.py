"""A linear SVM for left eyes, one for right eyes, and a third that tells which it is looking at.

An eye's two corners differ, and one model for both eyes has to treat them alike. The papers train each eye
apart, but a kiosk is seldom told which eye it sees. A mirrored left eye trains the right eye's SVM, so each
still learns from every image.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from irisedge_training.arrays import Flags, Scores
from irisedge_training.bsif.features import Features
from irisedge_training.classifiers.learner import FitJob
from irisedge_training.classifiers.linear import COSTS, SHARD_ROWS, SvmProblem, SvmSolver

# At the third SVM's margin, one eye's score has 98% of the weight. Where it is unsure, the two are blended.
STEEPNESS = 4


@dataclass(frozen=True)
class PerEyeHead:
    weights: Scores  # of the side, the left eye and the right eye
    biases: Scores


class PerEyeSvm:
    """`left` and `right` say how each row looks. One that is neither trains both eyes' SVMs."""

    # A lower cost is less accurate, and a higher one less steady from one frame to the next.
    settings = ({"cost": 4.0},)

    def __init__(self, features: Features, female: Flags, left: Flags, right: Flags) -> None:
        # Each eye's SVM sees half of the rows, so twice as many can be solved exactly.
        exact_rows = SHARD_ROWS * (2 if (left | right).all() else 1)
        self._solver, self._left, self._right = SvmSolver(features, female, exact_rows), left, right

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        problems = [problem for job in jobs for problem in self._problems(job)]
        side, left, right = self._solver.decisions(problems).reshape(len(jobs), 3, -1).swapaxes(0, 1)
        return np.asarray(right + expit(STEEPNESS * side) * (left - right))

    def head(self, job: FitJob) -> PerEyeHead:
        return PerEyeHead(*self._solver.weights(self._problems(job)))

    def _problems(self, job: FitJob) -> list[SvmProblem]:
        features, female = self._solver.features, self._solver.female
        rows, weights = features.rows_of(job.images), job.row_weights(features.copies)
        left, right = self._left[rows], self._right[rows]
        if any(len(np.unique(female[rows[side]])) < 2 for side in (left, right)):
            left = right = np.zeros_like(left)  # Too few eyes are named to take them apart.
        # The side is easy to learn, so a sample of the rows will do.
        sided = np.random.default_rng(0).permutation(rows[left | right])[:SHARD_ROWS]
        return [
            SvmProblem(sided, self._left, COSTS[0], np.ones(len(sided))),
            SvmProblem(rows[~right], female, job.setting["cost"], weights[~right]),
            SvmProblem(rows[~left], female, job.setting["cost"], weights[~left]),
        ]
