"""What the boosters share: scikit-learn's interface, over a model that is a plain sum of stumps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from irisedge.core.errors import IrisEdgeError

from .stumps import Stump, StumpSearch, Vector


class BoostingError(IrisEdgeError, ValueError):
    """Labels or settings that cannot be boosted. A ValueError too, as scikit-learn expects."""


class StumpBooster(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A binary classifier whose score, positive for `classes_[1]`, is the sum of `stumps_`.

    Features are compared as float32, as in scikit-learn's trees and in the exported graph.
    """

    n_estimators: int

    @abstractmethod
    def _boost(self, search: StumpSearch, labels: Vector) -> list[Stump]:
        """From 1 to `n_estimators` stumps, each already scaled by its weight. Labels are +-1."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._require("n_estimators", "a whole number from 1", lambda n: n >= 1, Integral)
        features, classes = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(classes)
        self.classes_, index = np.unique(classes, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise BoostingError(
                f"Only binary classification is supported. {type(self).__name__} was given {found}."
            )
        self.stumps_ = self._boost(StumpSearch(features), 2.0 * index - 1)
        return self

    def decision_function(self, X: ArrayLike) -> Vector:
        check_is_fitted(self, "stumps_")
        features = validate_data(self, X, dtype=np.float32, reset=False)
        return sum((stump(features) for stump in self.stumps_), np.zeros(len(features)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return np.asarray(np.take(self.classes_, is_second.astype(int)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _require(self, name: str, wanted: str, holds: Callable[[Any], bool], kind: type = Real) -> None:
        value = getattr(self, name)
        if not (isinstance(value, kind) and holds(value)):
            raise BoostingError(f"{type(self).__name__}: {name} must be {wanted}, not {value!r}")


def scores(estimator: BaseEstimator, X: ArrayLike) -> Vector:
    """Each row's score from any tree ensemble, as its exported graph gives it."""
    require_binary(estimator)
    if isinstance(estimator, StumpBooster):
        return estimator.decision_function(X)
    return np.asarray(estimator.predict_proba(X)[:, 1], dtype=np.float64)


def require_binary(estimator: BaseEstimator) -> None:
    check_is_fitted(estimator)
    if len(estimator.classes_) != 2:
        name, count = type(estimator).__name__, len(estimator.classes_)
        raise BoostingError(f"a score needs two classes, and {name} was fitted on {count}")
