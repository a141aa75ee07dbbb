"""A recipe is everything that decides a model, apart from the images and the seed."""

from typing import Literal

from pydantic import Field

from irisedge.model.card import CardSection
from irisedge.vision.crop import REACH, Crop
from irisedge_training.bsif.spec import EYES, FeatureSpec
from irisedge_training.dataset.augment import Augmentation
from irisedge_training.dataset.field_of_view import WIDEST_FIRST, widest_region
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
# Copies make up for a lack of images. Large sets get fewer, to keep about this many rows in all.
MAX_AUGMENTED_ROWS = 16_384
MIN_COPIES = 4


class Recipe(CardSection):
    """Features, classifier, augmentation and validation protocol."""

    name: str = Field(min_length=1, max_length=100)
    views: tuple[FeatureSpec, ...] = Field(min_length=1, max_length=16)
    classifier: Classifier = "linear-svm"
    augmentation: Augmentation = Augmentation()
    # "located" trains and validates on the circles that the kiosk will find, checked against the manifest's.
    circles: Literal["manifest", "located"] = "manifest"
    # Lower the confidence for a view unlike the training images, and refuse one that is no upright eye.
    familiarity: bool = False
    # Narrow the region if the images do not show it. A published recipe keeps its own.
    fit_region: bool = False
    train_share: float = Field(0.6, ge=0.5, le=0.9)
    splits: int = Field(5, ge=1, le=50)

    @property
    def inputs(self) -> tuple[Crop, ...]:
        return tuple(dict.fromkeys(view.crop for view in self.views))

    @property
    def familiarity_view(self) -> int | None:
        """The smallest view with blocks of an upright crop, whose histograms those checks read."""
        suited = [
            index
            for index, view in enumerate(self.views)
            if self.familiarity and view.features.endswith("blocks") and not view.crop.is_polar
        ]
        return min(suited, key=lambda index: self.views[index].crop.shape, default=None)

    @property
    def crops(self) -> tuple[Crop, ...]:
        """All that training needs: the inputs, and those that filters are learned from."""
        for_filters = (view.filter_crop for view in self.views if view.filters == EYES)
        return tuple(dict.fromkeys((*self.inputs, *for_filters)))


def crop_plan(recipe: Recipe, images: int, seed: int, baselines: bool) -> CropPlan:
    """The crops and copies that a recipe needs from this many images."""
    copies = min(recipe.augmentation.copies, max(MAX_AUGMENTED_ROWS // images, MIN_COPIES))
    augmentation = recipe.augmentation.model_copy(update={"copies": copies})
    return CropPlan(recipe.crops, augmentation, recipe.circles == "located", seed, baselines)


def describe_splits(recipe: Recipe, labels: Labels) -> str:
    share, plural = round(100 * recipe.train_share), "s" * (recipe.splits > 1)
    given = recipe.circles == "manifest" and any(row.iris for row in labels.rows)
    circles = "the manifest's circles" if given else "located circles"
    return f"{recipe.splits} subject-disjoint {share}/{100 - share} split{plural}, {circles}"


def fitted_to(recipe: Recipe, labels: Labels) -> Recipe:
    """The recipe, with any region that these images do not show narrowed to the widest that they do."""
    if not recipe.fit_region or (region := widest_region(labels.rows)) == WIDEST_FIRST[0]:
        return recipe
    views = (
        view.model_copy(update={"region": region}) if REACH[view.region] > REACH[region] else view
        for view in recipe.views
    )
    return recipe.model_copy(update={"views": tuple(views)})
