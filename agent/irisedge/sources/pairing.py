"""Which files of a folder belong to one capture, going by their names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from irisedge.core.limits import REQUEST_ID_LENGTH


@dataclass
class Group:
    request: str | None = None
    files: dict[str, Path] = field(default_factory=dict)  # by eye
    awaits_other_eye: bool = False


def group_files(paths: Iterable[Path], pattern: re.Pattern[str] | None) -> list[Group]:
    """In the order of each group's first file. A name that does not match is a capture by itself."""
    groups: list[Group] = []
    incomplete: dict[tuple[Path, str | None, str | None], Group] = {}
    for path in paths:
        match = pattern.search(path.name) if pattern else None
        parts = match.groupdict() if match else {}
        request, eye = parts.get("request"), (parts.get("eye") or "").lower()
        key = (path.parent, parts.get("capture"), request)
        if eye and key in incomplete and eye not in incomplete[key].files:
            group = incomplete.pop(key)
            group.files[eye], group.awaits_other_eye = path, False
            continue
        echoed = request.encode(errors="replace").decode()[:REQUEST_ID_LENGTH] if request else None
        groups.append(Group(echoed, {eye: path}, awaits_other_eye=bool(eye)))
        if eye:
            incomplete[key] = groups[-1]
    return groups
