"""Writes the parts of the manual that are made from the code."""

import json
import re
from pathlib import Path

from irisedge.service.asyncapi import document
from irisedge.settings import Settings

DOCS = Path(__file__).parent
TABLE = re.compile(r"^\| Key \| Default \| Meaning \|\n(?:\|.*\n)*", re.MULTILINE)
DEFAULTS_IN_WORDS = {"broker": "required", "state_dir": "`~/.local/state/irisedge`"}


def settings_table() -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in Settings.model_fields.items():
        default = DEFAULTS_IN_WORDS.get(key) or (
            "" if field.default in (None, []) else f"`{json.dumps(field.default)}`"
        )
        rows.append(f"| `{key}` | {default} | {field.description} |")
    return "\n".join(rows) + "\n"


def generated() -> dict[Path, str]:
    settings = DOCS / "settings.md"
    return {
        DOCS / "asyncapi.json": json.dumps(document(), indent=2) + "\n",
        settings: TABLE.sub(lambda _: settings_table(), settings.read_text()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
