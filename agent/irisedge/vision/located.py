"""A frame with its eyes: what tracking hands to scoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from irisedge.core.geometry import Circle, Eye, Frame
from irisedge.core.grey import to_grey
from irisedge.vision.finder import Detections, search
from irisedge.vision.quality import Quality, measure


@dataclass(frozen=True, slots=True)
class EyeView:
    """One eye in one frame, with all that decides whether a model may see it. It holds no pixel."""

    iris: Circle
    pupil: Circle | None
    quality: Quality
    frame_shape: tuple[int, ...]

    @classmethod
    def of(cls, frame: Frame, eye: Eye) -> Self:
        return cls(eye.iris, eye.pupil, measure(frame, eye), frame.shape)


@dataclass(frozen=True, eq=False)
class LocatedFrame:
    """A frame and the eyes that were found in it."""

    frame: Frame
    detections: Detections

    @cached_property
    def views(self) -> list[EyeView]:
        """Measured on first use, and once however many models score them."""
        return [EyeView.of(self.frame, eye) for eye in self.detections.eyes]


def locate_eyes(image: NDArray[Any]) -> LocatedFrame:
    """Search a whole image, which is grey, BGR or BGRA, of 8 or 16 bits."""
    frame = to_grey(image)
    return LocatedFrame(frame, search(frame))
