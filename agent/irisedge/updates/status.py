"""What a kiosk reports about its models and remote settings."""

from typing import Annotated, Literal, Self

from pydantic import Field

from irisedge.delivery.messages import Payload, Versioned
from irisedge.model.card import AnswerRates
from irisedge.updates.messages import Digest, Fault, Ignored, Name, SequenceNumber, SettingValues

PROTOCOL = 2
# A sequential probability ratio test. A model that answers none of the baseline's visits fails at the
# eighth. One that answers three in four fails with a probability of 3 ** -8, about 1 in 6,500.
SHORTFALL_TO_FAIL = 8

Step = Literal["waiting_for_model", "active", "downloading", "checking", "ready", "refused", "rolled_back"]
Count = Annotated[int, Field(ge=0, le=2**53)]
Milliseconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class VisitTotals(Payload):
    """Totals over the visits that a candidate and a baseline model both scored."""

    visits: Count = 0
    candidate_answered: Count = 0
    baseline_answered: Count = 0
    both_answered: Count = 0
    agreed: Count = Field(0, description="Of the visits that both answered.")
    candidate_scored: Count = Field(0, description="Visits in which a frame passed its gates.")
    baseline_scored: Count = 0
    candidate_ms: Milliseconds = Field(0, description="Its time for a frame, summed over those visits.")
    baseline_ms: Milliseconds = 0

    def __add__(self, other: VisitTotals) -> Self:
        sums = {
            name: round(getattr(self, name) + getattr(other, name), 3) for name in VisitTotals.model_fields
        }
        return self.model_copy(update=sums)

    @property
    def shortfall(self) -> int:
        """Positive if the candidate answers under half as many visits as the baseline."""
        return self.baseline_answered - 2 * self.candidate_answered


class Comparison(VisitTotals):
    """`VisitTotals` for one push of a candidate. In counts-only mode they advance only with `counts`."""

    candidate: Digest
    baseline: Digest | None
    push: SequenceNumber


class ShadowStatus(Payload):
    """The model that is scored beside the active one."""

    model: Digest
    name: str | None = None
    state: Step
    progress: float | None = Field(None, ge=0, le=1)
    fault: Fault | None = None
    pinned: bool = Field(False, description="It was pushed to this device, not to its group.")
    comparison: Comparison | None = Field(None, description="The active model is the baseline.")


class SettingsStatus(Payload):
    """The remote settings in force, and what became of any that are not."""

    state: Literal["active", "trying", "refused", "rolled_back"] = "active"
    values: SettingValues = Field({}, description="They override the kiosk's own configuration.")
    from_device: tuple[str, ...] = Field((), description="Those that were set for this device alone.")
    fault: Fault | None = None
    device_push: SequenceNumber = 0
    group_push: SequenceNumber = 0


class ModelStatus(Versioned):
    """The model that answers visits, and how far any update has come."""

    active: Digest | None = Field(description="SHA-256 of the model file in use.")
    name: str | None = None
    state: Step = Field(description="`ready` waits for a visit to end.")
    probation: bool = Field(False, description="Errors, crashes or too few answers would roll it back.")
    wanted: Digest | None = Field(None, description="The model that the desired state gives this kiosk.")
    progress: float | None = Field(None, ge=0, le=1, description="The share that has been downloaded.")
    fault: Fault | None = Field(None, description="Why a model was refused or left.")
    ignored: tuple[Ignored, ...] = Field((), description="Desired state that was not taken, and why.")
    group: Name
    pinned: bool = Field(False, description="The device's own model overrides its group's.")
    group_sequence: SequenceNumber = 0
    device_sequence: SequenceNumber = 0
    protocol: int = Field(1, description="From 2 on, it takes chunks in parts, shadow models and settings.")
    model_format: int = Field(1, description="The newest format of model card that the agent reads.")
    answer_rates: AnswerRates | None = Field(None, description="From the active model's card.")
    comparison: Comparison | None = Field(None, description="Probation's totals, against the model before.")
    shadow: ShadowStatus | None = None
    settings: SettingsStatus | None = None
