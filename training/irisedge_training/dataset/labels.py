"""Each image's subject and sex. Everything that must not mix subjects goes through here."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import Population
from irisedge.sources.manifest import Row, read_manifest
from irisedge_training.arrays import Flags, Indices, Scores


@dataclass(frozen=True)
class Labels:
    """The rows of one or more manifests. An image is known by its index here."""

    rows: tuple[Row, ...]
    manifests: tuple[Path, ...]  # of each row

    source_column: str | None = None  # names each row's camera or site; without it, each manifest is one
    train_only: tuple[Path, ...] = ()  # manifests whose labels are too doubtful to validate on

    @classmethod
    def read(cls, manifests: Sequence[Path], sexes: Mapping[str, str] | None = None) -> Labels:
        """A subject id means the same person in every manifest."""
        listed = [(row, manifest) for manifest in manifests for row in read_manifest(manifest, sexes)]
        labels = cls(tuple(row for row, _ in listed), tuple(manifest for _, manifest in listed))
        first: dict[str, int] = {}
        for index, row in enumerate(labels.rows):
            earlier = first.setdefault(row.subject, index)
            if labels.rows[earlier].sex != row.sex:
                raise IrisEdgeError(
                    f"{labels.place(index)}: subject {row.subject!r} is {row.sex} here, but "
                    f"{labels.rows[earlier].sex} in {labels.place(earlier)}"
                )
        return labels

    def with_sources(self, column: str | None, train_only: Sequence[Path] = ()) -> Labels:
        """Checks that every row that will be validated on names its source."""
        labels = replace(self, source_column=column and column_name(column), train_only=tuple(train_only))
        for index in np.flatnonzero(labels.testable).tolist() if labels.source_column else ():
            if not labels.rows[index].extra.get(labels.source_column or ""):
                raise IrisEdgeError(f"--source-column {column}: {labels.place(index)} has no such value")
        return labels

    @cached_property
    def female(self) -> Flags:
        return np.array([row.sex == "female" for row in self.rows])

    @cached_property
    def subject(self) -> Indices:
        return np.unique([row.subject for row in self.rows], return_inverse=True)[1]

    @cached_property
    def source(self) -> NDArray[np.str_]:
        """The name of each image's source."""
        names = manifest_names(self.manifests)
        return np.array(
            [
                row.extra.get(self.source_column or "") or names[manifest]
                for row, manifest in zip(self.rows, self.manifests, strict=True)
            ]
        )

    @cached_property
    def testable(self) -> Flags:
        return np.array([manifest not in self.train_only for manifest in self.manifests])

    def weights(self, images: Indices) -> Scores:
        """Of these images, such that the sexes weigh the same within each source.

        A camera or an age then cannot stand in for a sex. With one source, balancing is left to the learner.
        """
        source = np.unique(self.source[images], return_inverse=True)[1]
        if not source.any():
            return np.ones(len(images))
        group = 2 * source + self.female[images]
        return np.asarray(np.bincount(source)[source] / (2 * np.bincount(group)[group]))

    @property
    def all_images(self) -> Indices:
        return np.arange(len(self.rows))

    @property
    def names_every_eye(self) -> bool:
        return all(row.eye for row in self.rows)

    @property
    def files(self) -> str:
        return ", ".join(map(str, dict.fromkeys(self.manifests)))

    @property
    def set_names(self) -> str:
        return ", ".join(manifest_names(self.manifests).values())

    def place(self, index: int) -> str:
        return f"{self.manifests[index]}, line {self.rows[index].line}"

    def of_manifest(self, manifest: Path) -> Indices:
        return np.flatnonzero([source == manifest for source in self.manifests])

    def subjects_by_sex(self, images: Indices) -> tuple[Indices, Indices]:
        """The women, then the men."""
        subject, female = self.subject[images], self.female[images]
        return np.unique(subject[female]), np.unique(subject[~female])

    def refuse_duplicates(self, digests: Sequence[str]) -> None:
        """One picture under two subjects would be in both training and validation."""
        first: dict[str, int] = {}
        for index, digest in enumerate(digests):
            earlier = first.setdefault(digest, index)
            row, other = self.rows[index], self.rows[earlier]
            if digest and row.subject != other.subject:
                raise IrisEdgeError(
                    f"{self.place(index)}: {row.path} (subject {row.subject!r}) is the same image as "
                    f"{other.path} (subject {other.subject!r}, line {other.line})"
                )

    def population(self, images: Indices, digests: Sequence[str]) -> Population:
        women, men = self.subjects_by_sex(images)
        by_manifest = (self.of_manifest(manifest) for manifest in dict.fromkeys(self.manifests))
        sets = tuple(_digest_of_all(digests[index] for index in indices) for indices in by_manifest)
        return Population(images=len(images), women=len(women), men=len(men), digests=sets)


def column_name(typed: str) -> str:
    """As a manifest's header is read."""
    return "_".join(typed.lower().replace("-", " ").split())


def manifest_names(manifests: Iterable[Path]) -> dict[Path, str]:
    """Short and distinct: the file's name, or its folder's if it is just `manifest.csv`."""
    names: dict[Path, str] = {}
    for path in dict.fromkeys(manifests):
        name = path.resolve().parent.name if path.stem.lower() == "manifest" else path.stem
        names[path] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return names


def _digest_of_all(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(set(digests))).encode()).hexdigest()[:16]
