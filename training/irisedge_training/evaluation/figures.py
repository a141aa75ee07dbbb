"""Accuracy and related figures. A person's images succeed or fail together, so intervals resample people."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from irisedge.model.card import SURE, Estimate, Figures, SexRates
from irisedge.model.fusion import fuse
from irisedge_training.arrays import Flags, Indices, Scores, balancing_weights
from irisedge_training.dataset.labels import Labels
from irisedge_training.evaluation.outcomes import Outcomes

RESAMPLES = 1000
BINS = 10


class Reliability(NamedTuple):
    """For each tenth of the probability scale that holds any image."""

    predicted: Scores
    observed: Scores
    weight: Scores

    @property
    def error(self) -> float:
        return float(self.weight @ np.abs(self.predicted - self.observed))


def figures_of(outcomes: Outcomes, labels: Labels, method: str) -> Figures:
    """Accuracy, AUC, calibration error and coverage. `method` says how the outcomes came about."""
    female, subject = labels.female[outcomes.image], labels.subject[outcomes.image]
    correct, scored = outcomes.correct(labels), outcomes.scored
    accuracy, balanced = _bootstrap(correct, subject, female)
    people = _by_person(outcomes, labels)
    sure = replace(outcomes, answered=np.maximum(outcomes.probability, 1 - outcomes.probability) >= SURE)
    both_sexes = len(np.unique(female[scored])) == 2
    curve = reliability(outcomes.probability[scored], female[scored]) if both_sexes else None
    return Figures(
        method=method,
        images=len(np.unique(outcomes.image)),
        subjects=len(np.unique(subject)),
        scored=_rounded(scored.mean()),
        accuracy=accuracy,
        balanced_accuracy=balanced,
        female_accuracy=_share(correct[female]),
        male_accuracy=_share(correct[~female]),
        person_accuracy=_bootstrap(
            people.correct(labels), labels.subject[people.image], labels.female[people.image]
        )[0],
        auc=_rounded(roc_auc_score(female[scored], outcomes.probability[scored])) if both_sexes else None,
        calibration_error=_rounded(curve.error) if curve else None,
        answered=_rounded(outcomes.answered.mean()),
        answered_accuracy=_share(correct[outcomes.answered]),
        accuracy_with_abstentions_wrong=_rounded((correct & outcomes.answered).mean()),
        female_answers=_answer_rates(outcomes.where(female), labels),
        male_answers=_answer_rates(outcomes.where(~female), labels),
        female_sure=_answer_rates(sure.where(female), labels),
        male_sure=_answer_rates(sure.where(~female), labels),
    )


def _answer_rates(outcomes: Outcomes, labels: Labels) -> SexRates | None:
    if not len(outcomes.image):
        return None
    correct = outcomes.correct(labels)
    return SexRates(
        right=_rounded((outcomes.answered & correct).mean()),
        wrong=_rounded((outcomes.answered & ~correct).mean()),
        people=len(np.unique(labels.subject[outcomes.image])),
    )


def reliability(probability: Scores, female: Flags) -> Reliability:
    """With the sexes weighted equally, as the probabilities assume."""
    weights = balancing_weights(female)
    bins = np.minimum((probability * BINS).astype(int), BINS - 1)
    weight, predicted, observed = (np.bincount(bins, weights * x, BINS) for x in (1, probability, female))
    used = weight > 0
    return Reliability(
        predicted[used] / weight[used], observed[used] / weight[used], weight[used].astype(float)
    )


def _by_person(outcomes: Outcomes, labels: Labels) -> Outcomes:
    """One entry for each person in each trial, fused as the agent fuses a visit."""
    entries = defaultdict(list)
    for entry, person in enumerate(zip(outcomes.trial, labels.subject[outcomes.image], strict=True)):
        entries[person].append(entry)
    scored = outcomes.scored
    probabilities = (
        [outcomes.probability[entry] for entry in group if scored[entry]] for group in entries.values()
    )
    fused = np.array([fuse(group) if group else np.nan for group in probabilities])
    first = [group[0] for group in entries.values()]
    return Outcomes(outcomes.image[first], outcomes.trial[first], fused, ~np.isnan(fused))


def _bootstrap(correct: Flags, subject: Indices, female: Flags) -> tuple[Estimate, Estimate]:
    """Accuracy and balanced accuracy. Women and men are resampled apart, so that neither can go missing."""
    rng = np.random.default_rng(0)
    right, tried = [], []
    for sex in np.unique(female):
        people = np.unique(subject[female == sex], return_inverse=True)[1]
        hits, tries = np.bincount(people, correct[female == sex]), np.bincount(people)
        draws = np.vstack([np.arange(len(tries)), rng.integers(len(tries), size=(RESAMPLES, len(tries)))])
        right.append(hits[draws].sum(axis=1))
        tried.append(tries[draws].sum(axis=1))
    accuracy, balanced = np.sum(right, axis=0) / np.sum(tried, axis=0), np.divide(right, tried).mean(axis=0)
    count = len(np.unique(subject))
    return _estimate(accuracy, count), _estimate(balanced, count)


def _estimate(values: Scores, people: int) -> Estimate:
    """The first value is that of the sample itself."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    # Resampling cannot find an error that the sample lacks. This is the exact bound for a perfect sample.
    surest = 0.025 ** (1 / people)
    return Estimate(
        value=_rounded(values[0]), low=_rounded(min(low, surest)), high=_rounded(max(high, 1 - surest))
    )


def _share(flags: Flags) -> float | None:
    return _rounded(flags.mean()) if len(flags) else None


def _rounded(value: float | np.floating) -> float:
    return round(float(value), 6)  # enough that a percentage is not rounded twice
