"""Settings from a TOML file, the environment and flags, with each fault traced to where it was written."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from irisedge.core.errors import IrisEdgeError, SettingsError, describe_invalid
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES, CONFIG_LINE_LENGTH
from irisedge.settings.agent import Settings
from irisedge.settings.section import ENV_PREFIX, EnvironmentSource, Section, normalize

CONFIG_VARIABLE = f"{ENV_PREFIX}CONFIG"


def load_settings[AnySection: Section](
    section: type[AnySection], flags: Mapping[str, Any], config: Path | None = None
) -> AnySection:
    """`section` takes the settings that it has, so one kiosk's file serves every command."""
    if config is None and os.environ.get(CONFIG_VARIABLE):
        config = Path(os.environ[CONFIG_VARIABLE])
    from_file = _read_toml(config) if config else {}
    _check_variable_names()
    from_environment = EnvironmentSource(section)()
    arguments = {key: value for key, value in from_file.items() if key not in from_environment} | dict(flags)
    try:
        return section(**{key: value for key, value in arguments.items() if key in section.model_fields})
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
    return f"{ENV_PREFIX}{key.upper()}"


def _check_variable_names() -> None:
    """pydantic-settings ignores a variable that it does not know."""
    known = [*map(variable_of, Settings.model_fields), CONFIG_VARIABLE]
    for variable in os.environ:
        if variable.upper().startswith(ENV_PREFIX) and variable.upper() not in known:
            raise SettingsError(f"{variable} is not a setting; {_suggest(variable.upper(), known)}")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_limited(path, CONFIG_BYTES).decode("utf-8-sig")
        if max(map(len, text.split("\n"))) > CONFIG_LINE_LENGTH:  # tomllib is quadratic in a key's dots
            raise IrisEdgeError(f"{path}: a line is over the limit of {CONFIG_LINE_LENGTH:,} characters")
        table = tomllib.loads(text)
    except IrisEdgeError as error:
        raise SettingsError(str(error)) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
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
        values[key] = normalize(key, value, path.parent)
    return values


def _suggest(name: str, valid: Iterable[str]) -> str:
    return f"did you mean {difflib.get_close_matches(name, list(valid), n=1, cutoff=0)[0]}?"
