"""What can be set. A field's description is also its flag's help and its row in docs/settings.md."""

import os
import re
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from irisedge.mqtt.topics import check_name, check_prefix
from irisedge.settings.broker_url import BrokerAddress, parse_broker_url

PixelFormat = Literal["auto", "GREY", "YUYV", "MJPEG", "Y10", "Y16"]


class Rotation(IntEnum):
    NONE = 0
    QUARTER = 90
    HALF = 180
    THREE_QUARTERS = 270


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, Path | int) and not isinstance(value, bool) else value


def _as_list(value: object) -> object:
    if isinstance(value, Path):
        return [value]
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _pixel_format(value: object) -> object:
    return value.upper().replace("AUTO", "auto").replace("MJPG", "MJPEG") if isinstance(value, str) else value


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "irisedge"


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, AfterValidator(check_name)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False, defer_build=True
    )


class BrokerSettings(_Section):
    broker: str = Field(
        repr=False, description="The MQTT broker: mqtts://HOST[:PORT], or mqtt:// without TLS."
    )
    username: Text | None = Field(None, description="User name at the broker.")
    password: SecretStr | None = Field(None, description="Its password. Not a flag, since `ps` shows flags.")
    password_file: Path | None = Field(None, description="A file that holds the password.")
    tls_ca: Path | None = Field(
        None, description="Certificates to verify the broker with, else the system's."
    )
    tls_cert: Path | None = Field(None, description="This client's certificate.")
    tls_key: Path | None = Field(None, description="Its private key, unless the certificate's file holds it.")
    allow_plaintext: bool = Field(False, description="Allow mqtt:// to a host other than loopback.")
    mqtt_version: Annotated[Literal["5", "3.1.1"], BeforeValidator(_as_text)] = Field(
        "5", description="5 or 3.1.1. Only 5 reports a denied publish."
    )
    prefix: Annotated[Text, AfterValidator(check_prefix)] = Field(
        "irisedge", description="What every topic starts with."
    )
    keepalive_s: int = Field(30, ge=1, le=600, description="Seconds of silence before the broker is pinged.")

    @property
    def address(self) -> BrokerAddress:
        return parse_broker_url(self.broker)

    @field_validator("broker")
    @classmethod
    def _is_url(cls, url: str) -> str:
        parse_broker_url(url)
        return url

    @model_validator(mode="after")
    def _is_secure(self) -> Self:
        address = self.address
        if not (address.tls or address.is_loopback or self.allow_plaintext):
            raise ValueError(f"broker: {address} is not encrypted; use mqtts://, or set allow_plaintext")
        if not address.tls and (self.tls_ca or self.tls_cert):
            raise ValueError(f"broker: tls_ca and tls_cert need mqtts://, not {address}")
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.password and self.password_file:
            raise ValueError("set password or password_file, not both")
        if (self.password or self.password_file) and not (self.username or address.username):
            raise ValueError("a password needs a username")
        return self


class SourceSettings(_Section):
    source: Text | None = Field(
        None,
        repr=False,
        description="A V4L2 device, an RTSP or HTTP stream, a video, an image, a folder, or `simulator`.",
    )
    width: int | None = Field(None, ge=16, le=10_000, description="Frame width to ask a V4L2 camera for.")
    height: int | None = Field(None, ge=16, le=10_000, description="Frame height to ask a V4L2 camera for.")
    pixel_format: Annotated[PixelFormat, BeforeValidator(_pixel_format)] = Field(
        "auto",
        description="GREY, YUYV, MJPEG, Y10 or Y16; `auto` takes the first of these that the camera has.",
    )
    rotate: Rotation = Field(Rotation.NONE, description="Degrees clockwise: 0, 90, 180 or 270.")
    mirror: bool = Field(False, description="Flip left and right, after rotating.")
    stall_s: float = Field(
        5, gt=0, le=600, description="Seconds without a new picture before a camera is reopened."
    )

    watch: bool = Field(False, description="Keep following a folder, and take each file once.")
    pair_pattern: re.Pattern[str] | None = Field(
        None, description="Regular expression for file names, with the groups `capture`, `eye` or `request`."
    )
    pair_wait_s: float = Field(3, ge=0, le=600, description="Seconds to wait for a capture's other eye.")
    delete_after: bool = Field(False, description="Delete a folder's file once its prediction is recorded.")

    @field_validator("pair_pattern")
    @classmethod
    def _has_known_groups(cls, pattern: re.Pattern[str] | None) -> re.Pattern[str] | None:
        groups = set(pattern.groupindex) if pattern else {"capture"}
        if not groups & {"capture", "request"} or groups - {"capture", "eye", "request"}:
            raise ValueError("needs a group (?P<capture>...) or (?P<request>...), and may have (?P<eye>...)")
        return pattern

    @model_validator(mode="after")
    def _has_whole_size(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("set both width and height, or neither")
        return self


class Settings(BrokerSettings, SourceSettings):
    model: Text | None = Field(None, description="A model file, or `starter`. A pushed model overrides it.")
    device_id: Name | None = Field(None, description="This kiosk's name, else one made at the first start.")
    group: Name = Field("default", description="The group whose model updates this kiosk follows.")
    state_dir: Path = Field(
        default_factory=_default_state_dir, description="Holds the outbox, pushed models and the device id."
    )
    trusted_key: Annotated[list[Path], BeforeValidator(_as_list)] = Field(
        [], description="Public keys whose model updates are taken. With none, no update is."
    )
    model_latency_limit_ms: float = Field(
        250, gt=0, description="A pushed model whose graph takes more CPU time an eye is refused."
    )
    model_check_timeout_s: float = Field(
        30, gt=0, le=3600, description="A pushed model whose check takes longer is refused."
    )

    leave_s: float = Field(0.45, gt=0, le=60, description="Seconds without an eye that end a visit.")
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
