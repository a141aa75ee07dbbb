"""Boosting by Newton steps: Friedman, Hastie & Tibshirani, "Additive logistic regression" (2000)."""

from abc import abstractmethod

import numpy as np
from scipy.special import expit, softmax

from .base import StumpBooster
from .stumps import Stump, StumpSearch, Vector

# The paper's two safeguards for LogitBoost, against rows whose probability is nearly 0 or 1.
MAX_RESPONSE = 4.0
MIN_WEIGHT = 2 * np.finfo(float).eps


class _NewtonBooster(StumpBooster):
    """Each round adds the least-squares stump for a working response, shrunk by `learning_rate`."""

    def __init__(self, n_estimators: int = 100, learning_rate: float = 1.0) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate

    @abstractmethod
    def _newton_terms(self, margins: Vector) -> tuple[Vector, Vector]:
        """For each row, the Newton step of its margin, and a weight proportional to the loss's curvature."""

    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        self._require("learning_rate", "above 0 and at most 1", lambda rate: 0 < rate <= 1)
        stumps = []
        margins = np.zeros(len(labels))
        for _ in range(self.n_estimators):
            steps, weights = self._newton_terms(margins)
            stumps.append(search.least_squares(labels * steps, weights).scaled(self.learning_rate))
            margins += labels * stumps[-1](search.X)
        return stumps


class LogitBoost(_NewtonBooster):
    """Newton steps on the logistic loss. The score estimates the log-odds, which is twice the paper's F."""

    def _newton_terms(self, margins: Vector) -> tuple[Vector, Vector]:
        right, wrong = expit(margins), expit(-margins)
        return 1 / np.maximum(right, 1 / MAX_RESPONSE), np.maximum(right * wrong, MIN_WEIGHT)


class GentleBoost(_NewtonBooster):
    """Newton steps on the exponential loss. A leaf is a weighted mean of labels, so no step exceeds 1."""

    def _newton_terms(self, margins: Vector) -> tuple[Vector, Vector]:
        return np.ones_like(margins), softmax(-margins)
