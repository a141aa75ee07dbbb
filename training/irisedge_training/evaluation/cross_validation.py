"""Trains a recipe on each split, and tests it.

Filters, the classifier's setting, calibration, the abstention band and the quality limits all come from the
split's training images. Its test images are only ever scored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from irisedge.core.terms import Reason
from irisedge.model.card import Calibration
from irisedge.model.gates import Gates
from irisedge_training.arrays import Indices, Scores
from irisedge_training.bsif.banks import FixedBanks, bank_for
from irisedge_training.bsif.codes import Codes, Padding
from irisedge_training.bsif.features import Features, encode_all
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.bsif.spec import EYES
from irisedge_training.classifiers.choose import learner_for
from irisedge_training.classifiers.familiarity import FamiliarityLearner, examples
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner, FitJob, Learner, Setting
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import Split, folds, source_folds
from irisedge_training.evaluation.calibration import HeldOutScores, fit_calibration, probabilities
from irisedge_training.evaluation.gates import fit_gates, refusals, unless_refused
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.recipe import Recipe

Encoder = Callable[[np.ndarray, IntegerBank, Padding, float], Codes]


@dataclass(frozen=True)
class SplitFit:
    """One split's model."""

    job: FitJob
    scores: Scores  # of every image
    calibration: Calibration
    gates: Gates
    outcomes: Outcomes
    refusals: list[Reason | None]  # of every image


@dataclass(frozen=True)
class SplitBatch:
    """Splits that have the same filters, and so can share their features."""

    splits: Sequence[Split]
    banks: Sequence[IntegerBank]
    learner: ExportableLearner | KernelSvm
    familiarity: FamiliarityLearner | None


@dataclass(frozen=True)
class CrossValidator:
    """Nested cross-validation of one recipe on one data set."""

    dataset: Dataset
    recipe: Recipe
    banks: FixedBanks
    seed: int = 0
    target_accuracy: float | None = None
    encoder: Encoder = encode_all

    def outcomes(self, splits: Sequence[Split]) -> list[Outcomes]:
        return [fit.outcomes for batch in self.batches(splits) for fit in self.fit(batch.learner, batch)]

    def batches(self, splits: Sequence[Split]) -> Iterator[SplitBatch]:
        learns_filters = any(view.filters == EYES for view in self.recipe.views)
        for together in [[split] for split in splits] if learns_filters else [list(splits)]:
            yield self._batch(together)

    def _batch(self, splits: Sequence[Split]) -> SplitBatch:
        dataset, views = self.dataset, self.recipe.views
        training = dataset.usable_among(splits[0].train)
        banks = [bank_for(view, self.banks, dataset, training, self.seed) for view in views]
        coded = [
            (view.pooling, self.encoder(dataset.crops[view.crop], bank, view.padding, view.threshold))
            for view, bank in zip(views, banks, strict=True)
        ]
        features = Features(coded, dataset.copies)
        familiarity = None
        if (index := self.recipe.familiarity_view) is not None:
            view = views[index]
            pictures = examples(dataset.crops[view.crop], view.crop, self.seed)
            familiarity = FamiliarityLearner(
                view, self.encoder(pictures, banks[index], view.padding, view.threshold)
            )
        return SplitBatch(
            splits, banks, learner_for(self.recipe, features, dataset.labels, self.seed), familiarity
        )

    def fit(self, learner: Learner, batch: SplitBatch) -> list[SplitFit]:
        """One model for each split of the batch. Its inner folds choose the setting and calibrate it."""
        dataset, labels, familiarity = self.dataset, self.dataset.labels, batch.familiarity
        trainings = [dataset.usable_among(split.train) for split in batch.splits]
        inner = [
            (folds(labels, training, self.seed), source_folds(labels, training)) for training in trainings
        ]
        jobs = [
            self.job(images, setting)
            for training, (by_people, by_source) in zip(trainings, inner, strict=True)
            for images in (training, *(fold.train for fold in (*by_people, *by_source)))
            for setting in learner.settings
        ]
        scores = iter(learner.scores(jobs).reshape(-1, len(learner.settings), len(labels.rows)))
        eye_scores = (
            familiarity.eye_scores(trainings) if familiarity else np.ones((len(trainings), len(labels.rows)))
        )

        fits = []
        for split, training, (by_people, by_source), eye_score in zip(
            batch.splits, trainings, inner, eye_scores, strict=True
        ):
            whole, people, sources = (
                next(scores),
                self._held_out(by_people, scores),
                self._held_out(by_source, scores),
            )
            best = int(
                np.argmax(
                    [
                        roc_auc_score(one.female, one.scores, sample_weight=one.weights)
                        for one in sources or people
                    ]
                )
            )
            novelty = usual = None
            if familiarity:
                novelty = familiarity.novelty(training)
                usual = np.concatenate([familiarity.novelty(fold.train)[fold.test] for fold in by_people])
            calibration = fit_calibration(
                people[best], self.target_accuracy, sources[best] if sources else None, usual
            )
            gates = fit_gates(dataset, training, self.recipe.inputs)
            reasons = refusals(gates, dataset, eye_score)
            tested = unless_refused(probabilities(calibration, whole[best], novelty), reasons)[split.test]
            outcomes = Outcomes.decided(dataset.row[split.test], split.trial, tested, calibration)
            job = self.job(training, learner.settings[best])
            fits.append(SplitFit(job, whole[best], calibration, gates, outcomes, reasons))
        return fits

    def job(self, images: Indices, setting: Setting) -> FitJob:
        by_copy = self.recipe.augmentation.copy_weights(self.dataset.copies)
        return FitJob(images, setting, np.outer(self.dataset.labels.weights(images), by_copy))

    def _held_out(self, inner: Sequence[Split], scores: Iterator[Scores]) -> list[HeldOutScores]:
        """For each setting. This takes the next of `scores` for each fold."""
        if not inner:
            return []
        labels, tested = self.dataset.labels, np.concatenate([fold.test for fold in inner])
        by_setting = np.hstack([next(scores)[:, fold.test] for fold in inner])
        return [HeldOutScores(one, labels.female[tested], labels.weights(tested)) for one in by_setting]
