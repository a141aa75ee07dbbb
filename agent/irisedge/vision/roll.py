"""An eye's roll: degrees clockwise in the picture, from -180 to 180, where 0 is upright."""

import math

import numpy as np
from numpy.typing import NDArray

from irisedge.vision.networks import ROLLS

# A head may tilt by 30 degrees. The rest allows for the error of the measure, and for an eye's own slant.
MAX_ROLL = 35.0
PEAK_REACH = 2  # bins on each side of the likeliest
# Log-odds in favour of an upright head. To refuse an upright camera loses every visit, so it needs more.
UPRIGHT_PRIOR = np.where(np.abs(ROLLS) <= 50, 1.0, 0).astype(np.float32)


def upright_rotation(roll: float, rotate: int = 0, mirror: bool = False) -> int | None:
    """The source's `rotate` setting that would make this eye upright, or None if no other value would.

    `roll` was measured in a frame that the source had already turned by `rotate`, and then mirrored if
    `mirror`. A camera that is mounted near a diagonal gives None too.
    """
    unmirrored = -roll if mirror else roll
    residual = math.remainder(unmirrored, 90)
    turn = round(unmirrored - residual)
    return (rotate - turn) % 360 if turn and abs(residual) <= MAX_ROLL else None


def roll_from(logits: NDArray[np.float32]) -> float:
    """The roll that the refiner's bins show: the mean around the likeliest of them."""
    peak = int((logits + UPRIGHT_PRIOR).argmax())
    steps = range(-PEAK_REACH, PEAK_REACH + 1)
    nearby = [logits.item((peak + step) % len(ROLLS)) for step in steps]
    odds = [math.exp(logit - max(nearby)) for logit in nearby]
    offset = sum(step * share for step, share in zip(steps, odds, strict=True)) / sum(odds)
    return math.remainder(ROLLS.item(peak) + offset * 360 / len(ROLLS), 360)
