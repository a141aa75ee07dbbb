"""How good a view of an eye is, after ISO/IEC 29794-6, and whether a model should be given it."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from irisedge.answers import Reason
from irisedge.vision.geometry import Eye, Frame
from irisedge.vision.sampling import square_around


@dataclass(frozen=True, slots=True)
class Quality:
    iris_radius: float
    sharpness: float
    usable_area: float
    masked: bool

    @property
    def score(self) -> float:
        return self.sharpness * self.usable_area


class QualityLimits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    min_iris_radius: float = 12.0


def measure(frame: Frame, eye: Eye) -> Quality:
    patch = square_around(frame, eye.iris, 1.25, 80).astype(float)
    return Quality(eye.iris.r, float(abs(patch[1:] - patch[:-1]).mean() / (patch.std() + 1)), 1.0, False)


def limits_from(qualities: Iterable[Quality]) -> QualityLimits:
    return QualityLimits(min_iris_radius=0.6 * min(quality.iris_radius for quality in qualities))


def refusal(quality: Quality, limits: QualityLimits) -> Reason | None:
    return Reason.IRIS_TOO_SMALL if quality.iris_radius < limits.min_iris_radius else None
