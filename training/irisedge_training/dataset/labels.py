"""Each image's subject and sex. Everything that must not mix subjects goes through here."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.model.card import Population
from irisedge.sources.manifest import Row, read_manifest
from irisedge_training.arrays import Flags, Indices


@dataclass(frozen=True)
class Labels:
    """The rows of one or more manifests. An image is known by its index here."""

    rows: tuple[Row, ...]
    manifests: tuple[Path, ...]  # of each row

    @classmethod
    def read(cls, manifests: Sequence[Path], sexes: Mapping[str, str] | None = None) -> "Labels":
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

    @cached_property
    def female(self) -> Flags:
        return np.array([row.sex == "female" for row in self.rows])

    @cached_property
    def subject(self) -> Indices:
        return np.unique([row.subject for row in self.rows], return_inverse=True)[1]

    @property
    def all_images(self) -> Indices:
        return np.arange(len(self.rows))

    @property
    def names_every_eye(self) -> bool:
        return all(row.eye for row in self.rows)

    @property
    def source(self) -> str:
        return ", ".join(map(str, dict.fromkeys(self.manifests)))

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


def _digest_of_all(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(set(digests))).encode()).hexdigest()[:16]
