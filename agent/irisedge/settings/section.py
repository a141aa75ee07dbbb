"""What all settings share. A field's description is also its flag's help and its row in the docs."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from irisedge.core.names import check_name
from irisedge.settings.source_kind import classify_source

ENV_PREFIX = "IRISEDGE_"
PATH_KEYS = {"password_file", "tls_ca", "tls_cert", "tls_key", "camera_ca", "state_dir", "trusted_key"}


def as_text(value: object) -> object:
    return str(value) if isinstance(value, Path | int) and not isinstance(value, bool) else value


Text = Annotated[str, BeforeValidator(as_text)]
Name = Annotated[Text, AfterValidator(check_name)]


def normalize(key: str, value: Any, folder: Path) -> Any:
    """Trim stray spaces from a typed value, and make a path relative to `folder`."""
    if isinstance(value, list):
        return [normalize(key, item, folder) for item in value]
    if not isinstance(value, str) or key == "password":
        return value
    text = value.strip()
    is_path = (
        key in PATH_KEYS
        or (key == "model" and text != "starter")
        or (key == "source" and classify_source(text) in ("folder", "file"))
    )
    # Path.expanduser raises on an unknown user.
    return str(folder / os.path.expanduser(text)) if text and is_path else text  # noqa: PTH111


class EnvironmentSource(EnvSettingsSource):
    """`IRISEDGE_*` variables as plain text, never as JSON."""

    def prepare_field_value(
        self, field_name: str, field: FieldInfo, value: Any, value_is_complex: bool
    ) -> Any:
        return normalize(field_name, value, Path())


class Section(BaseSettings):
    """A group of settings. Arguments come first, then `IRISEDGE_*` variables."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        case_sensitive=False,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, EnvironmentSource(settings_cls)
