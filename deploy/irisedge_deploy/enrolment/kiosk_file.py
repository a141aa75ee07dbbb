"""The one file that a kiosk needs beside the bundle. The installer reads it."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES, MEGABYTE
from irisedge.delivery.messages import Versioned
from irisedge_deploy.enrolment.kiosk_list import FILE_SETTINGS, ListedKiosk

SUFFIX = ".kiosk"
MAX_BYTES = 8 * MEGABYTE


class KioskFile(Versioned):
    settings: dict[str, Any]
    files: dict[str, str | list[str]] = Field(description="The text of each file that a setting names.")

    def encode(self) -> bytes:
        return f"{self.model_dump_json(indent=2)}\n".encode()


def kiosk_file(kiosk: ListedKiosk, password: str | None) -> KioskFile:
    """`password` is that of the account that was made for it, if one was."""
    settings = {key: value for key, value in kiosk.settings.items() if key not in FILE_SETTINGS}
    files = {key: _text_of(paths) for key in FILE_SETTINGS if (paths := kiosk.settings.get(key))}
    if password:
        settings["username"], files["password_file"] = kiosk.device, f"{password}\n"
    return KioskFile(settings=settings, files=files)


def password_in(path: Path) -> str | None:
    """The password in a kiosk's file from an earlier run, if there is one."""
    try:
        password = KioskFile.model_validate_json(read_limited(path, MAX_BYTES)).files.get("password_file")
    except IrisEdgeError, ValidationError:
        return None
    return password.strip() if isinstance(password, str) else None


def _text_of(paths: str | list[str]) -> str | list[str]:
    return [_read_text(path) for path in paths] if isinstance(paths, list) else _read_text(paths)


def _read_text(path: str) -> str:
    try:
        return read_limited(Path(path), CONFIG_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise IrisEdgeError(f"{path}: not text; a key or a certificate must be in PEM form") from None
