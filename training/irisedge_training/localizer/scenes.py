"""The pictures that examples are cut from."""

from dataclasses import dataclass
from typing import Literal

from irisedge.core.geometry import Circle, Frame

SIZE = (160, 128)  # of a scene that is drawn or cut out
State = Literal["none", "closed", "open"]
STATES: tuple[State, ...] = ("none", "closed", "open")  # in the order of the refiner's outputs


@dataclass(frozen=True, slots=True)
class Scene:
    """None is a label that is unknown or in doubt. Nothing is learned from it."""

    image: Frame
    state: State | None
    iris: Circle | None = None
    pupil: Circle | None = None
    pupil_shows: bool | None = None
    parts: Frame | None = None  # three planes: the gap between the lids, and the iris and pupil in it
