"""The learner for each name in a recipe."""

from irisedge_training.bsif.features import Features
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner
from irisedge_training.classifiers.linear import LinearSvm
from irisedge_training.dataset.labels import Flags
from irisedge_training.recipe import Classifier


def learner_for(
    name: Classifier, features: Features, female: Flags, seed: int
) -> ExportableLearner | KernelSvm:
    if name == "linear-svm":
        return LinearSvm(features, female)
    if name in ("quadratic-svm", "rbf-svm"):
        return KernelSvm(name, features, female)
    from irisedge_training.classifiers.trees import Trees  # skl2onnx and imbalanced-learn are slow to import

    return Trees(name, features, female, seed)
