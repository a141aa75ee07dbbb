"""From a guess to both circles and the lids, by the refiner."""

import math
from dataclasses import dataclass

import cv2

from irisedge.core.geometry import Circle, Eye, Frame, Opening, distance
from irisedge.vision import networks
from irisedge.vision.networks import PATCH, REACH
from irisedge.vision.sampling import square_around

MAX_PASSES = 5
SETTLED = 0.05  # a step this small, in iris radii, ends the passes
HOPELESS = 0.9  # as does this much belief that there is no eye, or that it is closed
MIN_RADIUS = 8.0
FLAT = 8  # grey levels; in a patch that spans fewer, any shape is noise or a codec's


@dataclass(frozen=True, slots=True)
class RefinerOutput:
    """The circles mean something only as far as the eye is `open`."""

    eye: Eye
    open: float
    closed: float

    @property
    def is_open(self) -> bool:
        # A real eye leaves almost no doubt, and a search weighs many things that are no eye.
        return self.open + self.closed > 0.99 and self.open > 0.9 and self.eye.confidence > 0.5

    @property
    def is_closed(self) -> bool:
        return self.open + self.closed > 0.9 and self.closed > 0.1

    @property
    def is_surely_closed(self) -> bool:
        """Where no eye was known to be, any dark line is a little like one that is closed."""
        return self.open + self.closed > 0.996 and self.closed > 0.1


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def read(frame: Frame, window: Circle) -> RefinerOutput:
    patch = square_around(frame, window, REACH, PATCH)
    circles, logits, opening = networks.run("refiner", networks.refiner_input(patch))
    iris, pupil = (
        Circle(window.x + x * window.r, window.y + y * window.r, r * window.r) for x, y, r in circles.tolist()
    )
    *states, pupil_shows, hit = logits.tolist()
    odds = [math.exp(logit - max(states)) for logit in states]
    darkest, brightest, *_ = cv2.minMaxLoc(patch)
    _, closed, is_open = (share / sum(odds) if brightest - darkest >= FLAT else 0.0 for share in odds)
    seen = pupil_shows > 0 and pupil.r > 0 and distance(iris, pupil) + pupil.r < iris.r
    eye = Eye(iris, pupil if seen else None, is_open * sigmoid(hit), opening=Opening(window, opening))
    return RefinerOutput(eye, is_open, closed)


def settle(frame: Frame, guess: Circle) -> RefinerOutput | None:
    """Read again from each answer until it stays put. None if it leaves the frame or is plainly no eye."""
    height, width = frame.shape
    for _ in range(MAX_PASSES):
        output = read(frame, guess)
        iris = output.eye.iris
        plausible = iris.r >= MIN_RADIUS and 0 <= iris.x < width and 0 <= iris.y < height
        if not plausible or output.open + output.closed < 1 - HOPELESS:
            return None
        if output.closed > HOPELESS or max(distance(iris, guess), abs(iris.r - guess.r)) < SETTLED * iris.r:
            break
        guess = iris
    return output
