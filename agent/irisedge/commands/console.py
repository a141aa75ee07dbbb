"""What commands print. Standard output holds results alone; everything else goes to standard error."""

import json
import sys
from collections.abc import Mapping
from typing import Any


def printable(text: str) -> str:
    """Text from a file name or a broker, with whatever a terminal would act on spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields), flush=True)
