"""Fits an exported model to a new camera. Its filters and classifier stay as they are."""

import numpy as np
import onnx

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import FORMAT, Calibration, Figures
from irisedge.model.gates import Gates
from irisedge.model.graph import EYE_SCORE, NOVELTY, SCORE
from irisedge.model.predictor import Predictor
from irisedge_training.arrays import Indices, Scores
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import folds, require_subjects
from irisedge_training.evaluation.calibration import HeldOutScores, fit_calibration, probabilities
from irisedge_training.evaluation.figures import figures_of
from irisedge_training.evaluation.gates import fit_gates, refusals, unless_refused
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
            f"{labels.files}: the model was trained on these images, and would come out overconfident; "
            "calibrate on other people"
        )

    def output(name: str) -> Scores:
        def run(image: int) -> float:
            return predictor.run({crop.name: dataset.crops[crop][image, 0] for crop in card.inputs}, name)

        return np.array(list(parallel_map(run, range(len(labels.rows)), "Scoring")))

    scores = output(SCORE)
    novelty = output(NOVELTY) if card.calibration.novelty else None
    eye_scores = output(EYE_SCORE) if card.calibration.novelty else np.ones(len(scores))

    def fit(images: Indices) -> Calibration:
        usual = None if novelty is None else novelty[images]
        return fit_calibration(
            HeldOutScores(scores[images], labels.female[images]), target_accuracy, novelty=usual
        )

    def test(images: Indices, calibration: Calibration, gates: Gates) -> Outcomes:
        probability = unless_refused(
            probabilities(calibration, scores, novelty), refusals(gates, dataset, eye_scores)
        )
        return Outcomes.decided(dataset.row[images], 0, probability[images], calibration)

    before = test(labels.all_images, card.calibration, card.gates)
    tested = []
    for fold in folds(labels, labels.all_images, seed=0):
        training = dataset.usable_among(fold.train)
        tested.append(test(fold.test, fit(training), fit_gates(dataset, training, card.inputs)))

    calibration = fit(usable)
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
