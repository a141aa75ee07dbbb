"""Which files of a folder belong to one capture, going by their names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from irisedge.core.geometry import Side
from irisedge.core.limits import REQUEST_ID_LENGTH

SIDES: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}


class NameParts(NamedTuple):
    """The groups of `pair_pattern` in a file's name."""

    capture: str | None
    request: str | None
    eye: str  # in lower case; empty if the name has none


@dataclass
class FileGroup:
    """The paths of one capture."""

    request: str | None
    files: dict[str, str]  # by eye
    awaits_other_eye: bool = False


def parse_name(path: str, pattern: re.Pattern[str] | None) -> NameParts:
    match = pattern.search(path.rpartition("/")[2]) if pattern else None
    parts = match.groupdict() if match else {}
    request = (parts.get("request") or "").encode(errors="replace").decode()[:REQUEST_ID_LENGTH]
    return NameParts(parts.get("capture"), request or None, (parts.get("eye") or "").lower())


def group_files(paths: Iterable[str], pattern: re.Pattern[str] | None) -> Iterator[FileGroup]:
    """Each group as soon as it is whole, and lone eyes last. A name that does not match stands alone."""
    lone: dict[tuple[str, str | None, str | None], FileGroup] = {}
    for path in paths:
        capture, request, eye = parse_name(path, pattern)
        if not eye:
            yield FileGroup(request, {eye: path})
            continue
        key = (path.rpartition("/")[0], capture, request)
        other = lone.pop(key, None)
        if other and eye not in other.files:
            yield FileGroup(request, other.files | {eye: path})
            continue
        if other:
            yield other
        lone[key] = FileGroup(request, {eye: path}, awaits_other_eye=True)
    yield from lone.values()
