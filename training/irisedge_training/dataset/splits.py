"""Training and test sets. A `Split` that shares a subject cannot be made."""

from dataclasses import InitVar, dataclass

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge_training.arrays import Indices
from irisedge_training.dataset.labels import Labels

MIN_OF_EACH_SEX = 5
FOLDS = 5


@dataclass(frozen=True)
class Split:
    """The images to train on and to test on. Raises if they share a subject."""

    labels: InitVar[Labels]
    train: Indices
    test: Indices
    trial: int = 0  # splits of one trial divide the subjects alike, and differ in which eye they take

    def __post_init__(self, labels: Labels) -> None:
        shared = self.test[np.isin(labels.subject[self.test], labels.subject[self.train])]
        if len(shared):
            subject = labels.rows[shared[0]].subject
            raise IrisEdgeError(
                f"{labels.place(shared[0])}: subject {subject!r} is also among those trained on"
            )


def require_subjects(labels: Labels, usable: Indices, minimum: int = MIN_OF_EACH_SEX) -> None:
    women, men = map(len, labels.subjects_by_sex(usable))
    if min(women, men) < minimum:
        raise IrisEdgeError(
            f"{labels.source}: too few subjects: {women} women and {men} men have a usable image, "
            f"and at least {minimum} of each are needed"
        )


def random_splits(labels: Labels, images: Indices, train_share: float, count: int, seed: int) -> list[Split]:
    """Each takes the same share of the women and of the men."""
    splits = []
    for trial in range(count):
        rng = np.random.default_rng([seed, trial])
        chosen = [
            rng.permutation(subjects)[: min(round(train_share * len(subjects)), len(subjects) - 1)]
            for subjects in labels.subjects_by_sex(images)
        ]
        in_training = np.isin(labels.subject[images], np.concatenate(chosen))
        splits.append(Split(labels, images[in_training], images[~in_training], trial))
    return splits


def folds(labels: Labels, images: Indices, seed: int) -> list[Split]:
    """Every subject is tested once, and each fold has both sexes."""
    require_subjects(labels, images, minimum=2)
    rng = np.random.default_rng(seed)
    women, men = (rng.permutation(subjects) for subjects in labels.subjects_by_sex(images))
    count = min(FOLDS, len(women), len(men))
    in_turn = np.concatenate([women, men])
    tested = (np.isin(labels.subject[images], in_turn[fold::count]) for fold in range(count))
    return [Split(labels, images[~test], images[test]) for test in tested]


def eyes_apart(labels: Labels, splits: list[Split]) -> list[Split]:
    """Both papers train and test each eye on its own."""
    sides = np.array([row.eye or "" for row in labels.rows])
    if not all(sides):
        place = labels.place(int(np.argmin(sides != "")))
        raise IrisEdgeError(f"{place}: the eye is not given, so left and right cannot be taken apart")
    return [
        Split(
            labels,
            split.train[sides[split.train] == side],
            split.test[sides[split.test] == side],
            split.trial,
        )
        for side in np.unique(sides)
        for split in splits
    ]
