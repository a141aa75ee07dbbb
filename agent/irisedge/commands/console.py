"""What commands print. Standard output holds results alone; everything else goes to standard error."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from irisedge.text import printable

__all__ = ["AsJson", "print_json", "printable", "tell"]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields), flush=True)
