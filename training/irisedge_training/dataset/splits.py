"""Training and test sets. A `Split` that shares a subject cannot be made."""

from dataclasses import InitVar, dataclass

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge_training.arrays import Flags, Indices
from irisedge_training.dataset.labels import Labels

MIN_OF_EACH_SEX = 5
FOLDS = 5
MAX_SOURCES = 20  # more are left out in this many groups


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
            f"{labels.files}: too few subjects: {women} women and {men} men have a usable image, "
            f"and at least {minimum} of each are needed"
        )


def random_splits(labels: Labels, images: Indices, train_share: float, count: int, seed: int) -> list[Split]:
    """Each takes the same share of the women and of the men."""
    splits = []
    for trial in range(count):
        rng = np.random.default_rng([seed, trial])
        chosen = [
            rng.permutation(subjects)[: min(round(train_share * len(subjects)), len(subjects) - 1)]
            for subjects in labels.subjects_by_sex(images[labels.testable[images]])
        ]
        splits.append(
            _holding_out(labels, images, ~np.isin(labels.subject[images], np.concatenate(chosen)), trial)
        )
    return splits


def folds(labels: Labels, images: Indices, seed: int) -> list[Split]:
    """Every subject is tested once, and each fold has both sexes."""
    testable = images[labels.testable[images]]
    require_subjects(labels, testable, minimum=2)
    rng = np.random.default_rng(seed)
    women, men = (rng.permutation(subjects) for subjects in labels.subjects_by_sex(testable))
    count = min(FOLDS, len(women), len(men))
    in_turn = np.concatenate([women, men])
    tested = (np.isin(labels.subject[images], in_turn[fold::count]) for fold in range(count))
    return [_holding_out(labels, images, test) for test in tested]


def source_splits(labels: Labels, images: Indices, max_groups: int = MAX_SOURCES) -> list[Split]:
    """Leave-one-source-out. A source is passed over if the others have too few people to train on.

    If a source's people are also in others, it is tested one part of them at a time, so that the rest can
    still be trained on.
    """
    source, subject = labels.source[images], labels.subject[images]
    names = np.unique(source[labels.testable[images]])
    splits = []
    for group in range(min(len(names), max_groups) if len(names) > 1 else 0):
        inside = np.isin(source, names[group::max_groups])
        people = np.unique(subject[inside])
        parts = min(FOLDS, len(people)) if np.isin(people, subject[~inside]).any() else 1
        for part in range(parts):
            split = _holding_out(labels, images, inside & np.isin(subject, people[part::parts]), group)
            split = Split(labels, np.setdiff1d(split.train, images[inside]), split.test, group)
            if (
                min(map(len, labels.subjects_by_sex(split.train[labels.testable[split.train]])))
                >= MIN_OF_EACH_SEX
            ):
                splits.append(split)
    return splits


def source_folds(labels: Labels, images: Indices) -> list[Split]:
    """A few source splits to calibrate on, or none if they would test too few people."""
    # A model of only a sliver of the images says little of the one that is fitted to them all.
    splits = [one for one in source_splits(labels, images, FOLDS) if FOLDS * len(one.train) >= len(images)]
    tested = np.concatenate([images[:0], *(split.test for split in splits)])
    return splits if min(map(len, labels.subjects_by_sex(tested))) >= MIN_OF_EACH_SEX else []


def _holding_out(labels: Labels, images: Indices, held: Flags, trial: int = 0) -> Split:
    test = images[held & labels.testable[images]]
    return Split(labels, images[~np.isin(labels.subject[images], labels.subject[test])], test, trial)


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
