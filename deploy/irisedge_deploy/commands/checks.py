"""Checks on what is typed, before it can become part of a topic or of an ACL."""

from collections.abc import Callable

from irisedge.core.errors import IrisEdgeError
from irisedge.core.names import check_name


def checked(flag: str, text: str, check: Callable[[str], str] = check_name) -> str:
    try:
        return check(text.strip())
    except ValueError as error:
        raise IrisEdgeError(f"{flag} {text!r}: {error}") from None


def percentages(text: str) -> list[float]:
    try:
        waves = [float(part.strip().removesuffix("%")) for part in text.split(",")]
    except ValueError:
        waves = []
    if not waves or waves != sorted(set(waves)) or not all(0 < wave <= 100 for wave in waves):
        raise IrisEdgeError(f"--waves {text!r}: must be rising percentages, such as 1,10,50,100")
    return waves if waves[-1] == 100 else [*waves, 100]
