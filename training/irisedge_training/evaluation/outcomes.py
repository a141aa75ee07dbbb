"""A model's predictions for images that it was not trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from irisedge.model.card import Calibration
from irisedge.model.fusion import fuse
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
    def decided(cls, rows: Indices, trial: int, probability: Scores, calibration: Calibration) -> Outcomes:
        """As in `Predictor.decide`, the scored eyes of one row are fused, and an unsure answer abstains."""
        images, first, counts = np.unique(rows, return_index=True, return_counts=True)
        fused = probability[first]
        for entry in np.flatnonzero(counts > 1):
            scored = probability[(rows == images[entry]) & ~np.isnan(probability)]
            fused[entry] = fuse(scored) if len(scored) else np.nan
        answered = np.maximum(fused, 1 - fused) >= calibration.least_confidence
        return cls(images, np.full(len(images), trial), fused, answered)

    @classmethod
    def joined(cls, parts: Iterable[Outcomes]) -> Outcomes:
        listed = list(parts)
        return cls(*(np.concatenate([getattr(part, field.name) for part in listed]) for field in fields(cls)))

    def where(self, chosen: Flags) -> Outcomes:
        return Outcomes(
            self.image[chosen], self.trial[chosen], self.probability[chosen], self.answered[chosen]
        )

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.probability)

    def correct(self, labels: Labels) -> Flags:
        """An image with no score is wrong."""
        return np.asarray(self.scored & ((self.probability > 0.5) == labels.female[self.image]))
