"""What the model makes of one eye in one frame, and of all of them together."""

from dataclasses import dataclass
from typing import Any

from irisedge.core.geometry import Circle
from irisedge.core.terms import Reason, Sex
from irisedge.model.location import rounded
from irisedge.vision.located import EyeView
from irisedge.vision.quality import Quality


@dataclass(frozen=True, slots=True)
class EyeScore:
    """Either a reason to refuse this view of the eye, or the model's probability."""

    view: EyeView
    reason: Reason | None
    probability_female: float | None = None


@dataclass(frozen=True, slots=True)
class FrameScore:
    """One model's scores for the open eyes of one frame."""

    eyes: list[EyeScore]
    closed: bool = False  # no eye is open, and a closed one is in view

    @property
    def is_scored(self) -> bool:
        return any(eye.probability_female is not None for eye in self.eyes)


@dataclass(frozen=True, slots=True)
class Prediction:
    """One answer. The circles and quality are the best view's. Only a scored view gives a probability."""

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
