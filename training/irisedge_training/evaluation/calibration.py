"""From scores to probabilities, and from probabilities to the band in which a model abstains."""

import math

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from irisedge.model.card import Calibration
from irisedge_training.arrays import Flags, Scores

DEFAULT_TARGET = 0.9
# When no target is asked for, the band holds at least what is a coin toss, and beyond that few images.
MIN_CONFIDENCE = 0.53
MAX_ABSTAINED_BY_DEFAULT = 0.05
MIN_SLOPE = 1e-3


def fit_calibration(scores: Scores, female: Flags, target_accuracy: float | None) -> Calibration:
    """`scores` must come from models that did not see these subjects."""
    slope, offset = _platt(scores, female)
    probability = expit(slope * scores + offset)
    confidence, correct = np.maximum(probability, 1 - probability), (probability > 0.5) == female
    least = _least_confidence(confidence, correct, target_accuracy or DEFAULT_TARGET)
    if target_accuracy is None:
        least = max(min(least, float(np.quantile(confidence, MAX_ABSTAINED_BY_DEFAULT))), MIN_CONFIDENCE)
    least = math.floor(least * 1e4) / 1e4  # downwards, to keep the answers that lie just on the edge
    return Calibration(slope=slope, offset=offset, least_confidence=least, target_accuracy=target_accuracy)


def balancing_weights(female: Flags) -> Scores:
    """They sum to 1, and each sex that is present gets an equal part."""
    weights = 1 / np.bincount(female, minlength=2)[female.astype(int)]
    return np.asarray(weights / weights.sum())


def _platt(scores: Scores, female: Flags) -> tuple[float, float]:
    """Platt's targets stop just short of 0 and 1, so that a few separable people cannot give certainty."""
    weights = balancing_weights(female)
    centre, spread = float(weights @ scores), float(scores.std()) or 1.0
    doubt = 1 / (len(scores) / 2 + 2)
    targets = np.where(female, 1 - doubt, doubt)
    standard = np.tile((scores - centre) / spread, 2)[:, None]
    both_ways = np.concatenate([weights * targets, weights * (1 - targets)]) * len(scores)
    fit = LogisticRegression(C=100).fit(standard, np.repeat([1, 0], len(scores)), both_ways)
    # Scores that say nothing can slope the wrong way by chance. That is no reason to invert the classifier.
    slope = max(float(fit.coef_[0, 0]), MIN_SLOPE) / spread
    return slope, float(fit.intercept_[0]) - slope * centre


def _least_confidence(confidence: Scores, correct: Flags, target: float) -> float:
    """The lowest at which the answers reach the target. Calibrated answers above the target always do."""
    order = np.argsort(-confidence, kind="stable")
    accuracy = np.cumsum(correct[order]) / np.arange(1, len(order) + 1)
    enough = np.flatnonzero(accuracy >= target)
    if not len(enough):
        return target
    return 0.5 if enough[-1] == len(order) - 1 else min(float(confidence[order[enough[-1]]]), target)
