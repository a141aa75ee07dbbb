"""The gates that a model takes from its training images."""

from collections.abc import Sequence

import numpy as np

from irisedge.core.terms import Reason
from irisedge.model.gates import Gates, limits_from
from irisedge.vision.crop import Crop
from irisedge_training.arrays import Indices, Scores
from irisedge_training.dataset.load import Dataset


def fit_gates(dataset: Dataset, training: Indices, inputs: Sequence[Crop]) -> Gates:
    qualities = [view.quality for image in training if (view := dataset.observations[image].view)]
    mostly_masked = 2 * sum(quality.masked for quality in qualities) >= len(qualities)
    takes_masked = mostly_masked or all(crop.is_polar for crop in inputs)
    return Gates(limits_from(qualities), takes_masked, tuple(inputs))


def refusals(gates: Gates, dataset: Dataset, eye_scores: Scores) -> list[Reason | None]:
    """Why a kiosk would give each image no score, if it would not."""
    return [
        one.reason or (one.view and gates.refusal(one.view)) or (Reason.UNFAMILIAR if eye_score < 0 else None)
        for one, eye_score in zip(dataset.observations, eye_scores, strict=True)
    ]


def unless_refused(probability: Scores, reasons: Sequence[Reason | None]) -> Scores:
    return np.where([reason is None for reason in reasons], probability, np.nan)
