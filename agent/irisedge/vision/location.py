"""`locate`: the circles and the quality of the eye in one image."""

from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import NDArray

from irisedge.answers import Reason
from irisedge.vision.finder import search
from irisedge.vision.geometry import Circle, Eye, Frame, Side
from irisedge.vision.grey import to_grey
from irisedge.vision.quality import Quality, QualityLimits, measure, refusal

DEFAULT_LIMITS = QualityLimits()


@dataclass(frozen=True, slots=True)
class Location:
    reason: Reason | None  # why a model should not be given this eye
    iris: Circle | None = None
    pupil: Circle | None = None
    quality: Quality | None = None
    confidence: float | None = None
    side: Side | None = None
    other: "Location | None" = None  # the second eye of a two-eye frame
    eyes: tuple[Eye, ...] = ()  # this eye and the other, as the later stages take them

    def to_json(self) -> dict[str, Any]:
        return {
            "reason": self.reason and self.reason.value,
            "iris": self.iris and rounded(self.iris, 2),
            "pupil": self.pupil and rounded(self.pupil, 2),
            "quality": rounded(self.quality, 3) if self.quality else {},
            "confidence": self.confidence and round(self.confidence, 3),
            "side": self.side,
            "other": self.other and self.other.to_json(),
        }


def rounded(value: Circle | Quality, digits: int) -> dict[str, Any]:
    return {name: round(x, digits) if isinstance(x, float) else x for name, x in asdict(value).items()}


def locate(image: NDArray[Any], limits: QualityLimits = DEFAULT_LIMITS) -> Location:
    """Find the eye in a grey, BGR or BGRA image of 8 or 16 bits, and judge it against `limits`."""
    frame = to_grey(image)
    sighting = search(frame)
    if not sighting.eyes:
        return Location(Reason.EYE_CLOSED if sighting.closed else Reason.NO_EYE)
    return judged(frame, tuple(sighting.eyes), limits)


def judged(frame: Frame, eyes: tuple[Eye, ...], limits: QualityLimits) -> Location:
    eye, quality = eyes[0], measure(frame, eyes[0])
    other = judged(frame, eyes[1:], limits) if eyes[1:] else None
    return Location(
        refusal(quality, limits), eye.iris, eye.pupil, quality, eye.confidence, eye.side, other, eyes
    )
