"""A model's predictions for images that it was not trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit

from irisedge.model.card import Calibration
from irisedge_training.arrays import Flags, Indices, Scores
from irisedge_training.dataset.labels import Labels


@dataclass(frozen=True)
class Outcomes:
    """One entry for each time that an image was tested."""

    image: Indices
    trial: Indices
    probability: Scores  # NaN where the image got no score
    answered: Flags

    @classmethod
    def of_scores(cls, images: Indices, trial: int, scores: Scores, calibration: Calibration) -> "Outcomes":
        probability = expit(calibration.slope * scores + calibration.offset)
        answered = np.maximum(probability, 1 - probability) >= calibration.least_confidence
        return cls(images, np.full(len(images), trial), probability, answered)

    @classmethod
    def joined(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        listed = list(parts)
        return cls(*(np.concatenate([getattr(part, field.name) for part in listed]) for field in fields(cls)))

    def where(self, chosen: Flags) -> "Outcomes":
        return Outcomes(
            self.image[chosen], self.trial[chosen], self.probability[chosen], self.answered[chosen]
        )

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.probability)

    def correct(self, labels: Labels) -> Flags:
        """An image with no score is wrong."""
        return np.asarray(self.scored & ((self.probability > 0.5) == labels.female[self.image]))
