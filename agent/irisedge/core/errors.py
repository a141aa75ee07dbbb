"""Errors that a user can act on. The command line prints each as one line, with no traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class IrisEdgeError(Exception):
    """Bad input. The message names the file or the setting, and the cause."""

    exit_status = 1


class SettingsError(IrisEdgeError):
    """Starting again cannot help until someone changes the settings."""

    exit_status = 78  # EX_CONFIG, on which the systemd unit does not restart


def describe(error: Exception) -> str:
    """The error as one line that leads with the file it concerns."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split("\n")).strip()


def describe_invalid(error: ValidationError) -> str:
    """Each invalid field with its fault, and never its value, which may be a secret."""
    faults = []
    for fault in error.errors(include_input=False, include_url=False):
        field = ".".join(map(str, fault["loc"]))
        cause = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {cause}" if field else cause)
    return "; ".join(faults)
