"""Trains a recipe on each split, and tests it.

Filters, the classifier's setting, calibration, the abstention band and the quality limits all come from the
split's training images. Its test images are only ever scored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from irisedge.model.card import Calibration
from irisedge.model.gates import Gates
from irisedge_training.arrays import Scores
from irisedge_training.bsif.banks import FixedBanks, bank_for
from irisedge_training.bsif.codes import Codes, Padding
from irisedge_training.bsif.features import Features, encode_all
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.bsif.spec import EYES
from irisedge_training.classifiers.choose import learner_for
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner, FitJob, Learner
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import Split, folds
from irisedge_training.evaluation.calibration import fit_calibration
from irisedge_training.evaluation.gates import fit_gates, gated_scores
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.recipe import Recipe

Encoder = Callable[[np.ndarray, IntegerBank, Padding], Codes]


@dataclass(frozen=True)
class SplitFit:
    """One split's model."""

    job: FitJob
    scores: Scores  # of every image
    calibration: Calibration
    gates: Gates
    outcomes: Outcomes


@dataclass(frozen=True)
class SplitBatch:
    """Splits that have the same filters, and so can share their features."""

    splits: Sequence[Split]
    banks: Sequence[IntegerBank]
    learner: ExportableLearner | KernelSvm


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
        return [
            fit.outcomes for batch in self.batches(splits) for fit in self.fit(batch.learner, batch.splits)
        ]

    def batches(self, splits: Sequence[Split]) -> Iterator[SplitBatch]:
        learns_filters = any(view.filters == EYES for view in self.recipe.views)
        for together in [[split] for split in splits] if learns_filters else [list(splits)]:
            yield self._batch(together)

    def _batch(self, splits: Sequence[Split]) -> SplitBatch:
        dataset, views = self.dataset, self.recipe.views
        training = dataset.usable_among(splits[0].train)
        banks = [bank_for(view, self.banks, dataset, training, self.seed) for view in views]
        coded = [
            (view.pooling, self.encoder(dataset.crops[view.crop], bank, view.padding))
            for view, bank in zip(views, banks, strict=True)
        ]
        features = Features(coded, dataset.copies)
        return SplitBatch(splits, banks, learner_for(self.recipe, features, dataset.labels, self.seed))

    def fit(self, learner: Learner, splits: Sequence[Split]) -> list[SplitFit]:
        trainings = [self.dataset.usable_among(split.train) for split in splits]
        inner = [folds(self.dataset.labels, training, self.seed) for training in trainings]
        jobs = [
            FitJob(images, setting)
            for training, inner_folds in zip(trainings, inner, strict=True)
            for images in (training, *(fold.train for fold in inner_folds))
            for setting in learner.settings
        ]
        scores = iter(learner.scores(jobs).reshape(-1, len(learner.settings), len(self.dataset.usable)))

        fits = []
        for split, training, inner_folds in zip(splits, trainings, inner, strict=True):
            whole = next(scores)
            held_out = np.hstack([next(scores)[:, fold.test] for fold in inner_folds])
            female = self.dataset.labels.female[np.concatenate([fold.test for fold in inner_folds])]
            best = int(np.argmax([roc_auc_score(female, candidate) for candidate in held_out]))
            calibration = fit_calibration(held_out[best], female, self.target_accuracy)
            gates = fit_gates(self.dataset, training, self.recipe.inputs)
            tested = gated_scores(gates, self.dataset, split.test, whole[best])
            outcomes = Outcomes.of_scores(split.test, split.trial, tested, calibration)
            fits.append(
                SplitFit(FitJob(training, learner.settings[best]), whole[best], calibration, gates, outcomes)
            )
        return fits
