"""The geometry of the stacked bar chart, which the template draws."""

import math
from collections.abc import Sequence

MAX_LABELS = 8


def axis_top(tallest: int) -> int:
    """A round number at or above the tallest bar, whose half is whole."""
    unit: int = 10 ** max(0, len(str(tallest)) - 1)
    steps: Sequence[float] = (2, 4, 6, 8, 10) if unit == 1 else (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)
    return next(round(step * unit) for step in steps if step * unit >= tallest)


def labelled_bars(count: int) -> range:
    """A phone shows every other one of them."""
    return range(0, count, math.ceil(count / MAX_LABELS))


def compact_number(number: int) -> str:
    """Such as 1.5M, for an axis."""
    thousands = min(3, (len(str(number)) - 1) // 3)
    return f"{number / 1000**thousands:g}{('', 'k', 'M', 'G')[thousands]}"
