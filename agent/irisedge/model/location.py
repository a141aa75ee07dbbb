"""`locate`: the circles and the quality of the eye in one image."""

from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Side
from irisedge.core.terms import Reason
from irisedge.model.gates import Gates, QualityLimits, absence
from irisedge.vision.located import LocatedFrame, locate_eyes
from irisedge.vision.quality import Quality

DEFAULT_LIMITS = QualityLimits()


@dataclass(frozen=True, slots=True)
class Location:
    """Where the eye is in one image, how good the view is, and why a model should not see it, if so."""

    reason: Reason | None
    iris: Circle | None = None
    pupil: Circle | None = None
    quality: Quality | None = None
    confidence: float | None = None
    side: Side | None = None
    other: Location | None = None  # the second eye of a two-eye frame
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
    return build_location(locate_eyes(image), Gates(limits))


def build_location(located: LocatedFrame, gates: Gates, first: int = 0) -> Location:
    """The location of the frame's eye number `first`, with any further eye as its `other`."""
    if not located.views:
        return Location(absence(located.detections.closed))
    view, eyes = located.views[first], tuple(located.detections.eyes[first:])
    eye, other = eyes[0], build_location(located, gates, first + 1) if eyes[1:] else None
    return Location(
        gates.refusal(view), eye.iris, eye.pupil, view.quality, eye.confidence, eye.side, other, eyes
    )
