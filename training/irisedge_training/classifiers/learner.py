"""What validation and export ask of every classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from irisedge_training.bsif.pooling import Indices
from irisedge_training.export.builder import Builder
from irisedge_training.export.feature_graph import CodedViews

Scores = NDArray[np.float64]  # higher for women, on the classifier's own scale
Setting = Mapping[str, float]


@dataclass(frozen=True)
class Job:
    images: Indices  # to train on
    setting: Setting


class Head(Protocol):
    def build(self, graph: Builder, views: CodedViews) -> str:
        """Adds the nodes that give the score, and returns its name."""


class Learner(Protocol):
    @property
    def settings(self) -> Sequence[Setting]:
        """The candidates, among which the training folds choose."""

    def scores(self, jobs: Sequence[Job]) -> Scores:
        """By job and image. All the jobs come at once, because they can share most of their work."""


class ExportableLearner(Learner, Protocol):
    def head(self, job: Job) -> Head: ...
