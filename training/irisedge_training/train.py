"""From a data set to a validated model."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irisedge.core.terms import Spectrum
from irisedge.model.card import Card, Figures
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner
from irisedge_training.classifiers.random_features import RandomFeatureSvm, fits_a_model
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import (
    MIN_OF_EACH_SEX,
    Split,
    random_splits,
    require_subjects,
    source_splits,
)
from irisedge_training.evaluation.breakdown import LEFT_OUT, by_source
from irisedge_training.evaluation.cross_validation import CrossValidator, SplitBatch, SplitFit
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.export.model_file import attach_card, build_graph, quantization_error
from irisedge_training.recipe import describe_splits

CHECKED_IMAGES = 100
EXACT = "with the exact kernel"


@dataclass(frozen=True)
class ModelDescription:
    """What the user says of a model, for its card."""

    name: str
    spectrum: Spectrum
    notes: str = ""


@dataclass(frozen=True)
class TrainingResult:
    """The model file, and the validation behind its card."""

    model: bytes | None  # None for a kernel SVM whose random features would not fit in a model file
    banks: list[IntegerBank]
    splits: list[Split]
    outcomes: Outcomes  # of what is exported
    figures: Figures
    compared: dict[str, Outcomes]  # of a kernel SVM, solved exactly
    unseen: Outcomes | None  # of each source, from a model that was trained on the others
    unscored: dict[str, int]  # why the model gives some of its own images no score


def train(validator: CrossValidator, description: ModelDescription) -> TrainingResult:
    """Validate on the recipe's splits and on each source left out, then fit the same way to every subject."""
    recipe, dataset, labels = validator.recipe, validator.dataset, validator.dataset.labels
    require_subjects(labels, dataset.usable_among(np.flatnonzero(labels.testable)))
    splits = random_splits(labels, labels.all_images, recipe.train_share, recipe.splits, validator.seed)
    left_out = [split for split in source_splits(labels, labels.all_images) if _can_train(dataset, split)]
    everyone = Split(labels, labels.all_images, labels.all_images[:0])

    exact: list[SplitFit] = []
    fits: list[SplitFit] = []
    for batch in validator.batches([*splits, *left_out, everyone]):
        if isinstance(batch.learner, KernelSvm):
            exact += validator.fit(batch.learner, batch)
        if learner := _exportable(batch, validator.seed):
            fits += validator.fit(learner, batch)

    tested = [fit.outcomes for fit in fits or exact]
    outcomes = Outcomes.joined(tested[: len(splits)])
    unseen = Outcomes.joined(tested[len(splits) : -1]) if left_out else None
    figures = figures_of(outcomes, labels, describe_splits(recipe, labels))
    compared = (
        {EXACT: Outcomes.joined(fit.outcomes for fit in exact[: len(splits)])} if exact and fits else {}
    )
    model = _export(validator, batch, learner, fits[-1], description, figures, unseen) if learner else None
    unscored = Counter(reason.value for reason in (fits or exact)[-1].refusals if reason)
    return TrainingResult(
        model, list(batch.banks), splits, outcomes, figures, compared, unseen, dict(unscored.most_common())
    )


def _can_train(dataset: Dataset, split: Split) -> bool:
    usable = dataset.usable_among(split.train[dataset.labels.testable[split.train]])
    return min(map(len, dataset.labels.subjects_by_sex(usable))) >= MIN_OF_EACH_SEX


def _exportable(batch: SplitBatch, seed: int) -> ExportableLearner | None:
    learner = batch.learner
    if not isinstance(learner, KernelSvm):
        return learner
    return RandomFeatureSvm(learner, seed) if fits_a_model(learner.kernel, learner.features.width) else None


def _export(
    validator: CrossValidator,
    batch: SplitBatch,
    learner: ExportableLearner,
    fit: SplitFit,
    description: ModelDescription,
    figures: Figures,
    unseen: Outcomes | None,
) -> bytes:
    recipe, dataset = validator.recipe, validator.dataset
    familiarity = batch.familiarity.head(fit.job.images) if batch.familiarity else None
    graph = build_graph(
        recipe,
        batch.banks,
        learner.head(fit.job),
        familiarity,
    )
    checked = np.random.default_rng(0).permutation(fit.job.images)[:CHECKED_IMAGES]
    inputs = [{crop.name: dataset.crops[crop][image, 0] for crop in recipe.inputs} for image in checked]

    described = recipe.model_dump(mode="json")
    described.update(setting=dict(fit.job.setting), seed=validator.seed)
    described["augmentation"]["copies"] = dataset.copies
    for view in described["views"]:
        view["filters"] = Path(view["filters"]).name  # where it lay on this machine is no part of the model
    card = Card(
        name=description.name,
        spectrum=description.spectrum,
        notes=description.notes,
        inputs=recipe.inputs,
        recipe=described,
        trained_on=dataset.labels.population(fit.job.images, dataset.digests),
        validation=figures,
        unseen_sources=unseen and figures_of(unseen, dataset.labels, LEFT_OUT),
        by_source=by_source(unseen, dataset.labels) if unseen else {},
        calibration=fit.calibration,
        limits=fit.gates.limits,
        takes_masked=fit.gates.takes_masked,
        quantization_error=quantization_error(graph, inputs, fit.scores[checked]),
        known_answers=(0,),
    )
    return attach_card(graph, card)
