"""From a guess to both circles, the lids and the roll, by the refiner."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from irisedge.core.geometry import Circle, Eye, Frame, Opening, distance
from irisedge.vision import networks
from irisedge.vision.networks import OPENING, PATCH, REACH, ROLLS
from irisedge.vision.roll import roll_from
from irisedge.vision.sampling import square_around

MAX_PASSES = 4
MAX_FINAL_STEP = 0.05  # a pass is final if it moves the iris by less than this many radii
# Or by less than this, for a clear eye with an iris of this many pixels. A second pass would gain 1 or 2% of
# the radius, most of which the edges of so large an iris give anyway.
MAX_CLEAR_STEP, MIN_CLEAR_RADIUS = 0.33, 80
MAX_FINAL_ROLL = 12.0  # degrees; an eye that is turned further is read again from a level patch
MIN_EYE_BELIEF = 0.1  # with less belief in any eye, open or closed, another pass would not help
CLOSED_BELIEF = 0.9  # nor would it with this much belief in a closed one
MIN_RADIUS = 6.0
FILLING_RADIUS = 0.38  # of the frame's shorter side
MIN_GREY_SPAN = 8  # in a patch that spans fewer grey levels, any shape is noise or a codec's


@dataclass(frozen=True, slots=True)
class RefinerOutput:
    """An eye, with the beliefs that it is open and that it is closed. Its circles hold only if it is open."""

    eye: Eye
    open: float
    closed: float
    fills_frame: bool  # the iris reaches nearly across the frame, so little of the lids can show

    @property
    def is_open(self) -> bool:
        # A real eye leaves almost no doubt, and a search weighs many things that are no eye.
        is_sure = self.open + self.closed > 0.99 and self.open > 0.9
        # But without its lids it is a little like a lens, and few things are that large.
        is_close_up = (
            self.fills_frame and self.open > 0.7 and self.closed < 0.02 and self.eye.artificial < 0.5
        )
        return (is_sure or is_close_up) and self.eye.confidence > 0.3

    @property
    def is_clear(self) -> bool:
        """An open eye, with nothing in doubt."""
        eye = self.eye
        return self.open > 0.997 and eye.confidence > 0.9 and max(eye.artificial, eye.distorted) < 0.1

    @property
    def is_closed(self) -> bool:
        """Enough to call it a blink, where an eye was a moment ago."""
        return self.open + self.closed > 0.9 and self.closed > 0.1

    @property
    def is_surely_closed(self) -> bool:
        """Where no eye was known to be, any dark line is a little like one that is closed."""
        return self.open + self.closed > 0.99 and self.closed > 0.1


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def refine_once(frame: Frame, window: Circle, turn: float = 0.0) -> RefinerOutput:
    """One pass of the refiner, over the patch around `window` of an eye whose roll is about `turn`."""
    patch = square_around(frame, window, REACH, PATCH, turn)
    circles, logits, opening, appearance = networks.run("refiner", networks.refiner_input(patch))
    cos, sin = window.r * math.cos(math.radians(turn)), window.r * math.sin(math.radians(turn))
    iris, pupil = (
        Circle(window.x + x * cos - y * sin, window.y + x * sin + y * cos, r * window.r)
        for x, y, r in circles.tolist()
    )
    if turn:
        to_frame = cv2.getRotationMatrix2D(((OPENING - 1) / 2,) * 2, -turn, 1)
        opening = np.asarray(
            cv2.warpAffine(opening, to_frame, opening.shape, borderMode=cv2.BORDER_REPLICATE), np.float32
        )
    *states, pupil_shows, hit = logits.tolist()
    artificial, distorted, _stretch = appearance[len(ROLLS) :].tolist()
    odds = [math.exp(logit - max(states)) for logit in states]
    darkest, brightest, *_ = cv2.minMaxLoc(patch)
    _, closed, is_open = (
        share / sum(odds) if brightest - darkest >= MIN_GREY_SPAN else 0.0 for share in odds
    )
    seen = pupil_shows > 0 and pupil.r > 0 and distance(iris, pupil) + pupil.r < iris.r
    eye = Eye(
        iris,
        pupil if seen else None,
        confidence=is_open * sigmoid(hit),
        opening=Opening(window, opening),
        roll=math.remainder(turn + roll_from(appearance[: len(ROLLS)]), 360),
        artificial=sigmoid(artificial),
        distorted=sigmoid(distorted),
    )
    return RefinerOutput(eye, is_open, closed, iris.r > FILLING_RADIUS * min(frame.shape))


def refine(frame: Frame, guess: Circle) -> RefinerOutput | None:
    """Refine each answer again until it is final. None if it leaves the frame or is plainly no eye."""
    (height, width), turn = frame.shape, 0.0
    for number in range(MAX_PASSES):
        output = refine_once(frame, guess, turn)
        iris, roll = output.eye.iris, output.eye.roll
        plausible = iris.r >= MIN_RADIUS and 0 <= iris.x < width and 0 <= iris.y < height
        if not plausible or output.open + output.closed < MIN_EYE_BELIEF:
            return None
        if output.closed > CLOSED_BELIEF or (number and output.open < output.closed):
            break
        step = max(distance(iris, guess), abs(iris.r - guess.r)) / iris.r
        is_level = abs(math.remainder(roll - turn, 360)) < MAX_FINAL_ROLL
        is_easy = output.is_clear and iris.r >= MIN_CLEAR_RADIUS
        if is_level and step < (MAX_CLEAR_STEP if is_easy else MAX_FINAL_STEP):
            break
        guess, turn = iris, roll if output.open > output.closed and not is_level else turn
    return output
