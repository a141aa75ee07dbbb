"""What the dashboard takes from a `prediction` or `counts` message.

It reads only the fields that it needs, so the visits of a later kiosk with new reasons still count.
"""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from irisedge.core.limits import MESSAGE_BYTES
from irisedge.core.names import NAME
from irisedge.core.terms import Sex
from irisedge_deploy.dashboard.totals import DAY_S, Totals

EARLIEST = datetime(2020, 1, 1, tzinfo=UTC)  # a stamp before this is from a clock that was never set
CLOCK_TOLERANCE_S = 300
MAX_COUNT = 10_000_000
ONE_VISIT = {sex: Totals(**{sex: 1}) for sex in Totals._fields}

Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Identifier = Annotated[str, Field(min_length=1, max_length=128)]


class VisitRecord(NamedTuple):
    """Visits to add to the totals, unless `key` has been seen."""

    key: int
    device: str
    time: int  # Unix time
    model: str | None  # counts name none
    totals: Totals
    is_misdated: bool = False  # its own time was impossible, so `time` is that of its arrival


class _Stamped(BaseModel):
    model_config = ConfigDict(strict=True)

    version: Literal[1] = Field(1, alias="schema")
    id: Identifier
    time: AwareDatetime


class _ModelField(BaseModel):
    id: Identifier


class _PredictionFields(_Stamped):
    sex: Sex
    model: _ModelField


class _CountsFields(_Stamped):
    interval_s: float = Field(ge=0, allow_inf_nan=False)
    female: Count
    male: Count
    undetermined: Count


def parse_record(device: str, leaf: str, payload: bytes, now: float) -> VisitRecord | None:
    """None if it is malformed. `device` is from the topic, which the broker's ACL vouches for."""
    if len(payload) > MESSAGE_BYTES or not NAME.fullmatch(device):
        return None
    try:
        fields = (_PredictionFields if leaf == "prediction" else _CountsFields).model_validate_json(payload)
    except ValidationError:
        return None
    stamp = fields.time.timestamp()
    is_misdated = not EARLIEST.timestamp() + DAY_S <= stamp <= now + CLOCK_TOLERANCE_S
    time = now if is_misdated else min(stamp, now)
    key = int.from_bytes(
        hashlib.blake2b(f"{device}/{fields.id}".encode(), digest_size=8).digest(), signed=True
    )
    if isinstance(fields, _PredictionFields):
        return VisitRecord(key, device, int(time), fields.model.id, ONE_VISIT[fields.sex], is_misdated)
    assert isinstance(fields, _CountsFields)
    middle = time - min(fields.interval_s, DAY_S) / 2
    totals = Totals(fields.female, fields.male, fields.undetermined)
    return VisitRecord(key, device, int(middle), None, totals, is_misdated)
