"""Every row of the manifests, cropped and held in memory."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from irisedge.vision.crop import Crop
from irisedge_training.bsif.pooling import Indices
from irisedge_training.dataset.labels import Flags, Labels
from irisedge_training.dataset.observe import Observation, Request, observe
from irisedge_training.parallel import spread
from irisedge_training.recipe import Recipe

# Copies make up for a lack of images. They are cut back to keep about this many in all, but never below two.
ENOUGH_COPIES = 4096


@dataclass(frozen=True)
class Dataset:
    labels: Labels
    observations: tuple[Observation, ...]
    crops: dict[Crop, NDArray[np.uint8]]  # by image, copy, row and column; blank where there is no eye

    @cached_property
    def usable(self) -> Flags:
        return np.array([seen.view is not None for seen in self.observations])

    @property
    def copies(self) -> int:
        return int(next(iter(self.crops.values())).shape[1])

    @property
    def digests(self) -> list[str]:
        return [seen.digest for seen in self.observations]

    @property
    def errors(self) -> list[str]:
        return [seen.error for seen in self.observations if seen.error]

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(seen.reason.value for seen in self.observations if seen.reason).most_common())

    def usable_among(self, images: Indices) -> Indices:
        return images[self.usable[images]]


def request_for(recipe: Recipe, images: int, seed: int, baselines: bool) -> Request:
    copies = min(recipe.augmentation.copies, max(ENOUGH_COPIES // images, 2))
    augmentation = recipe.augmentation.model_copy(update={"copies": copies})
    return Request(recipe.crops, augmentation, recipe.circles == "located", seed, baselines)


def load(labels: Labels, request: Request) -> Dataset:
    count = (len(labels.rows), request.augmentation.copies)
    crops = {crop: np.zeros(count + crop.shape, np.uint8) for crop in request.crops}
    observations = []
    for index, (seen, copies) in enumerate(
        spread(partial(observe, request=request), labels.rows, "Cropping")
    ):
        observations.append(seen)
        for copy, pixels in enumerate(copies):
            for crop, one in zip(request.crops, pixels, strict=True):
                crops[crop][index, copy] = one
    dataset = Dataset(labels, tuple(observations), crops)
    labels.refuse_duplicates(dataset.digests)
    return dataset
