"""Writes the parts of the manual that are made from the code."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import typer

import irisedge
from irisedge.cli.main import build_app
from irisedge.service.asyncapi import document
from irisedge.settings import Settings

DOCS = Path(__file__).parent
TABLE = re.compile(r"^\| Key \| Default \| Meaning \|\n(?:\|.*\n)*", re.MULTILINE)
PUBLIC_METHODS = {"Predictor": ("load", "predict", "predict_together")}
DEFAULTS_IN_WORDS = {"broker": "required", "state_dir": "`~/.local/state/irisedge`"}


def settings_table() -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in Settings.model_fields.items():
        default = DEFAULTS_IN_WORDS.get(key) or (
            "" if field.default in (None, []) else f"`{json.dumps(field.default)}`"
        )
        rows.append(f"| `{key}` | {default} | {field.description} |")
    return "\n".join(rows) + "\n"


def api_page() -> str:
    """Each public name with its docstring."""
    parts = ["# Python API", "Import these from `irisedge`. Every other name may change without notice."]
    for name in irisedge.__all__:
        value = getattr(irisedge, name)
        is_plain = inspect.isfunction(value) or name == "Capture"
        parts += [f"## `{name}{parameters(value) if is_plain else ''}`", inspect.getdoc(value)]
        if dataclasses.is_dataclass(value):
            parts.append(f"Fields: {', '.join(f'`{field.name}`' for field in dataclasses.fields(value))}.")
        for method in PUBLIC_METHODS.get(name, ()):
            function = getattr(value, method)
            parts.append(f"`{name}.{method}{parameters(function)}`: {inspect.getdoc(function)}")
    return "\n\n".join(parts) + "\n"


def parameters(function) -> str:
    listed = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    return f"({', '.join(one.name + ('' if one.default is one.empty else '=...') for one in listed)})"


def commands_page() -> str:
    rows = ["# Commands", "", "`irisedge COMMAND --help` lists a command's flags.", ""]
    rows += ["| Command | Does |", "|---|---|"]
    for name in typer.main.get_command(build_app()).commands:
        command = typer.main.get_command(build_app(name)).commands[name]
        members = {f"{name} {sub}": member for sub, member in getattr(command, "commands", {}).items()}
        for label, member in (members or {name: command}).items():
            rows.append(f"| `{label}` | {' '.join(member.help.split(chr(10) * 2)[0].split())} |")
    return "\n".join(rows) + "\n"


def generated() -> dict[Path, str]:
    settings = DOCS / "settings.md"
    return {
        DOCS / "asyncapi.json": json.dumps(document(), indent=2) + "\n",
        DOCS / "api.md": api_page(),
        DOCS / "commands.md": commands_page(),
        settings: TABLE.sub(lambda _: settings_table(), settings.read_text()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
