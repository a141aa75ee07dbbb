"""Fits an exported model to a new camera. Its filters and classifier stay as they are."""

import numpy as np
import onnx

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import FORMAT, Figures
from irisedge.model.graph import SCORE
from irisedge.model.predictor import Predictor
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import folds, require_subjects
from irisedge_training.evaluation.calibration import fit_calibration
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.gates import fit_gates, gated_scores
from irisedge_training.evaluation.outcomes import Outcomes
from irisedge_training.export.model_file import attach_card
from irisedge_training.parallel import parallel_map


def calibrate(
    model: bytes, dataset: Dataset, target_accuracy: float | None, name: str
) -> tuple[bytes, Figures]:
    """The new model, whose card has its cross-validated figures, and the old model's figures."""
    predictor, labels = Predictor.from_bytes(model), dataset.labels
    card, usable = predictor.card, dataset.usable_among(labels.all_images)
    require_subjects(labels, usable)
    population = labels.population(usable, dataset.digests)
    if set(population.digests) & set(card.trained_on.digests):
        raise IrisEdgeError(
            f"{labels.source}: the model was trained on these images, and would come out overconfident; "
            "calibrate on other people"
        )

    def score(image: int) -> float:
        return predictor.run({crop.name: dataset.crops[crop][image, 0] for crop in card.inputs}, SCORE)

    scores = np.array(list(parallel_map(score, range(len(labels.rows)), "Scoring")))
    old = gated_scores(card.gates, dataset, labels.all_images, scores)
    before = Outcomes.of_scores(labels.all_images, 0, old, card.calibration)

    tested = []
    for fold in folds(labels, labels.all_images, seed=0):
        training = dataset.usable_among(fold.train)
        calibration = fit_calibration(scores[training], labels.female[training], target_accuracy)
        admitted = gated_scores(fit_gates(dataset, training, card.inputs), dataset, fold.test, scores)
        tested.append(Outcomes.of_scores(fold.test, 0, admitted, calibration))

    calibration = fit_calibration(scores[usable], labels.female[usable], target_accuracy)
    gates = fit_gates(dataset, usable, card.inputs)
    method = f"{len(tested)} subject-disjoint folds of the calibration images, located circles"
    changes = {
        "format": FORMAT,
        "name": name,
        "unseen_sources": None,
        "by_source": {},
        "calibration": calibration.model_copy(update={"refitted_on": population}),
        "limits": gates.limits,
        "takes_masked": gates.takes_masked,
        "validation": figures_of(Outcomes.joined(tested), labels, method),
    }
    recalibrated = attach_card(onnx.load_from_string(model), card.model_copy(update=changes))
    return recalibrated, figures_of(before, labels, "before calibration")
