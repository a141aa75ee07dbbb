"""Every row of the manifests, cropped and held in memory."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from irisedge.vision.crop import Crop
from irisedge_training.arrays import Flags, Indices
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.observe import CropPlan, Observation, observe_row
from irisedge_training.parallel import parallel_map


@dataclass(frozen=True)
class Dataset:
    """Labels, and the crops of each image and of its augmented copies."""

    labels: Labels
    observations: tuple[Observation, ...]
    crops: dict[Crop, NDArray[np.uint8]]  # by image, copy, row and column; blank where there is no eye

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


def load(labels: Labels, plan: CropPlan) -> Dataset:
    count = (len(labels.rows), plan.augmentation.copies)
    crops = {crop: np.zeros(count + crop.shape, np.uint8) for crop in plan.crops}
    observations = []
    for index, (observation, copies) in enumerate(
        parallel_map(partial(observe_row, plan=plan), labels.rows, "Cropping")
    ):
        observations.append(observation)
        for copy, pixels in enumerate(copies):
            for crop, one in zip(plan.crops, pixels, strict=True):
                crops[crop][index, copy] = one
    dataset = Dataset(labels, tuple(observations), crops)
    labels.refuse_duplicates(dataset.digests)
    return dataset
