"""The learner for each name in a recipe."""

import numpy as np

from irisedge_training.bsif.features import Features
from irisedge_training.classifiers.kernel import KernelSvm
from irisedge_training.classifiers.learner import ExportableLearner
from irisedge_training.classifiers.linear import LinearSvm
from irisedge_training.classifiers.per_eye import PerEyeSvm
from irisedge_training.dataset.labels import Labels
from irisedge_training.recipe import Recipe


def learner_for(
    recipe: Recipe, features: Features, labels: Labels, seed: int
) -> ExportableLearner | KernelSvm:
    name = recipe.classifier
    if name == "per-eye-svm" and any(row.eye for row in labels.rows):
        mirrored = np.array([recipe.augmentation.mirrors(copy) for copy in range(features.copies)])
        left, right = (np.array([[row.eye == side] for row in labels.rows]) for side in ("left", "right"))
        looks = np.where(mirrored, right, left).ravel(), np.where(mirrored, left, right).ravel()
        return PerEyeSvm(features, labels.female, *looks)
    if name in ("linear-svm", "per-eye-svm"):
        return LinearSvm(features, labels.female)
    if name in ("quadratic-svm", "rbf-svm"):
        return KernelSvm(name, features, labels.female)
    from irisedge_training.classifiers.trees import (
        TreeLearner,  # skl2onnx and imbalanced-learn are slow to import
    )

    return TreeLearner(name, features, labels.female, seed)
