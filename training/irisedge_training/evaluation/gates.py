"""The gates that a model takes from its training images."""

from collections.abc import Sequence

import numpy as np

from irisedge.model.gates import Gates, limits_from
from irisedge.vision.crop import Crop
from irisedge_training.arrays import Indices, Scores
from irisedge_training.dataset.load import Dataset


def fit_gates(dataset: Dataset, training: Indices, inputs: Sequence[Crop]) -> Gates:
    qualities = [view.quality for image in training if (view := dataset.observations[image].view)]
    mostly_masked = 2 * sum(quality.masked for quality in qualities) >= len(qualities)
    takes_masked = mostly_masked or all(crop.is_polar for crop in inputs)
    return Gates(limits_from(qualities), takes_masked, tuple(inputs))


def gated_scores(gates: Gates, dataset: Dataset, images: Indices, scores: Scores) -> Scores:
    """These images' scores, with NaN for each one that a kiosk would not have scored."""
    observations = (dataset.observations[image] for image in images)
    admitted = [
        bool(observation.view and not observation.reason and not gates.refusal(observation.view))
        for observation in observations
    ]
    return np.where(admitted, scores[images], np.nan)
