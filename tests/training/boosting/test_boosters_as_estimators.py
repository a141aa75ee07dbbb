import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from irisedge.core.errors import IrisEdgeError
from irisedge_training.classifiers.boosting import GentleBoost, LogitBoost, LPBoost, RobustBoost, TotalBoost

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_booster = pytest.mark.parametrize(
    "booster", [LogitBoost, GentleBoost, RobustBoost, LPBoost, TotalBoost]
)


@every_booster
def test_passes_scikit_learns_own_checks(booster):
    check_estimator(booster(n_estimators=3), on_skip=None)


@every_booster
def test_learns_from_code_images_what_no_single_stump_can(booster):
    X = np.random.default_rng(0).integers(0, 64, (600, 30), dtype=np.uint8)
    y = np.where((X[:, :3] > 31).sum(axis=1) >= 2, "male", "female")
    assert booster(20).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93  # one stump gives 0.75


@every_booster
def test_separable_rows_stay_right_and_finite_after_many_rounds(booster):
    X, y = np.arange(10.0)[:, None], np.arange(10) >= 3
    fitted = booster(800).fit(X, y)
    assert np.isfinite(fitted.decision_function(X)).all()
    assert (fitted.predict(X) == y).all()


@every_booster
@pytest.mark.parametrize("majority", [0, 1])
def test_constant_features_give_the_majority_class(booster, majority):
    y = [majority] * 14 + [1 - majority] * 6
    assert list(booster().fit(np.ones((20, 3)), y).predict([[1, 1, 1], [-9, 0, 9]])) == [majority] * 2


@every_booster
def test_rows_that_tell_nothing_score_near_zero(booster):
    found = booster().fit([[0], [0], [1], [1]], [0, 1, 0, 1]).decision_function([[0], [1]])
    assert found == pytest.approx([0, 0], abs=0.02)


@every_booster
def test_one_class_is_refused(booster):
    with pytest.raises(IrisEdgeError, match=f"{booster.__name__} was given one class"):
        booster().fit([[0], [1]], ["female", "female"])


@pytest.mark.parametrize(
    ("booster", "name", "value"),
    [
        (LogitBoost, "n_estimators", 0),
        (LogitBoost, "n_estimators", 2.5),
        (GentleBoost, "learning_rate", "0.1"),
        (GentleBoost, "learning_rate", float("nan")),
        (RobustBoost, "error_goal", 0.5),
        (RobustBoost, "margin_goal", -1),
        (RobustBoost, "final_width", 0),
        (LPBoost, "nu", 0),
        (TotalBoost, "precision", 1),
    ],
)
def test_a_bad_setting_is_refused_by_name(booster, name, value):
    with pytest.raises(IrisEdgeError, match=f"{name} must be"):
        booster(**{name: value}).fit([[0], [1]], [0, 1])
