"""The quality limits that a model takes from its training images, applied as a kiosk applies them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irisedge.model.predictor import refusal_by
from irisedge.vision.crop import Crop
from irisedge.vision.quality import QualityLimits, limits_from
from irisedge_training.bsif.pooling import Indices
from irisedge_training.classifiers.learner import Scores
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.observe import Observation


@dataclass(frozen=True)
class Gates:
    limits: QualityLimits
    takes_masked: bool

    @classmethod
    def fitted(cls, dataset: Dataset, training: Indices, inputs: Sequence[Crop]) -> "Gates":
        qualities = [quality for image in training if (quality := dataset.observations[image].quality)]
        mostly_masked = 2 * sum(quality.masked for quality in qualities) >= len(qualities)
        return cls(limits_from(qualities), mostly_masked or all(crop.is_polar for crop in inputs))

    def admit(self, dataset: Dataset, images: Indices, scores: Scores) -> Scores:
        """These images' scores, with NaN for each one that a kiosk would not have scored."""
        return np.where(
            [self._passes(dataset.observations[image]) for image in images], scores[images], np.nan
        )

    def _passes(self, seen: Observation) -> bool:
        if seen.reason or seen.quality is None:
            return False
        return refusal_by(self.limits, self.takes_masked, seen.quality) is None
