"""What validation and export ask of every classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from irisedge_training.arrays import Indices, Scores

Setting = Mapping[str, float]


@dataclass(frozen=True)
class FitJob:
    """One fit of a classifier: its training images and hyperparameters."""

    images: Indices  # to train on
    setting: Setting
    weights: Scores | None = None  # by image and copy; trees do not use them

    def row_weights(self, copies: int) -> Scores:
        return np.ones(len(self.images) * copies) if self.weights is None else self.weights.ravel()


class Learner(Protocol):
    """A classifier over one set of features, fitted to many subsets of them."""

    @property
    def settings(self) -> Sequence[Setting]:
        """The candidates, among which the training folds choose."""

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        """By job and image. All the jobs come at once, because they can share most of their work."""


class ExportableLearner(Learner, Protocol):
    def head(self, job: FitJob) -> object:
        """The fitted parameters, which `export.heads` turns into graph nodes."""
