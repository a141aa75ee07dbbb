"""Which back end a `source` names."""

from pathlib import Path
from typing import Literal

SourceKind = Literal["simulator", "stream", "device", "folder", "file"]


def classify_source(source: str) -> SourceKind:
    if source == "simulator":
        return "simulator"
    if "://" in source:
        return "stream"
    path = Path(source)
    if path.is_dir():
        return "folder"
    is_in_dev = path.parent == Path("/dev") or path.is_relative_to("/dev/v4l")  # plugged in or not
    return "device" if source.isdecimal() or is_in_dev or path.is_char_device() else "file"
