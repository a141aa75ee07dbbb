"""Every row of the manifests, cropped and held in memory."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from irisedge.vision.crop import Crop
from irisedge_training.arrays import Flags, Indices
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.observe import CropPlan, Observation, observe_row
from irisedge_training.parallel import parallel_map
from irisedge_training.storage import allocate, page_out


@dataclass(frozen=True)
class Dataset:
    """Labels, and the crops of each image and of its augmented copies."""

    labels: Labels
    observations: tuple[Observation, ...]
    crops: dict[Crop, NDArray[np.uint8]]  # by image, copy, row and column; blank where there is no eye

    @classmethod
    def of(
        cls, labels: Labels, observations: tuple[Observation, ...], crops: dict[Crop, NDArray[np.uint8]]
    ) -> Dataset:
        """The second eye of a frame becomes one more image, after those of the manifests' rows."""
        origins = [(_row_of(index, one), one.side) for index, one in enumerate(observations)]
        rows = tuple(replace(labels.rows[row], eye=labels.rows[row].eye or side) for row, side in origins)
        dataset = cls(
            replace(labels, rows=rows, manifests=tuple(labels.manifests[row] for row, _ in origins)),
            observations,
            crops,
        )
        dataset.labels.refuse_duplicates(dataset.digests)
        return dataset

    @cached_property
    def row(self) -> Indices:
        """The row of the manifests that each image comes from."""
        return np.array([_row_of(index, one) for index, one in enumerate(self.observations)])

    @cached_property
    def usable(self) -> Flags:
        return np.array([observation.view is not None for observation in self.observations])

    @property
    def copies(self) -> int:
        return int(next(iter(self.crops.values())).shape[1])

    @property
    def digests(self) -> list[str]:
        return [observation.digest for observation in self.observations]

    @property
    def errors(self) -> list[str]:
        return [observation.error for observation in self.observations if observation.error]

    @property
    def reasons(self) -> dict[str, int]:
        return dict(
            Counter(
                observation.reason.value for observation in self.observations if observation.reason
            ).most_common()
        )

    def usable_among(self, images: Indices) -> Indices:
        return images[self.usable[images]]


def _row_of(index: int, observation: Observation) -> int:
    return index if observation.second_eye_of is None else observation.second_eye_of


def load(labels: Labels, plan: CropPlan) -> Dataset:
    count = len(labels.rows)
    # There is room for a second eye in every frame. Pages that are never written take no memory.
    crops = {
        crop: allocate((2 * count, plan.augmentation.copies, *crop.shape), np.uint8) for crop in plan.crops
    }
    firsts: list[Observation] = []
    seconds: list[Observation] = []
    for row, eyes in enumerate(parallel_map(partial(observe_row, plan=plan), labels.rows, "Cropping")):
        for (_, copies), index in zip(eyes, (row, count + len(seconds)), strict=False):
            for copy, pixels in enumerate(copies):
                for crop, one in zip(plan.crops, pixels, strict=True):
                    crops[crop][index, copy] = one
        page_out(*crops.values())
        firsts.append(eyes[0][0])
        seconds += (replace(second, second_eye_of=row) for second, _ in eyes[1:])
    return Dataset.of(
        labels, (*firsts, *seconds), {crop: pixels[: count + len(seconds)] for crop, pixels in crops.items()}
    )
