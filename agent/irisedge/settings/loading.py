"""Settings from a TOML file, the environment and flags, with each fault traced to where it was written."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from irisedge.errors import IrisEdgeError, SettingsError, describe_invalid
from irisedge.files import read_limited
from irisedge.limits import CONFIG_BYTES
from irisedge.settings.fields import Settings

PREFIX = "IRISEDGE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
PATH_KEYS = {"password_file", "tls_ca", "tls_cert", "tls_key", "state_dir", "trusted_key", "source", "model"}
NOT_PATHS = {("source", "simulator"), ("model", "starter")}

Section = TypeVar("Section", bound=BaseModel)


def load_settings(section: type[Section], flags: Mapping[str, Any], config: Path | None = None) -> Section:
    """`section` takes the settings that it has, so one kiosk's file serves every command."""
    if config is None and os.environ.get(CONFIG_VARIABLE):
        config = Path(os.environ[CONFIG_VARIABLE])
    from_file = _read_toml(config) if config else {}
    from_environment = _read_environment()
    values = {**from_file, **from_environment, **flags}
    try:
        return section.model_validate({key: values[key] for key in section.model_fields if key in values})
    except ValidationError as error:
        origins = dict.fromkeys(from_file, f"{config}: ")
        origins |= {key: f"{variable_of(key)}: " for key in from_environment}
        origins |= {key: f"{flag_of(key)}: " for key in flags}
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "missing":
            raise missing_setting(key) from None
        origin = origins.get(key, f"{config}: " if config else "")
        raise SettingsError(f"{origin}{describe_invalid(error)}") from None


def missing_setting(key: str) -> SettingsError:
    return SettingsError(f"no {key} is set: give {flag_of(key)}, {variable_of(key)}, or `{key}` in --config")


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def variable_of(key: str) -> str:
    return f"{PREFIX}{key.upper()}"


def _read_environment() -> dict[str, Any]:
    keys = {variable_of(key): key for key in Settings.model_fields}
    values = {}
    for variable, text in os.environ.items():
        name = variable.upper()
        if not name.startswith(PREFIX) or variable == CONFIG_VARIABLE:
            continue
        if name not in keys:
            raise SettingsError(f"{variable} is not a setting; {_suggest(name, [*keys, CONFIG_VARIABLE])}")
        if text:
            values[keys[name]] = _tidy(keys[name], text, Path())
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_limited(path, CONFIG_BYTES).decode("utf-8-sig"))
    except IrisEdgeError as error:
        raise SettingsError(str(error)) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path}: not valid TOML: {error}") from None

    values = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if isinstance(value, dict):
            raise SettingsError(f"{path}: settings have no sections; remove the line [{written}]")
        if key not in Settings.model_fields:
            raise SettingsError(f"{path}: {written} is not a setting; {_suggest(key, Settings.model_fields)}")
        if key in values:
            raise SettingsError(f"{path}: {key} is set twice")
        values[key] = _tidy(key, value, path.parent)
    return values


def _tidy(key: str, value: Any, folder: Path) -> Any:
    """Trims stray spaces, and makes a path relative to the file that gave it."""
    if isinstance(value, list):
        return [_tidy(key, item, folder) for item in value]
    if not isinstance(value, str) or key == "password":
        return value
    text = value.strip()
    is_camera = key == "source" and ("://" in text or text.isdecimal())
    if key not in PATH_KEYS or (key, text) in NOT_PATHS or is_camera or not text:
        return text
    return str(folder / os.path.expanduser(text))  # noqa: PTH111  Path's raises on an unknown user.


def _suggest(name: str, valid: Iterable[str]) -> str:
    return f"did you mean {difflib.get_close_matches(name, list(valid), n=1, cutoff=0)[0]}?"
