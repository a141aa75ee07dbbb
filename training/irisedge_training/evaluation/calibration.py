"""From scores to probabilities, and from probabilities to the band in which a model abstains."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from irisedge.model.card import Calibration, NoveltyScale
from irisedge_training.arrays import Flags, Scores, balancing_weights

DEFAULT_CONFIDENCE = 0.7  # below which a model abstains, unless a target accuracy is asked for
MIN_SLOPE = 1e-3
MIN_NOVELTY_SPREAD = 0.05
# Doubt is the chance that a score says nothing about this view. It starts this many spreads above the typical
# novelty, and rises toward its maximum, at which no answer is surer than 85%.
DOUBT_START, DOUBT_RATE, MAX_DOUBT = 1.0, 0.8, 0.3


class HeldOutScores(NamedTuple):
    """Scores from models that did not see these images' subjects."""

    scores: Scores
    female: Flags
    weights: Scores | None = None


def fit_calibration(
    people: HeldOutScores,
    target_accuracy: float | None,
    sources: HeldOutScores | None = None,
    novelty: Scores | None = None,
) -> Calibration:
    """Held-out `people` place the threshold. Held-out `sources`, if any, then say how sure a score is.

    They do not move the threshold: a model that lacks a source is biased on it as the final model is not.
    """
    slope, threshold = _platt(people)
    if sources is not None:
        slope, threshold = _platt(sources, threshold)
    (scores, female, _), offset = sources or people, -slope * threshold
    least = DEFAULT_CONFIDENCE
    if target_accuracy:
        probability = expit(slope * scores + offset)
        confidence, correct = np.maximum(probability, 1 - probability), (probability > 0.5) == female
        # Rounded down, to keep the answers that lie just on the edge.
        least = math.floor(_least_confidence(confidence, correct, target_accuracy) * 1e4) / 1e4
    scale = (
        None
        if novelty is None
        else NoveltyScale(
            typical=float(np.median(novelty)), spread=max(float(novelty.std()), MIN_NOVELTY_SPREAD)
        )
    )
    return Calibration(
        slope=slope, offset=offset, least_confidence=least, target_accuracy=target_accuracy, novelty=scale
    )


def probabilities(calibration: Calibration, scores: Scores, novelty: Scores | None = None) -> Scores:
    """What the graph gives as `probability_female`."""
    probability, scale = expit(calibration.slope * scores + calibration.offset), calibration.novelty
    if scale is None or novelty is None:
        return np.asarray(probability)
    excess = np.maximum((novelty - scale.typical) / scale.spread - DOUBT_START, 0)
    return np.asarray(probability + MAX_DOUBT * (1 - np.exp(-DOUBT_RATE * excess)) * (0.5 - probability))


def _platt(held_out: HeldOutScores, threshold: float | None = None) -> tuple[float, float]:
    """The slope, and the score of even odds unless that is given.

    Platt's targets stop just short of 0 and 1, so that a few separable people cannot give certainty.
    """
    scores, female, weights = *held_out[:2], balancing_weights(held_out.female, held_out.weights)
    centre, spread = float(weights @ scores) if threshold is None else threshold, float(scores.std()) or 1.0
    margin = 1 / (len(scores) / 2 + 2)
    targets = np.where(female, 1 - margin, margin)
    standard = np.tile((scores - centre) / spread, 2)[:, None]
    both_ways = np.concatenate([weights * targets, weights * (1 - targets)]) * len(scores)
    fit = LogisticRegression(C=100, fit_intercept=threshold is None).fit(
        standard, np.repeat([1, 0], len(scores)), both_ways
    )
    # Scores that say nothing can slope the wrong way by chance. That is no reason to invert the classifier.
    slope = max(float(fit.coef_[0, 0]), MIN_SLOPE) / spread
    return slope, centre - float(np.sum(fit.intercept_)) / slope


def _least_confidence(confidence: Scores, correct: Flags, target: float) -> float:
    """The lowest at which the answers reach the target. Calibrated answers above the target always do."""
    order = np.argsort(-confidence, kind="stable")
    accuracy = np.cumsum(correct[order]) / np.arange(1, len(order) + 1)
    enough = np.flatnonzero(accuracy >= target)
    if not len(enough):
        return target
    return 0.5 if enough[-1] == len(order) - 1 else min(float(confidence[order[enough[-1]]]), target)
