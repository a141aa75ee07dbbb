"""All of the agent's settings."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from irisedge.settings.broker import BrokerSettings
from irisedge.settings.section import Name, Text
from irisedge.settings.source import SourceSettings


def _as_list(value: object) -> object:
    if isinstance(value, Path):
        return [value]
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "irisedge"


class KioskSettings(SourceSettings):
    """What decides how a kiosk sees, for the commands that look through its camera and need no broker."""

    model: Text | None = Field(None, description="A model file, or `starter`. A pushed model overrides it.")
    group: Name = Field("default", description="The group whose model updates this kiosk follows.")
    state_dir: Path = Field(
        default_factory=_default_state_dir, description="Holds the outbox, pushed models and the device id."
    )


class Settings(BrokerSettings, KioskSettings):
    """Everything that configures the agent, as docs/settings.md lists it.

    A field that is not given as an argument is read from its `IRISEDGE_*` variable.
    """

    device_id: Name | None = Field(None, description="This kiosk's name, else one made at the first start.")
    trusted_key: Annotated[list[Path], BeforeValidator(_as_list)] = Field(
        [], description="Public keys whose model updates are taken. With none, no update is."
    )
    model_latency_limit_ms: float = Field(
        250, gt=0, description="A pushed model whose graph takes more CPU time an eye is refused."
    )
    model_check_timeout_s: float = Field(
        30, gt=0, le=3600, description="A pushed model whose check takes longer is refused."
    )

    triggered: bool = Field(False, description="Read no frame until a `capture` request arrives.")
    counts_only: bool = Field(False, description="Send totals, and no single prediction.")
    counts_interval_s: float = Field(900, gt=0, le=86_400, description="Seconds between totals.")
    counts_minimum: int = Field(5, ge=2, description="Smaller counts are carried over to the next interval.")

    outbox_max_messages: int = Field(1_000_000, ge=1, description="Past this many, the oldest are dropped.")
    outbox_max_age_days: float = Field(30, gt=0, description="Older messages are dropped, by running time.")
    drain_s: float = Field(
        5, ge=0, le=3600, description="Seconds without a delivery before a finished run gives up."
    )
    health_interval_s: float = Field(30, gt=0, le=3600, description="Seconds between health messages.")
    metrics_port: int | None = Field(None, ge=1, le=65_535, description="Serve Prometheus metrics here.")
    metrics_host: str = Field("127.0.0.1", description="The address that metrics are served on.")

    @model_validator(mode="after")
    def _modes_agree(self) -> Self:
        if self.triggered and self.counts_only:
            raise ValueError("triggered answers single requests, which counts_only forbids; set only one")
        return self
