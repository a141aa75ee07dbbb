"""From a data set to a validated model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irisedge.core.terms import Spectrum
from irisedge.model.card import Card, Figures
from irisedge_training.bsif.filters import IntegerBank
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner
from irisedge_training.classifiers.random_features import RandomFeatureSvm, fits_a_model
from irisedge_training.dataset.splits import Split, random_splits, require_subjects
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


def train(validator: CrossValidator, description: ModelDescription) -> TrainingResult:
    """Validates on the recipe's splits. The model itself is then fitted, the same way, to every subject."""
    recipe, labels = validator.recipe, validator.dataset.labels
    require_subjects(labels, validator.dataset.usable_among(labels.all_images))
    splits = random_splits(labels, labels.all_images, recipe.train_share, recipe.splits, validator.seed)
    everyone = Split(labels, labels.all_images, labels.all_images[:0])

    exact: list[SplitFit] = []
    fits: list[SplitFit] = []
    for batch in validator.batches([*splits, everyone]):
        if isinstance(batch.learner, KernelSvm):
            exact += validator.fit(batch.learner, batch.splits)
        if learner := _exportable(batch, validator.seed):
            fits += validator.fit(learner, batch.splits)

    method = describe_splits(recipe, labels)
    outcomes = Outcomes.joined(fit.outcomes for fit in fits or exact)
    figures = figures_of(outcomes, labels, method)
    if learner is None:
        return TrainingResult(None, list(batch.banks), splits, outcomes, figures, {})
    compared = {EXACT: Outcomes.joined(fit.outcomes for fit in exact)} if exact else {}
    model = _export(validator, batch, learner, fits[-1], description, figures)
    return TrainingResult(model, list(batch.banks), splits, outcomes, figures, compared)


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
) -> bytes:
    recipe, dataset = validator.recipe, validator.dataset
    graph = build_graph(recipe, batch.banks, learner.head(fit.job))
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
        calibration=fit.calibration,
        limits=fit.gates.limits,
        takes_masked=fit.gates.takes_masked,
        quantization_error=quantization_error(graph, inputs, fit.scores[checked]),
        known_answers=(0,),
    )
    return attach_card(graph, card)
