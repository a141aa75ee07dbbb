"""What a request asks to see: the query string, checked."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator
from werkzeug.exceptions import BadRequest

from irisedge.core.errors import describe_invalid
from irisedge.settings.section import Name
from irisedge_deploy.dashboard.periods import Period, preset_period
from irisedge_deploy.dashboard.records import EARLIEST
from irisedge_deploy.dashboard.totals import Level

UTC_ZONE = ZoneInfo("UTC")
MAX_DAYS = 3660

Day = Annotated[date, Field(ge=EARLIEST.date(), le=date(2200, 1, 1))]


class PageSelection(BaseModel):
    """`first` and `last` replace those of the preset `period`."""

    period: Literal["today", "week", "month", "year"] | None = None
    first: Day | None = Field(None, alias="from")
    last: Day | None = Field(None, alias="to")
    tz: ZoneInfo = UTC_ZONE
    group: Name | None = None
    device: Name | None = None
    page: int = Field(1, ge=1)
    groups_page: int = Field(1, ge=1)

    @property
    def has_period(self) -> bool:
        return bool(self.period or self.first or self.last)

    @property
    def days(self) -> Period:
        preset = preset_period(self.period or "today", self.tz)
        last = self.last or preset.last
        return Period(self.first or min(preset.first, last), last, self.tz)

    @property
    def scope(self) -> tuple[Level, str]:
        if self.device:
            return Level.KIOSK, self.device
        return (Level.GROUP, self.group) if self.group else (Level.FLEET, "")

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if not 0 <= (self.days.last - self.days.first).days < MAX_DAYS:
            raise ValueError("`from` must not be after `to`, nor more than ten years before it")
        return self


def parse_selection(query: Mapping[str, str], zone: ZoneInfo = UTC_ZONE) -> PageSelection:
    """An empty field of the form counts as absent."""
    given = {key: value.strip() for key, value in query.items() if value.strip()}
    try:
        return PageSelection.model_validate({"tz": zone, **given})
    except ValidationError as error:
        raise BadRequest(describe_invalid(error)) from None
    except OSError:  # zoneinfo takes the name for a file's
        raise BadRequest("tz: invalid timezone") from None


def browser_zone(name: str | None) -> ZoneInfo:
    """UTC for a zone that this host does not know. The page says which zone it is in."""
    try:
        return TypeAdapter(ZoneInfo).validate_python(name)
    except ValidationError, OSError:
        return UTC_ZONE
