"""How to reach the MQTT broker."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from irisedge.core.names import check_prefix
from irisedge.settings.broker_url import BrokerAddress, parse_broker_url
from irisedge.settings.section import Section, Text, as_text


class BrokerSettings(Section):
    """The broker's address, and this client's credentials there."""

    broker: str = Field(
        repr=False,
        description="mqtts://HOST[:PORT] or wss://HOST[:PORT][/PATH]; mqtt:// or ws:// without TLS.",
    )
    username: Text | None = Field(None, description="User name at the broker.")
    password: SecretStr | None = Field(None, description="Its password. Not a flag, since `ps` shows flags.")
    password_file: Path | None = Field(None, description="A file that holds the password.")
    tls_ca: Path | None = Field(
        None, description="Certificates to verify the broker with, else the system's."
    )
    tls_cert: Path | None = Field(None, description="This client's certificate.")
    tls_key: Path | None = Field(None, description="Its private key, unless the certificate's file holds it.")
    tls_alpn: Text | None = Field(
        None,
        pattern=r"^[!-~]{1,255}$",
        description="The ALPN protocol name, for a broker that shares port 443 with others.",
    )
    allow_plaintext: bool = Field(False, description="Allow mqtt:// or ws:// to a host other than loopback.")
    mqtt_version: Annotated[Literal["5", "3.1.1"], BeforeValidator(as_text)] = Field(
        "5", description="5 or 3.1.1. Under 3.1.1 a kiosk must be allowed to read what it writes."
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
        secure = "wss://" if address.websocket_path else "mqtts://"
        if not (address.tls or address.is_loopback or self.allow_plaintext):
            raise ValueError(f"broker: {address} is not encrypted; use {secure}, or set allow_plaintext")
        if not address.tls and (self.tls_ca or self.tls_cert or self.tls_alpn):
            raise ValueError(f"broker: tls_ca, tls_cert and tls_alpn need {secure}, not {address}")
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.password and self.password_file:
            raise ValueError("set password or password_file, not both")
        if (self.password or self.password_file) and not (self.username or address.username):
            raise ValueError("a password needs a username")
        return self
