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
from irisedge_training.dataset.splits import Split, describe_splits, random_splits, require_subjects
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.evaluation.study import Batch, CrossValidator, Fit
from irisedge_training.export.model_file import build_graph, finished, quantization_error

CHECKED_IMAGES = 100
EXACT = "with the exact kernel"


@dataclass(frozen=True)
class Identity:
    name: str
    spectrum: Spectrum
    notes: str = ""


@dataclass(frozen=True)
class Trained:
    model: bytes | None  # None for a kernel SVM whose random features would not fit in a model file
    banks: list[IntegerBank]
    splits: list[Split]
    outcomes: Outcomes  # of what is exported
    figures: Figures
    compared: dict[str, Outcomes]  # of a kernel SVM, solved exactly


def train(study: CrossValidator, identity: Identity) -> Trained:
    """Validates on the recipe's splits. The model itself is then fitted, the same way, to every subject."""
    recipe, labels = study.recipe, study.dataset.labels
    require_subjects(labels, study.dataset.usable_among(labels.everything))
    splits = random_splits(labels, labels.everything, recipe.train_share, recipe.splits, study.seed)
    everyone = Split(labels, labels.everything, labels.everything[:0])

    exact: list[Fit] = []
    fits: list[Fit] = []
    for batch in study.batches([*splits, everyone]):
        if isinstance(batch.learner, KernelSvm):
            exact += study.fit(batch.learner, batch.splits)
        if learner := _exportable(batch, study.seed):
            fits += study.fit(learner, batch.splits)

    method = describe_splits(recipe, labels)
    outcomes = Outcomes.joined(fit.outcomes for fit in fits or exact)
    figures = figures_of(outcomes, labels, method)
    if learner is None:
        return Trained(None, list(batch.banks), splits, outcomes, figures, {})
    compared = {EXACT: Outcomes.joined(fit.outcomes for fit in exact)} if exact else {}
    model = _export(study, batch, learner, fits[-1], identity, figures)
    return Trained(model, list(batch.banks), splits, outcomes, figures, compared)


def _exportable(batch: Batch, seed: int) -> ExportableLearner | None:
    learner = batch.learner
    if not isinstance(learner, KernelSvm):
        return learner
    return RandomFeatureSvm(learner, seed) if fits_a_model(learner.kernel, learner.features.width) else None


def _export(
    study: CrossValidator,
    batch: Batch,
    learner: ExportableLearner,
    fit: Fit,
    identity: Identity,
    figures: Figures,
) -> bytes:
    recipe, dataset = study.recipe, study.dataset
    graph = build_graph(recipe, batch.banks, learner.head(fit.job))
    checked = np.random.default_rng(0).permutation(fit.job.images)[:CHECKED_IMAGES]
    inputs = [{crop.name: dataset.crops[crop][image, 0] for crop in recipe.inputs} for image in checked]

    described = recipe.model_dump(mode="json")
    described.update(setting=dict(fit.job.setting), seed=study.seed)
    described["augmentation"]["copies"] = dataset.copies
    for view in described["views"]:
        view["filters"] = Path(view["filters"]).name  # where it lay on this machine is no part of the model
    card = Card(
        name=identity.name,
        spectrum=identity.spectrum,
        notes=identity.notes,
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
    return finished(graph, card)
