"""Baselines that see no texture. A model that does no better may have learned only this."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from irisedge_training.arrays import Scores
from irisedge_training.dataset.load import Dataset
from irisedge_training.dataset.splits import Split
from irisedge_training.evaluation.outcomes import Outcomes

BRIGHTNESS, MASK = "brightness only", "iris mask only"


def baselines(dataset: Dataset, splits: Sequence[Split]) -> dict[str, Outcomes]:
    observation = dataset.observations
    blank = np.zeros_like(next(one.mask for one in observation if one.mask))
    features = {
        BRIGHTNESS: np.array([[one.brightness or 0] for one in observation]),
        MASK: np.array([one.mask or blank for one in observation]),
    }
    return {
        name: Outcomes.joined(_tested(values, dataset, split) for split in splits)
        for name, values in features.items()
    }


def _tested(features: Scores, dataset: Dataset, split: Split) -> Outcomes:
    training = dataset.usable_among(split.train)
    model = make_pipeline(
        StandardScaler(), LogisticRegression(C=1 / features.shape[1], class_weight="balanced")
    )
    model.fit(features[training], dataset.labels.female[training])
    scored = dataset.usable[split.test]
    probability = np.where(scored, model.predict_proba(features)[split.test, 1], np.nan)
    return Outcomes(split.test, np.full(len(split.test), split.trial), probability, scored)
