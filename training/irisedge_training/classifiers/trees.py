"""The forest and the boosted stumps that Tapia & Arellano compare."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from imblearn.ensemble import RUSBoostClassifier
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

from irisedge.core.errors import IrisEdgeError
from irisedge_training.arrays import Flags, Scores
from irisedge_training.bsif.features import Features
from irisedge_training.classifiers import boosting
from irisedge_training.classifiers.learner import FitJob, Setting
from irisedge_training.parallel import parallel_map

ROUNDS = 100

# Each estimator, and the settings among which the training folds choose.
ENSEMBLES: dict[str, tuple[Callable[..., Any], tuple[Setting, ...]]] = {
    "random-forest": (RandomForestClassifier, ({"n_estimators": 500},)),
    # For two classes, scikit-learn's SAMME is AdaBoost.M1.
    "adaboost": (AdaBoostClassifier, ({"learning_rate": 0.1}, {"learning_rate": 1.0})),
    "rusboost": (RUSBoostClassifier, ({"learning_rate": 0.1}, {"learning_rate": 1.0})),
    "logitboost": (boosting.LogitBoost, ({"learning_rate": 0.1}, {"learning_rate": 1.0})),
    "gentleboost": (boosting.GentleBoost, ({"learning_rate": 0.1}, {"learning_rate": 1.0})),
    "robustboost": (boosting.RobustBoost, ({"error_goal": 0.02}, {"error_goal": 0.1}, {"error_goal": 0.25})),
    "lpboost": (boosting.LPBoost, ({"nu": 0.3}, {"nu": 0.7})),
    "totalboost": (boosting.TotalBoost, ({"precision": 0.01}, {"precision": 0.1})),
}


class TreeLearner:
    """One of `ENSEMBLES`, on the whole feature matrix."""

    def __init__(self, name: str, features: Features, female: Flags, seed: int) -> None:
        self._name, self._features, self._seed = name, features, seed
        self._make, self.settings = ENSEMBLES[name]
        self._female = np.repeat(female, features.copies)
        self._matrix = features.matrix(features.all_rows)

    def scores(self, jobs: Sequence[FitJob]) -> Scores:
        originals = self._matrix[self._features.originals]
        return np.array(
            list(parallel_map(lambda job: boosting.scores(self.head(job), originals), jobs, "Fitting"))
        )

    def head(self, job: FitJob) -> Any:
        estimator = self._make(**{"n_estimators": ROUNDS, **job.setting})
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=self._seed)
        rows = self._features.rows_of(job.images)
        try:
            return estimator.fit(self._matrix[rows], self._female[rows])
        except ValueError as error:  # such as a first stump that is no better than chance
            raise IrisEdgeError(f"{self._name} cannot be fitted to these images: {error}") from error
