"""Visit totals, and how a period is made up of the intervals that they are stored by."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

INTERVAL_S = 900  # midnight in every time zone falls between two intervals
DAY_S = 86_400
ALL_TIME_S = 2**40
SPANS_S = (INTERVAL_S, DAY_S, ALL_TIME_S)


class Level(IntEnum):
    """Whose totals a row holds. The numbers are stored."""

    FLEET = 0
    GROUP = 1
    KIOSK = 2


class Totals(NamedTuple):
    """Visits by their answer."""

    female: int = 0
    male: int = 0
    undetermined: int = 0

    @property
    def visits(self) -> int:
        return sum(self)


def add_up(parts: Iterable[Totals]) -> Totals:
    return Totals(*map(sum, zip(*parts, strict=True)))


def cover(start: int, end: int) -> dict[int, list[int]]:
    """The starts, by span, of the whole UTC days in a period and of the intervals at its two ends."""
    first_day, last_day = -(-start // DAY_S) * DAY_S, end // DAY_S * DAY_S
    if first_day >= last_day:
        return {INTERVAL_S: [*range(start, end, INTERVAL_S)]}
    return {
        INTERVAL_S: [*range(start, first_day, INTERVAL_S), *range(last_day, end, INTERVAL_S)],
        DAY_S: [*range(first_day, last_day, DAY_S)],
    }
