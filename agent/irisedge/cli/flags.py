"""Gives a command a flag for each of its settings, so that the two cannot drift apart.

A command asks by having a parameter such as `settings: "BrokerSettings"`. The annotation is a string so that
`irisedge --help` need not import pydantic.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

Command = Callable[..., None]


def with_setting_flags(command: Command) -> Command:
    parameters = dict(inspect.signature(command).parameters)
    if "settings" not in parameters:
        return command

    import irisedge.settings
    from irisedge.settings.loading import flag_of, load_settings

    section = getattr(irisedge.settings, parameters.pop("settings").annotation)
    keys = [key for key in section.model_fields if key != "password"]
    parameters["config"] = _option("config", Path, "--config", "FILE", "A TOML file of settings.")
    for key in keys:
        field, flag = section.model_fields[key], flag_of(key)
        if field.annotation is bool:
            parameters[key] = _option(key, bool, f"{flag}/--no-{flag[2:]}", None, field.description)
        else:
            kind = list[str] if get_origin(field.annotation) is list else str
            default = f"  [default: {field.default}]" if isinstance(field.default, str | int | float) else ""
            parameters[key] = _option(key, kind, flag, "VALUE", field.description + default)

    def with_settings(config: Path | None, **arguments: Any) -> None:
        given = {key: value for key in keys if (value := arguments.pop(key)) not in (None, [])}
        command(settings=load_settings(section, given, config), **arguments)

    with_settings.__name__, with_settings.__doc__ = command.__name__, command.__doc__
    with_settings.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    with_settings.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return with_settings


def _option(name: str, kind: Any, flag: str, metavar: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(flag, metavar=metavar, help=text, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
