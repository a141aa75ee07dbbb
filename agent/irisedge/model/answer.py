"""What the model makes of one eye in one frame, and of all of them together."""

from dataclasses import dataclass
from typing import Any

from irisedge.answers import Reason, Sex
from irisedge.vision.geometry import Circle, Eye
from irisedge.vision.location import rounded
from irisedge.vision.quality import Quality


@dataclass(frozen=True, slots=True)
class Reading:
    """Either a reason to refuse this view of the eye, or the model's probability."""

    eye: Eye
    quality: Quality
    reason: Reason | None
    probability_female: float | None


@dataclass(frozen=True, slots=True)
class Prediction:
    """The circles and quality are the best view's. The probability is None if no view was scored."""

    sex: Sex
    probability_female: float | None
    reason: Reason | None
    iris: Circle | None = None
    pupil: Circle | None = None
    quality: Quality | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "sex": self.sex,
            "probability_female": self.probability_female,
            "reason": self.reason and self.reason.value,
            "iris": self.iris and rounded(self.iris, 2),
            "pupil": self.pupil and rounded(self.pupil, 2),
            "quality": rounded(self.quality, 3) if self.quality else {},
        }
