"""Reads the file that `irisedge fleet enrol` writes for each kiosk."""

import json
from pathlib import Path
from typing import Any

from kiosk_installer.host import InstallError

SCHEMA = 1
MAX_BYTES = 8 * 1024 * 1024


def read_kiosk_file(path: Path) -> dict[str, Any]:
    """Its settings. Those that name a file have that file's content, as bytes."""
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(MAX_BYTES))
        if fields["schema"] != SCHEMA:
            raise InstallError(f"{path}: its format is version {fields['schema']}; use a newer installer")
        return {**fields["settings"], **{key: _encoded(texts) for key, texts in fields["files"].items()}}
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise InstallError(f"{path}: not a whole kiosk file from `irisedge fleet enrol`") from None


def _encoded(texts: str | list[str]) -> bytes | list[bytes]:
    return [text.encode() for text in texts] if isinstance(texts, list) else texts.encode()
