"""What commands print. Standard output holds results alone; everything else goes to standard error."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from irisedge.core.text import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def print_stderr(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields), flush=True)
