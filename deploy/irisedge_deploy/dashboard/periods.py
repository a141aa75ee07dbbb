"""Calendar periods in the viewer's time zone, and the hours, days or months that they divide into."""

import itertools
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

HOUR_S = 3600
MAX_DAYS_BY_HOUR = 2
MAX_DAYS_BY_DAY = 62
PRESETS = {"today": "Today", "week": "7 days", "month": "30 days", "year": "12 months"}


class Bin(NamedTuple):
    """One bar of the chart, between two Unix times."""

    label: str
    start: int
    end: int


@dataclass(frozen=True)
class Period:
    """Whole local days, the last included."""

    first: date
    last: date
    zone: ZoneInfo

    @property
    def start(self) -> int:
        return self._midnight(self.first)

    @property
    def end(self) -> int:
        return self._midnight(self.last + timedelta(1))

    @property
    def step(self) -> Literal["hour", "day", "month"]:
        days = (self.last - self.first).days + 1
        return "hour" if days <= MAX_DAYS_BY_HOUR else "day" if days <= MAX_DAYS_BY_DAY else "month"

    def bins(self) -> list[Bin]:
        """A day on which the clocks change has 23 or 25 hours."""
        if self.step == "hour":
            starts = [*range(self.start, self.end, HOUR_S)]
            label = "%H:%M" if self.first == self.last else "%a %H:%M"
        else:
            days = (self.first + timedelta(number) for number in range((self.last - self.first).days + 1))
            starts = [
                self._midnight(day) for day in days if self.step == "day" or day.day == 1 or day == self.first
            ]
            label = "%-d %b" if self.step == "day" else "%b %Y"
        return [
            Bin(datetime.fromtimestamp(start, self.zone).strftime(label), start, end)
            for start, end in itertools.pairwise([*starts, self.end])
        ]

    def _midnight(self, day: date) -> int:
        return int(datetime.combine(day, time(), self.zone).timestamp())


def preset_period(name: str, zone: ZoneInfo) -> Period:
    """One of `PRESETS`, ending today."""
    today = datetime.now(zone).date()
    year, month = divmod(12 * today.year + today.month - 12, 12)
    firsts = {"today": today, "week": today - timedelta(6), "month": today - timedelta(29)}
    return Period(firsts.get(name, date(year, month + 1, 1)), today, zone)
