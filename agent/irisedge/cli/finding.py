"""The result of one of `doctor`'s checks."""

from collections.abc import Callable
from dataclasses import dataclass

from irisedge.core.errors import IrisEdgeError, describe


@dataclass(frozen=True)
class Finding:
    """A failure has a `fix`. So has a warning, which is `ok`."""

    check: str
    ok: bool
    detail: str
    fix: str | None = None


class CheckError(Exception):
    """A failed check, with advice more specific than its usual one."""

    def __init__(self, detail: str, fix: str) -> None:
        super().__init__(detail)
        self.fix = fix


class CheckWarning(CheckError):  # noqa: N818
    """A check that found no fault for now, but could not prove all that the agent needs."""


def run_check(name: str, check: Callable[[], str], usual_fix: str) -> Finding:
    """`check` returns what it found to be right, or raises."""
    try:
        return Finding(name, True, check())
    except CheckError as error:
        return Finding(name, isinstance(error, CheckWarning), str(error), error.fix)
    except (IrisEdgeError, OSError) as error:
        return Finding(name, False, describe(error), usual_fix)
