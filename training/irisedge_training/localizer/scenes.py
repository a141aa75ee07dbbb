"""The pictures that examples are cut from."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from irisedge.core.geometry import Circle, Frame

SIZE = (160, 128)  # of a scene that is drawn or cut out
State = Literal["none", "closed", "open"]
STATES: tuple[State, ...] = ("none", "closed", "open")  # in the order of the refiner's outputs


@dataclass(frozen=True, slots=True)
class Scene:
    """A picture and its labels. An eye in it is upright. None is unknown, and nothing is learned from it."""

    image: Frame
    state: State | None
    iris: Circle | None = None
    pupil: Circle | None = None
    pupil_shows: bool | None = None
    parts: Frame | None = None  # three planes: the gap between the lids, and the iris and pupil in it
    roll_error: float | None = None  # how far from upright the eye may be: a standard deviation, in degrees
    artificial: bool | None = None  # it looks like an eye, and is a drawing or an object


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
