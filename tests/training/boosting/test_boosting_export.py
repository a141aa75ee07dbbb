import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from imblearn.ensemble import RUSBoostClassifier
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from irisedge_training.classifiers.boosting import (
    BoostingError,
    GentleBoost,
    LogitBoost,
    LPBoost,
    RobustBoost,
    StumpBooster,
    TotalBoost,
    scores,
)
from irisedge_training.export.tree_graph import score_graph

WIDTH = 6
ESTIMATORS = [
    *(booster(12) for booster in (LogitBoost, GentleBoost, RobustBoost, LPBoost, TotalBoost)),
    AdaBoostClassifier(n_estimators=8, random_state=0),
    RUSBoostClassifier(n_estimators=8, random_state=0),
    RandomForestClassifier(n_estimators=8, max_depth=4, random_state=0),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def sample():
    """Codes, histogram shares, and a feature whose values are neighbouring float32s."""
    rng = np.random.default_rng(0)
    y = (rng.random(150) < 0.4).astype(int)
    steps = rng.integers(0, 12, (150, WIDTH)) + 4 * y[:, None]
    return np.column_stack([steps[:, :2], steps[:, 2:5] / 4800, 1024 + steps[:, 5] * 2.0**-13]), y


def run(model, X):
    import onnxruntime  # after irisedge, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = np.array([session.run(["score"], {"features": row[None]})[0] for row in np.float32(X)])
    assert results.shape == (len(X), 1, 1)
    return results.ravel()


def splits(estimator):
    if isinstance(estimator, StumpBooster):
        return [(stump.feature, stump.threshold) for stump in estimator.stumps_ if stump.threshold < 1e30]
    trees = [tree.tree_ for tree in estimator.estimators_]
    return [pair for tree in trees for pair in zip(tree.feature, tree.threshold, strict=True) if pair[0] >= 0]


@every_estimator
def test_graph_and_estimator_agree_even_one_float_from_a_threshold(estimator):
    X, y = sample()
    fitted = clone(estimator).fit(X, y)
    rows = [X]
    for feature, threshold in splits(fitted):
        at = np.float32(threshold)
        for value in (threshold, np.nextafter(at, np.float32("-inf")), np.nextafter(at, np.float32("inf"))):
            rows.append(X[:6].copy())
            rows[-1][:, feature] = value
    probes = np.vstack(rows)
    found = run(score_graph(fitted, WIDTH), probes)
    np.testing.assert_allclose(found, scores(fitted, probes), atol=1e-5)
    assert roc_auc_score(y, found[: len(y)]) > 0.8


@every_estimator
@pytest.mark.parametrize("labels", [("female", "male"), (False, True)])
def test_an_ensemble_that_stopped_early_exports_with_any_labels(estimator, labels):
    X = np.arange(20.0)[:, None]
    fitted = clone(estimator).fit(X, np.repeat(labels, 10))
    found = run(score_graph(fitted, 1), X)
    np.testing.assert_allclose(found, scores(fitted, X), atol=1e-5)
    assert found[0] < found[-1]


@every_estimator
def test_graph_has_the_fixed_interface(estimator):
    model = score_graph(clone(estimator).fit(*sample()), WIDTH)
    onnx.checker.check_model(model, full_check=True)
    assert [onnx.helper.printable_value_info(end) for end in (*model.graph.input, *model.graph.output)] == [
        f"%features[FLOAT, 1x{WIDTH}]",
        "%score[FLOAT, 1x1]",
    ]
    assert model.ir_version == 10
    assert {opset.domain: opset.version for opset in model.opset_import} == {"": 18, "ai.onnx.ml": 3}


def all_graphs():
    return b"".join(score_graph(clone(e).fit(*sample()), WIDTH).SerializeToString() for e in ESTIMATORS)


def test_another_process_fits_and_exports_the_same_bytes():
    script = f"import runpy, sys; sys.stdout.buffer.write(runpy.run_path({__file__!r})['all_graphs']())"
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == all_graphs()


def test_the_wrong_number_of_features_is_refused():
    with pytest.raises(BoostingError, match="fitted on 6 features, not 7"):
        score_graph(GentleBoost(2).fit(*sample()), 7)


def test_a_forest_that_saw_one_class_is_refused():
    X, _ = sample()
    forest = RandomForestClassifier(2).fit(X, np.ones(len(X)))
    with pytest.raises(BoostingError, match="needs two classes"):
        score_graph(forest, WIDTH)
    with pytest.raises(BoostingError, match="needs two classes"):
        scores(forest, X)


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(NotFittedError):
        score_graph(LPBoost(), WIDTH)
