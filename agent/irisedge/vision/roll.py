"""An eye's roll: degrees clockwise in the picture, from -180 to 180, where 0 is upright."""

import math

# A head may tilt by 30 degrees. The rest allows for the error of the measure, and for an eye's own slant.
MAX_ROLL = 35.0


def upright_rotation(roll: float, rotate: int = 0, mirror: bool = False) -> int | None:
    """The source's `rotate` setting that would make this eye upright, or None if no other value would.

    `roll` was measured in a frame that the source had already turned by `rotate`, and then mirrored if
    `mirror`. A camera that is mounted near a diagonal gives None too.
    """
    unmirrored = -roll if mirror else roll
    residual = math.remainder(unmirrored, 90)
    turn = round(unmirrored - residual)
    return (rotate - turn) % 360 if turn and abs(residual) <= MAX_ROLL else None
