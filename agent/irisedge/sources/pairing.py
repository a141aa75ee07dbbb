"""Which files of a folder belong to one capture, going by their names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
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

    request: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # by eye
    awaits_other_eye: bool = False


def parse_name(path: str, pattern: re.Pattern[str] | None) -> NameParts:
    match = pattern.search(path.rpartition("/")[2]) if pattern else None
    parts = match.groupdict() if match else {}
    request = (parts.get("request") or "").encode(errors="replace").decode()[:REQUEST_ID_LENGTH]
    return NameParts(parts.get("capture"), request or None, (parts.get("eye") or "").lower())


def group_files(paths: Iterable[str], pattern: re.Pattern[str] | None) -> list[FileGroup]:
    """In the order of each group's first file. A name that does not match is a capture by itself."""
    groups: list[FileGroup] = []
    incomplete: dict[tuple[str, str | None, str | None], FileGroup] = {}
    for path in paths:
        capture, request, eye = parse_name(path, pattern)
        key = (path.rpartition("/")[0], capture, request)
        if eye and key in incomplete and eye not in incomplete[key].files:
            group = incomplete.pop(key)
            group.files[eye], group.awaits_other_eye = path, False
            continue
        groups.append(FileGroup(request, {eye: path}, awaits_other_eye=bool(eye)))
        if eye:
            incomplete[key] = groups[-1]
    return groups
