"""Every reason to refuse a view of an eye. The limits stop bad frames, and are far from ordinary ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from irisedge.core.terms import Reason
from irisedge.vision.crop import MAX_PADDING, Crop, needed_reach, padded_share
from irisedge.vision.located import EyeView
from irisedge.vision.quality import RADIUS, Quality
from irisedge.vision.roll import MAX_ROLL

# These follow the localizer and not a training set, so no card holds them.
MAX_ARTIFICIAL, MAX_DISTORTED = 0.5, 0.5
MAX_GLARE = 0.1  # more can move the circles; a lamp's own glints cover under half of this


class QualityLimits(BaseModel):
    """The range of each quality measure that a model accepts. The defaults are for `locate`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_iris_radius: float = 10.0
    max_iris_radius: float = 2000.0
    min_sharpness: float = 0.28
    sharp_from_radius: float = 1.0  # a smaller iris cannot look as sharp, so its limit falls in proportion
    min_usable_area: float = 0.25
    min_openness: float = 0.5
    min_grey_range: float = 12.0
    min_contrast: float = 0.04
    min_dilation: float = 0.1
    max_dilation: float = 0.82
    min_margin: float = -0.5


def limits_from(qualities: Iterable[Quality]) -> QualityLimits:
    """Limits that leave wide room around a training set, and that a few strays in it do not move.

    Size and sharpness follow the set, since they decide which textures a model has seen. A large iris
    is only scaled down, so that limit is loose. The others mark a bad frame on any camera, and are eased
    only for a set that is itself near them.
    """
    qualities, usual = list(qualities), QualityLimits()

    def low(name: str) -> float:
        return float(np.quantile([getattr(quality, name) for quality in qualities], 0.02))

    if not qualities:
        return usual
    at_full_size = [quality.sharpness / min(quality.iris_radius / RADIUS, 1) for quality in qualities]
    sharpness = min(np.quantile(at_full_size, 0.02), np.median([quality.sharpness for quality in qualities]))
    return QualityLimits(
        min_iris_radius=round(0.55 * low("iris_radius"), 1),
        max_iris_radius=round(max(usual.max_iris_radius, 2 * max(q.iris_radius for q in qualities)), 1),
        min_sharpness=round(0.65 * float(sharpness), 3),
        sharp_from_radius=RADIUS,
        min_usable_area=round(min(usual.min_usable_area, 0.8 * low("usable_area")), 3),
        min_grey_range=round(min(usual.min_grey_range, 0.8 * low("grey_range")), 1),
    )


class GateCheck(NamedTuple):
    """One measure of a view, with the range that it must lie in."""

    reason: Reason  # given if it does not
    measure: str
    value: float
    low: float = -inf
    high: float = inf

    @property
    def passes(self) -> bool:
        return self.low <= self.value <= self.high


@dataclass(frozen=True)
class Gates:
    """What one model asks of a view. The defaults are for tools that have no model."""

    limits: QualityLimits = field(default_factory=QualityLimits)
    takes_masked: bool = True
    crops: tuple[Crop, ...] = ()

    def refusal(self, view: EyeView) -> Reason | None:
        """The reason of the first check that fails."""
        return next((check.reason for check in self.checks(view) if not check.passes), None)

    def checks(self, view: EyeView) -> Iterator[GateCheck]:
        """Every gate, in order. A fault that upsets the later measures comes before them."""
        quality, limits = view.quality, self.limits
        if not self.takes_masked:
            yield GateCheck(Reason.MASKED_IMAGE, "masked", quality.masked, high=0)
        smallest, largest = limits.min_iris_radius, limits.max_iris_radius
        size = Reason.IRIS_TOO_SMALL if quality.iris_radius < smallest else Reason.IRIS_TOO_LARGE
        yield GateCheck(size, "iris_radius", quality.iris_radius, smallest, largest)
        yield GateCheck(Reason.OUT_OF_FRAME, "margin", quality.margin, limits.min_margin)
        yield GateCheck(Reason.OCCLUDED, "glare", quality.glare, high=MAX_GLARE)
        if not quality.masked:  # painted lids are a drawing, around a real iris
            yield GateCheck(Reason.UNFAMILIAR, "artificial", quality.artificial, high=MAX_ARTIFICIAL)
        yield GateCheck(Reason.ROTATED, "roll", quality.roll, -MAX_ROLL, MAX_ROLL)
        yield GateCheck(Reason.OCCLUDED, "usable_area", quality.usable_area, limits.min_usable_area)
        yield GateCheck(Reason.OCCLUDED, "openness", quality.openness, limits.min_openness)
        # Infrared can hide the iris's outer edge. But with nothing around it either, a pupil is a dot.
        contrast = max(quality.sclera_contrast, min(quality.pupil_contrast or 0, quality.surround_contrast))
        yield GateCheck(Reason.LOW_CONTRAST, "contrast", contrast, limits.min_contrast)
        yield GateCheck(Reason.LOW_CONTRAST, "grey_range", quality.grey_range, limits.min_grey_range)
        attainable = min(quality.iris_radius / max(limits.sharp_from_radius, 1), 1)
        yield GateCheck(Reason.BLURRED, "sharpness", quality.sharpness, limits.min_sharpness * attainable)
        yield GateCheck(Reason.UNFAMILIAR, "distorted", quality.distorted, high=MAX_DISTORTED)
        if quality.dilation:
            yield GateCheck(
                Reason.ABNORMAL_PUPIL, "dilation", quality.dilation, limits.min_dilation, limits.max_dilation
            )
        if self.crops:
            outside = padded_share(view.frame_shape, view.iris, needed_reach(self.crops))
            yield GateCheck(Reason.OUT_OF_FRAME, "crop_outside", outside, high=MAX_PADDING)


def absence(closed: bool) -> Reason:
    """Why there is no view to judge, given whether a closed eye was seen."""
    return Reason.EYE_CLOSED if closed else Reason.NO_EYE
