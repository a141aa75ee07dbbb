"""The operator's spreadsheet of kiosks: a row for each, and a column for each setting that differs."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from irisedge.core.errors import IrisEdgeError, describe_invalid
from irisedge.core.limits import MEGABYTE
from irisedge.settings import Settings
from irisedge.settings.source_kind import classify_source
from irisedge.sources.table import read_table
from irisedge_deploy.inventory import MAX_KIOSKS

LIST_BYTES = 32 * MEGABYTE
ALIASES = {"device_id": ("device", "id", "kiosk", "kiosk_id"), "source": ("camera",)}
FILE_SETTINGS = ("password_file", "tls_ca", "tls_cert", "tls_key", "trusted_key")
NOT_ENROLLED = {"password": "use password_file", "state_dir": "the installer chooses it"}
TYPO_SIMILARITY = 0.8


@dataclass(frozen=True)
class ListedKiosk:
    """One row. `settings` has only what was given, checked and in its proper type."""

    device: str
    group: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class KioskList:
    kiosks: list[ListedKiosk]
    other_columns: list[str]  # the operator's own notes


def read_kiosk_list(path: Path, common: Mapping[str, Any]) -> KioskList:
    """`common` holds the settings of every kiosk whose row does not say otherwise."""
    table = read_table(path, ("device_id",), ALIASES, LIST_BYTES)
    other_columns = [name for name in table.columns if name and name not in Settings.model_fields]
    for name in other_columns:
        for meant in difflib.get_close_matches(name, Settings.model_fields, 1, TYPO_SIMILARITY):
            raise IrisEdgeError(f"{path}: the column {name} is not a setting; did you mean {meant}?")
    if not 0 < len(table.records) <= MAX_KIOSKS:
        raise IrisEdgeError(f"{path}: must list 1 to {MAX_KIOSKS:,} kiosks, not {len(table.records):,}")
    kiosks = []
    lines: dict[str, int] = {}
    for line, cells in table.rows():
        own = {key: text for key, text in cells.items() if text and key in Settings.model_fields}
        files = {key: _paths(key, own[key], path.parent) for key in FILE_SETTINGS if key in own}
        try:
            kiosk = _checked({**common, **own, **files})
            # Their files would be one on a case-blind memory stick.
            if (first := lines.setdefault(kiosk.device.lower(), line)) != line:
                raise ValueError(f"{kiosk.device} is on line {first} too")
        except ValueError as error:
            raise IrisEdgeError(f"{path}, line {line}: {error}") from None
        kiosks.append(kiosk)
    return KioskList(kiosks, other_columns)


def _paths(key: str, cell: str, folder: Path) -> Path | list[Path]:
    return [folder / name.strip() for name in cell.split(",")] if key == "trusted_key" else folder / cell


def _checked(given: dict[str, Any]) -> ListedKiosk:
    if "device_id" not in given:
        raise ValueError("device_id is empty")
    for key in given.keys() & NOT_ENROLLED:
        raise ValueError(f"{key} cannot be enrolled; {NOT_ENROLLED[key]}")
    if given.get("model", "starter") != "starter":
        raise ValueError("model can only be `starter` here; push any other")
    source = given.get("source", "simulator")
    if classify_source(source) in ("folder", "file") and not source.startswith("/"):
        raise ValueError(f"source {source!r} must be a full path on the kiosk, or a URL")
    unset = {key: field.default for key, field in Settings.model_fields.items() if field.default is None}
    try:
        # Naming the rest keeps the operator's own IRISEDGE_* variables out.
        settings = Settings(**unset | {"username": given["device_id"]} | given)
    except ValidationError as error:
        raise ValueError(describe_invalid(error)) from None
    group = settings.group if "group" in given else Settings.model_fields["group"].default
    values = settings.model_dump(mode="json", include=set(given)) | {"group": group}
    return ListedKiosk(values["device_id"], group, values)
