"""Which back end a `source` names."""

import os
from pathlib import Path
from typing import Literal

SourceKind = Literal["simulator", "stream", "device", "folder", "file"]


def classify_source(source: str) -> SourceKind:
    if source == "simulator":
        return "simulator"
    if "://" in source:
        return "stream"
    path = Path(source)
    if os.path.isdir(path):  # noqa: PTH112  Path's raises on a name that is too long, or forbidden.
        return "folder"
    is_in_dev = path.parent == Path("/dev") or path.is_relative_to("/dev/v4l")  # plugged in or not
    is_node = os.path.exists(path) and path.is_char_device()  # noqa: PTH110
    return "device" if source.isdecimal() or is_in_dev or is_node else "file"
