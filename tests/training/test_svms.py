import numpy as np
import pytest
from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler
from sklearn.svm import SVC

from irisedge_training.bsif.features import Features
from irisedge_training.bsif.pooling import CodeImage
from irisedge_training.classifiers import kernel, linear, random_features
from irisedge_training.classifiers.learner import FitJob
from irisedge_training.classifiers.per_eye import PerEyeSvm

FEMALE = np.arange(400) % 3 == 0
CODES = (np.random.default_rng(0).integers(0, 26, (400, 4, 8)) + 4 * FEMALE[:, None, None]).astype(np.uint16)
FEATURES = Features([(CodeImage((4, 8), 5, 1), CODES)], copies=1)
X, TRAIN = FEATURES.matrix(FEATURES.all_rows), np.arange(300)
CENTRED = X - X[TRAIN].mean(axis=0)
STANDARD = CENTRED / np.sqrt(CENTRED[TRAIN].var(axis=0).sum())
JOB = FitJob(TRAIN, {"cost": 2.0, "gamma": 0.5})


def scikit_learns(**settings):
    return (
        SVC(C=2, class_weight="balanced", **settings)
        .fit(STANDARD[TRAIN], FEMALE[TRAIN])
        .decision_function(STANDARD)
    )


def test_the_linear_svm_and_its_weights_are_scikit_learns():
    svm = linear.LinearSvm(FEATURES, FEMALE)
    head = svm.head(JOB)
    assert svm.scores([JOB])[0] == pytest.approx(scikit_learns(kernel="linear"), abs=0.01)
    assert X @ head.weights + head.bias == pytest.approx(svm.scores([JOB])[0], abs=1e-4)


def test_shards_come_close_to_the_exact_svm_and_never_learn_from_a_test_image(monkeypatch):
    monkeypatch.setattr(linear, "SHARD_ROWS", 150)
    svm = linear.LinearSvm(FEATURES, FEMALE)
    [scores], head = svm.scores([JOB]), svm.head(JOB)
    assert np.corrcoef(scores, scikit_learns(kernel="linear"))[0, 1] > 0.98
    assert X @ head.weights + head.bias == pytest.approx(scores, abs=1e-4)

    altered = CODES.copy()
    altered[300:] = 31 - altered[300:]
    other = linear.LinearSvm(Features([(CodeImage((4, 8), 5, 1), altered)], copies=1), FEMALE)
    assert other.head(JOB).weights == pytest.approx(head.weights, abs=0.01)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("rbf-svm", {"kernel": "rbf"}), ("quadratic-svm", {"kernel": "poly", "degree": 2, "coef0": 1})],
)
def test_kernel_svms_are_exact_and_their_random_features_come_close(name, settings):
    exact, expected = kernel.KernelSvm(name, FEATURES, FEMALE), scikit_learns(gamma=0.5, **settings)
    assert exact.scores([JOB])[0] == pytest.approx(expected, abs=0.01)
    assert (
        np.corrcoef(random_features.RandomFeatureSvm(exact, seed=0).scores([JOB])[0], expected)[0, 1] > 0.98
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            random_features.FourierMap,
            RBFSampler(n_components=random_features.FOURIER_FEATURES, random_state=3),
        ),
        (
            random_features.SketchMap,
            PolynomialCountSketch(coef0=1, n_components=random_features.SKETCH_FEATURES, random_state=3),
        ),
    ],
)
def test_the_random_maps_are_scikit_learns(ours, theirs):
    mapping, rows = ours(32, seed=3), STANDARD[:5]
    assert np.abs(mapping.lift(mapping.project(rows, slice(None))) - theirs.fit_transform(rows)).max() < 0.002


def test_a_signal_that_is_opposite_in_the_two_eyes_needs_an_svm_for_each():
    left = np.arange(400) % 2 == 0
    codes = np.random.default_rng(0).integers(0, 12, (400, 4, 8)).astype(np.uint16)
    codes[left, :2] += 12
    codes[left == FEMALE, 2:] += 8
    features, unnamed = Features([(CodeImage((4, 8), 5, 1), codes)], copies=1), np.zeros(400, bool)
    named = np.arange(400) < 300  # At test, nobody says which eye it is.
    [apart] = PerEyeSvm(features, FEMALE, left & named, ~left & named).scores([JOB])
    [together] = linear.LinearSvm(features, FEMALE).scores([JOB])
    assert np.mean(((apart > 0) == FEMALE)[300:]) > 0.95
    assert np.mean(((together > 0) == FEMALE)[300:]) < 0.75
    assert PerEyeSvm(features, FEMALE, left, unnamed).scores([JOB])[0] == pytest.approx(together, abs=1e-5)
