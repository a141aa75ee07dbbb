"""Turns one parameter of a command into several flags, so that commands can share them."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

Command = Callable[..., None]


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """Annotations may name types that are not imported yet, so that `--help` need not load pydantic."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def with_flags(
    command: Command, name: str, flags: Iterable[inspect.Parameter], build: Callable[..., object]
) -> Command:
    """Typer sees `flags` in place of the parameter `name`, which gets what `build` makes of their values."""
    added = {flag.name: flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags}
    parameters = {key: one for key, one in parameters_of(command).items() if key != name}
    parameters |= added

    def wrapped(**arguments: Any) -> None:
        built = build(**{key: arguments.pop(key) for key in added})
        command(**arguments, **{name: built})

    wrapped.__name__, wrapped.__doc__ = command.__name__, command.__doc__
    wrapped.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    wrapped.__annotations__ = {key: parameter.annotation for key, parameter in parameters.items()}
    return wrapped


def with_setting_flags(command: Command) -> Command:
    """Gives a command a flag for each of its settings, so that the two cannot drift apart.

    A command asks by having a parameter such as `settings: BrokerSettings`, imported only for type checking.
    """
    parameter = parameters_of(command).get("settings")
    if parameter is None:
        return command

    import irisedge.settings
    from irisedge.settings.loading import flag_of, load_settings

    section = getattr(irisedge.settings, parameter.annotation.__forward_arg__)
    flags = [_option("config", Path, "--config", "FILE", "A TOML file of settings.")]
    for key, field in section.model_fields.items():
        flag = flag_of(key)
        if field.annotation is bool:
            flags.append(_option(key, bool, f"{flag}/--no-{flag[2:]}", None, field.description))
        elif key != "password":
            kind = list[str] if get_origin(field.annotation) is list else str
            default = f"  [default: {field.default}]" if isinstance(field.default, str | int | float) else ""
            flags.append(_option(key, kind, flag, "VALUE", field.description + default))

    def load(config: Path | None, **values: Any) -> object:
        given = {key: value for key, value in values.items() if value not in (None, [])}
        settings = load_settings(section, given, config)
        if section is irisedge.settings.KioskSettings:
            from irisedge.cli.deployed import as_deployed

            return as_deployed(settings, flagged=given)
        return settings

    return with_flags(command, "settings", flags, load)


def _option(name: str, kind: Any, flag: str, metavar: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(flag, metavar=metavar, help=text, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
