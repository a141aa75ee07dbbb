"""One entry of a recipe's `views`: which crop, filters and pooling give a set of features."""

from typing import Literal, Self

from pydantic import Field, model_validator

from irisedge.model.card import CardSection
from irisedge.vision.crop import Crop, Region
from irisedge_training.bsif.codes import Padding
from irisedge_training.bsif.filters import check_shape
from irisedge_training.bsif.pooling import CodeImage, Histograms, Pooling

NATURAL, SIMULATED, EYES = "natural", "simulated", "eyes"
MAX_TABLE_ENTRIES = 16_000_000
# Filters are learned from the eye at about the resolution of the unwrapped iris.
EYE_FOR_POLAR_FILTERS = 0.3


class FeatureSpec(CardSection):
    """One region at one scale, through one filter bank. The defaults are Bobeldyk & Ross's best."""

    region: Region = "ocular"
    scale: float = Field(1.0, ge=0.05, le=4)
    level: bool = False  # undo the tilt of the head
    needs: Region | None = None  # see `Crop`
    filters: str = NATURAL  # or "simulated", "eyes", a .mat bank, or a folder of photographs
    size: int = 9
    bits: int = 10
    padding: Padding = ("wrap", "wrap")
    threshold: float = Field(0.0, ge=0, le=10)  # see `codes.encode`
    features: Literal["blocks", "soft-blocks", "histogram", "code-image"] = "blocks"
    block: int = Field(20, ge=2)
    root: bool = False  # of each histogram bin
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
        return Crop(region=self.region, scale=self.scale, level=self.level, needs=self.needs)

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
        return Histograms.of(shape, self.bits, block, self.features == "soft-blocks", self.weight, self.root)
