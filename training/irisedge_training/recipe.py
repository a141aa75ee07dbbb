"""A recipe is everything that decides a model, apart from the images and the seed."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from irisedge.vision.crop import Crop, Region
from irisedge_training.bsif.codes import Padding
from irisedge_training.bsif.filters import check_shape
from irisedge_training.bsif.pooling import CodeImage, Histograms, Pooling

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
NATURAL, SIMULATED, EYES = "natural", "simulated", "eyes"
MAX_TABLE_ENTRIES = 16_000_000
# Filters are learned from the eye at about the resolution of the unwrapped iris.
EYE_FOR_POLAR_FILTERS = 0.3


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class View(Part):
    """One region at one scale, through one filter bank. The defaults are Bobeldyk & Ross's best."""

    region: Region = "ocular"
    scale: float = Field(1.0, ge=0.05, le=4)
    filters: str = NATURAL  # or "simulated", "eyes", a .mat bank, or a folder of photographs
    size: int = 9
    bits: int = 10
    padding: Padding = ("wrap", "wrap")
    features: Literal["blocks", "soft-blocks", "histogram", "code-image"] = "blocks"
    block: int = Field(20, ge=2)
    weight: float = Field(1.0, ge=0.001, le=1000)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        check_shape(self.size, self.bits)
        rows, columns = self.crop.shape
        if self.size > min(rows, columns):
            raise ValueError(f"a {self.size}x{self.size} filter is larger than the {rows}x{columns} crop")
        pooling = self.pooling
        if isinstance(pooling, Histograms):
            entries = pooling.down.shape[1] * pooling.across.shape[1] << self.bits
            if entries > MAX_TABLE_ENTRIES:
                raise ValueError(
                    f"{entries:,} histogram bins is over the limit of {MAX_TABLE_ENTRIES:,}; "
                    "use larger blocks or fewer bits"
                )
        return self

    @property
    def crop(self) -> Crop:
        return Crop(region=self.region, scale=self.scale)

    @property
    def filter_crop(self) -> Crop:
        """Where `filters = "eyes"` takes its patches: a crop with no mask and no black square."""
        if self.crop.is_polar:
            return Crop(scale=max(min(EYE_FOR_POLAR_FILTERS * self.scale, 1), 0.05))
        return Crop(scale=self.scale) if self.region == "iris-excluded" else self.crop

    @property
    def pooling(self) -> Pooling:
        shape = self.crop.shape
        if self.features == "code-image":
            return CodeImage(shape, self.bits, self.weight)
        block = max(shape) if self.features == "histogram" else self.block
        return Histograms.of(shape, self.bits, block, self.features == "soft-blocks", self.weight)


class Augmentation(Part):
    """How far the copies of an image stray from it. The first copy is always the image itself."""

    copies: int = Field(1, ge=1, le=32)
    mirror: bool = True
    blur: float = Field(1.0, ge=0, le=2)  # 1 reaches from a blur of a crop's pixel to as much sharpening
    noise: float = Field(3.0, ge=0, le=50)  # the largest sigma, in grey levels
    gamma: float = Field(0.25, ge=0, le=1)  # the sigma of its logarithm
    shading: float = Field(
        0.2, ge=0, le=0.5
    )  # the sigma of the light's change from the iris to a crop's edge
    roll: float = Field(4.0, ge=0, le=30)  # the sigma of the head's tilt, in degrees
    localization: float = Field(0.05, ge=0, le=0.3)  # the sigma of the circle's error, in iris radii
    framing: float = Field(0.5, ge=0, le=1)  # the most that is cut from each side of the frame, in iris radii

    def mirrors(self, copy: int) -> bool:
        return self.mirror and copy % 2 == 1


class Recipe(Part):
    name: str = Field(min_length=1, max_length=100)
    views: tuple[View, ...] = Field(min_length=1, max_length=16)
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
