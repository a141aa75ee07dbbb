"""A folder of volunteers' images with its manifest. It is the one place where irisedge stores an eye."""

import csv
import hashlib
import io
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2

from irisedge.core.errors import IrisEdgeError
from irisedge.core.files import is_present, lock_folder, write_atomically
from irisedge.core.geometry import Side
from irisedge.core.names import check_name
from irisedge.sources.images import Image
from irisedge.sources.manifest import Label, normalize_subject, parse_rows, read_manifest_table
from irisedge.sources.table import Table

MANIFEST = "manifest.csv"
EMPTY = Table("path,subject,sex,eye\n", ",", ["path", "subject", "sex", "eye"], [])
PRIVATE = 0o600


def check_volunteer(folder: Path, subject: str, sex: Label) -> None:
    """Refuses, before anyone sits down, a volunteer whom the manifest could not take."""
    try:
        check_name(subject)  # it names a folder, and must not read as a formula in a spreadsheet
    except ValueError as error:
        raise IrisEdgeError(f"--subject {error}") from None
    _extended(folder, [{"path": "-", "subject": subject, "sex": sex}])


def add_volunteer(folder: Path, subject: str, sex: Label, eye: Side | None, images: Sequence[Image]) -> int:
    """Returns how many of the images were new. `eye` is for those whose files did not say which they show."""
    home = Path("images", subject)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock_folder(folder):
        listed = {row.path for row in parse_rows(folder / MANIFEST, _table(folder))}
        named = {
            home / f"{hashlib.sha256(image.frame.tobytes()).hexdigest()[:16]}.png": image for image in images
        }
        new = {path: image for path, image in named.items() if folder / path not in listed}
        rows = [
            {"path": str(path), "subject": subject, "sex": sex, "eye": image.side or eye or ""}
            for path, image in new.items()
        ]
        table = _extended(folder, rows)
        (folder / home).mkdir(parents=True, exist_ok=True)
        for path, (frame, _) in new.items():
            write_atomically(folder / path, cv2.imencode(".png", frame)[1].tobytes(), PRIVATE)
        _write(folder, table)
    return len(new)


def remove_volunteer(folder: Path, subject: str) -> int:
    """Deletes their images, then their rows, so that an interrupted removal can be run again."""
    with lock_folder(folder):
        table = read_manifest_table(folder / MANIFEST)
        theirs = [
            row for row in parse_rows(folder / MANIFEST, table) if row.subject == normalize_subject(subject)
        ]
        homes = [home for home in folder.glob("images/*/") if home.name == subject]
        if not theirs and not homes:
            raise IrisEdgeError(f"{folder / MANIFEST}: has no subject {subject!r}")
        if outside := [row for row in theirs if not row.path.resolve().is_relative_to(folder.resolve())]:
            raise IrisEdgeError(f"{outside[0].path}: outside {folder}; delete it and its row yourself first")
        for row in theirs:
            row.path.unlink(missing_ok=True)
        for home in homes:
            shutil.rmtree(home)
        lines = {row.line for row in theirs}
        _write(folder, table._replace(records=[record for record in table.records if record[0] not in lines]))
    return len(theirs)


def _table(folder: Path) -> Table:
    return read_manifest_table(folder / MANIFEST) if is_present(folder / MANIFEST) else EMPTY


def _extended(folder: Path, rows: Sequence[dict[str, str]]) -> Table:
    table = _table(folder)
    first_line = table.records[-1][0] + 1 if table.records else 2
    added = enumerate(([row.get(name, "") for name in table.columns] for row in rows), first_line)
    extended = table._replace(records=[*table.records, *added])
    parse_rows(folder / MANIFEST, extended)
    return extended


def _write(folder: Path, table: Table) -> None:
    """With the columns and the separator that the user's spreadsheet gave it."""
    ending = "\r\n" if table.heading.endswith("\r\n") else "\n"
    text = io.StringIO()
    text.write(table.heading.rstrip("\r\n") + ending)
    csv.writer(text, delimiter=table.delimiter, lineterminator=ending).writerows(
        row for _, row in table.records
    )
    encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"  # Excel needs the mark to read accents
    write_atomically(folder / MANIFEST, text.getvalue().encode(encoding), PRIVATE)
