"""A recipe is everything that decides a model, apart from the images and the seed."""

from typing import Literal

from pydantic import Field

from irisedge.model.card import CardSection
from irisedge.vision.crop import Crop
from irisedge_training.bsif.spec import EYES, FeatureSpec
from irisedge_training.dataset.augment import Augmentation
from irisedge_training.dataset.labels import Labels
from irisedge_training.dataset.observe import CropPlan

Classifier = Literal[
    "linear-svm",
    "per-eye-svm",
    "quadratic-svm",
    "rbf-svm",
    "random-forest",
    "adaboost",
    "logitboost",
    "gentleboost",
    "robustboost",
    "lpboost",
    "totalboost",
    "rusboost",
]
# Copies make up for a lack of images. They are cut back to keep about this many in all, but never below two.
MAX_AUGMENTED_ROWS = 4096


class Recipe(CardSection):
    """Features, classifier, augmentation and validation protocol."""

    name: str = Field(min_length=1, max_length=100)
    views: tuple[FeatureSpec, ...] = Field(min_length=1, max_length=16)
    classifier: Classifier = "linear-svm"
    augmentation: Augmentation = Augmentation()
    # "located" trains and validates on the circles that the kiosk will find, checked against the manifest's.
    circles: Literal["manifest", "located"] = "manifest"
    train_share: float = Field(0.6, ge=0.5, le=0.9)
    splits: int = Field(5, ge=1, le=50)

    @property
    def inputs(self) -> tuple[Crop, ...]:
        return tuple(dict.fromkeys(view.crop for view in self.views))

    @property
    def crops(self) -> tuple[Crop, ...]:
        """All that training needs: the inputs, and those that filters are learned from."""
        for_filters = (view.filter_crop for view in self.views if view.filters == EYES)
        return tuple(dict.fromkeys((*self.inputs, *for_filters)))


def crop_plan(recipe: Recipe, images: int, seed: int, baselines: bool) -> CropPlan:
    """The crops and copies that a recipe needs from this many images."""
    copies = min(recipe.augmentation.copies, max(MAX_AUGMENTED_ROWS // images, 2))
    augmentation = recipe.augmentation.model_copy(update={"copies": copies})
    return CropPlan(recipe.crops, augmentation, recipe.circles == "located", seed, baselines)


def describe_splits(recipe: Recipe, labels: Labels) -> str:
    share, plural = round(100 * recipe.train_share), "s" * (recipe.splits > 1)
    given = recipe.circles == "manifest" and any(row.iris for row in labels.rows)
    circles = "the manifest's circles" if given else "located circles"
    return f"{recipe.splits} subject-disjoint {share}/{100 - share} split{plural}, {circles}"
