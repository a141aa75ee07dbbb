"""What a kiosk publishes and is asked. The AsyncAPI document is made from these types.

No field can hold an image, a feature or a measurement of an eye.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from irisedge.core.limits import REQUEST_ID_LENGTH
from irisedge.core.terms import CameraState, Reason, Sex, Spectrum

Time = Annotated[
    str, Field(description="By the kiosk's clock, in UTC.", json_schema_extra={"format": "date-time"})
]
RequestId = Annotated[str, Field(min_length=1, max_length=REQUEST_ID_LENGTH)]
Activity = Literal["running", "waiting_for_model", "waiting_for_request", "paused"]
Storage = Literal["ok", "full", "failing"]
AlertKind = Literal[
    "state_damaged",
    "lens_covered",
    "camera_turned",
    "unfamiliar_views",
    "mostly_undetermined",
    "answers_shifted",
    "no_visits",
    "images_not_deleted",
    "backlog",
]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Payload(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Versioned(Payload):
    version: Literal[1] = Field(1, alias="schema")


class Status(Payload):
    """Whether the agent runs. The broker sends `offline`, as the will, when it vanishes."""

    state: Literal["online", "stopped", "offline"]


class ModelIdentity(Payload):
    id: str = Field(description="SHA-256 of the model file.")
    name: str
    spectrum: Spectrum


class Recorded(Versioned):
    id: str = Field(description="A UUID that never changes, by which a subscriber drops repeats.")
    device: str
    boot: str = Field(description="A UUID for this run of the agent.")
    sequence: int = Field(description="Counts from 1 within a boot.")
    time: Time


class PredictionMessage(Recorded):
    """The answer for one visit."""

    sex: Sex
    probability_female: float | None = Field(ge=0, le=1, description="Null when the model did not run.")
    reason: Reason | None = Field(description="Why `sex` is undetermined.")
    frames: int = Field(description="How many frames the model's answer rests on.")
    request: str | None = Field(description="The id of the request or the capture that caused the visit.")
    model: ModelIdentity


class Counts(Recorded):
    """Totals since the last such message. What is too small to hide a person in is carried over."""

    interval_s: float
    female: int
    male: int
    undetermined: int


class OutboxHealth(Payload):
    depth: int = Field(description="Messages that the broker has not accepted.")
    parked: int = Field(description="Those of them that it refused, which are retried.")
    dropped: int = Field(description="Lost to the size and age limits or to damage, over all runs.")
    corruptions: int = Field(description="How often the outbox file was found damaged.")
    storage: Storage = Field(description="Unless `ok`, new messages wait in memory.")


class Alert(Payload):
    """A sign that the kiosk is wrong or needs a visit. It clears by itself when its cause has gone."""

    kind: AlertKind | str = Field(description="A later version may add kinds.")
    message: str
    advice: str = Field(description="What to do about it.")


class RecentVisits(Payload):
    """Figures over the last 50 visits with the active model."""

    visits: int
    answered_share: float | None
    refusals: dict[Reason, int] = Field(description="Undetermined visits, by reason.")
    probability_histogram: list[int] = Field(description="`probability_female` in five equal bins, from 0.")
    last_visit_age_s: float | None = Field(description="Not counting pauses, or time with the agent off.")


class Health(Versioned):
    """Sent at an interval, and at once when a state changes. Totals count from the agent's start."""

    time: Time
    uptime_s: float
    agent: str = Field(description="The agent's version.")
    group: str
    state: Activity
    camera: CameraState
    camera_fps: float
    processed_fps: float
    latency_ms: float | None = Field(description="Median time to examine a frame, in the last interval.")
    visits: int
    undetermined: int
    rejections: dict[Reason, int] = Field(description="Frames that a quality gate refused.")
    outbox: OutboxHealth
    scenery: int = Field(0, description="Eye-like things in view that never move, and are ignored.")
    recent: RecentVisits | None = Field(None, description="Null in counts-only mode.")
    alerts: list[Alert] = Field([], description="Empty when all is well.")


class Request(Payload):
    """`capture`, `pause`, `resume` or `restart`. It must not be retained."""

    id: RequestId
    timeout_s: float = Field(10, gt=0, le=300, description="For `capture`: counted from its arrival.")


class Response(Payload):
    """The outcome of a request. For `capture` it follows the prediction's recording."""

    id: RequestId | None = Field(description="Null when the request had no readable id.")
    ok: bool
    error: str | None = None
